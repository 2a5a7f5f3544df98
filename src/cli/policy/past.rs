//! The calls in the log, each with the place where it was made.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use guard::audit::{Event, PolicyEvent};

use crate::cli::{Failure, audit};
use crate::config::settings::Settings;
use crate::reports::{Call, Calls, Filter, Sieve, checked_reader};

/// One log serves every workspace, and a policy means something else in each.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Place {
    pub(super) workspace: Option<PathBuf>,
    pub(super) working_dir: PathBuf,
    upload_dir: PathBuf,
}

impl Place {
    pub(super) fn here(settings: &Settings) -> Self {
        let Settings { workspace, working_dir, upload_dir, .. } = settings.clone();
        Self { workspace, working_dir, upload_dir }
    }

    fn of(event: &PolicyEvent) -> Option<Self> {
        Some(Self {
            workspace: event.workspace.as_ref().map(PathBuf::from),
            working_dir: event.working_dir.as_ref()?.into(),
            upload_dir: event.upload_dir.as_ref()?.into(),
        })
    }

    pub(super) fn settings(&self, here: &Settings) -> Settings {
        let Self { workspace, working_dir, upload_dir } = self.clone();
        Settings { workspace, working_dir, upload_dir, ..here.clone() }
    }
}

/// Fails at the end if the log was altered.
pub(super) fn each_call(
    settings: &Settings,
    filter: Filter,
    mut visit: impl FnMut(&Call, &Place) -> io::Result<()>,
) -> Result<(), Failure> {
    let (mut sieve, mut calls) = (Sieve::new(audit::checked(filter)?), Calls::default());
    let (mut places, here) = (HashMap::new(), Place::here(settings));
    let mut visit = |call: Call, places: &HashMap<String, Place>| {
        visit(&call, places.get(&call.decision.policy).unwrap_or(&here))
    };
    let mut reader = checked_reader(settings, 0);
    reader.each(|line| {
        if line.event == "policy" {
            if let Event::Policy(event) = line.record()?.event {
                places.extend(Place::of(&event).map(|place| (event.policy, place)));
            }
        } else if sieve.admits(line) {
            calls.add(line.record()?).into_iter().try_for_each(|call| visit(call, &places))?;
        }
        Ok(())
    })?;
    calls.unfinished().try_for_each(|call| visit(call, &places))?;
    Ok(reader.finish()?)
}
