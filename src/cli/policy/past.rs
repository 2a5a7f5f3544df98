//! The calls in the log, each with the place where it was made.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;

use guard::audit::{DecisionEvent, Event, PolicyEvent};

use crate::cli::{Failure, audit};
use crate::config::settings::{Settings, TEAM_FILES};
use crate::reports::{Call, Calls, Filter, Line, Reader, Sieve, checked_reader};

/// One log serves every workspace, and a policy means something else in each.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Place {
    pub(super) workspace: Option<PathBuf>,
    pub(super) working_dir: PathBuf,
    upload_dir: PathBuf,
    team: Option<String>,
    /// Where a team's relative paths started.
    pub(super) team_files: Option<PathBuf>,
}

impl Place {
    pub(super) fn here(settings: &Settings) -> Self {
        let Settings { workspace, working_dir, upload_dir, .. } = settings.clone();
        Self { workspace, working_dir, upload_dir, team: None, team_files: None }
    }

    fn of(event: &PolicyEvent) -> Option<Self> {
        let upload_dir = PathBuf::from(event.upload_dir.as_ref()?);
        Some(Self {
            team: event.team.clone(),
            team_files: event.team.as_ref().map(|_| upload_dir.with_file_name(TEAM_FILES)),
            workspace: event.workspace.as_ref().map(PathBuf::from),
            working_dir: event.working_dir.as_ref()?.into(),
            upload_dir,
        })
    }

    pub(super) fn settings(&self, here: &Settings) -> Result<Settings, String> {
        let Self { workspace, working_dir, upload_dir, team, .. } = self.clone();
        let mut there = Settings { workspace, working_dir, ..here.clone() };
        let Some(team) = team else { return Ok(Settings { upload_dir, ..there }) };
        there.teams.dir = upload_dir.ancestors().nth(2).map(PathBuf::from);
        there.of_team(&team)
    }
}

/// Every place where a guard has run.
pub(super) fn places(settings: &Settings) -> io::Result<HashSet<Place>> {
    let mut places = HashSet::new();
    Reader::new(&settings.audit_dir()).each(|line| {
        if line.event == "policy"
            && let Event::Policy(event) = line.record()?.event
        {
            places.extend(Place::of(&event));
        }
        Ok(())
    })?;
    Ok(places)
}

/// What reads the log call by call.
pub(super) trait Visitor {
    /// Is shown every line first, in order and whatever the filter says. Only a `chosen` one is part
    /// of a call that will be visited.
    fn see(&mut self, _line: &Line<'_>, _chosen: bool, _places: &Places) -> io::Result<()> {
        Ok(())
    }

    fn visit(&mut self, call: &Call, place: &Place) -> io::Result<()>;
}

impl<F: FnMut(&Call, &Place) -> io::Result<()>> Visitor for F {
    fn visit(&mut self, call: &Call, place: &Place) -> io::Result<()> {
        self(call, place)
    }
}

/// The place of each policy that has been in force.
pub(super) struct Places {
    by_policy: HashMap<String, Place>,
    here: Place,
}

impl Places {
    pub(super) fn of(&self, decision: &DecisionEvent) -> &Place {
        self.by_policy.get(&decision.policy).unwrap_or(&self.here)
    }
}

/// Fails at the end if the log was altered.
pub(super) fn each_call(
    settings: &Settings,
    filter: Filter,
    visitor: &mut impl Visitor,
) -> Result<(), Failure> {
    let (mut sieve, mut calls) = (Sieve::new(audit::checked(filter)?), Calls::default());
    let mut places = Places { by_policy: HashMap::new(), here: Place::here(settings) };
    let mut reader = checked_reader(settings, 0);
    reader.each(|line| {
        let is_chosen = line.event != "policy" && sieve.admits(line);
        visitor.see(line, is_chosen, &places)?;
        if is_chosen {
            for call in calls.add(line.record()?) {
                visitor.visit(&call, places.of(&call.decision))?;
            }
        } else if line.event == "policy"
            && let Event::Policy(event) = line.record()?.event
        {
            places.by_policy.extend(Place::of(&event).map(|place| (event.policy, place)));
        }
        Ok(())
    })?;
    calls.unfinished().try_for_each(|call| visitor.visit(&call, places.of(&call.decision)))?;
    Ok(reader.finish()?)
}
