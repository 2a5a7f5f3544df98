//! Choosing the steps that led to a subject, and those that followed from it.

use std::collections::HashSet;
use std::io;

use guard::audit::Event;
use serde::Serialize;

use super::step::{Step, Thing};
use super::steps::Steps;
use crate::config::settings::Settings;
use crate::reports::{Call, Calls, Filter, Sieve, checked_reader};

/// An empty file is like every other.
const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

/// All that a word may stand for.
#[derive(Serialize)]
pub struct Subject {
    pub program: String,
    pub path: String,
    /// Or its start.
    pub sha256: Option<String>,
}

#[derive(Serialize)]
pub struct Trace {
    pub subject: Subject,
    pub steps: Vec<Step>,
    /// Why the log is not to be trusted.
    pub fault: Option<String>,
    /// Why steps may be missing.
    pub warnings: Vec<String>,
}

/// What links a thing in one step to the same in another. A path does so for a file that was written
/// and then edited in place.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Link<'a> {
    Content(&'a str),
    Path(&'a str),
    Program(usize),
}

type Links<'a> = HashSet<Link<'a>>;

impl Trace {
    /// With a `team`, only its calls count.
    pub fn gather(settings: &Settings, subject: Subject, team: Option<&str>) -> io::Result<Self> {
        let (mut steps, mut calls) = (Steps::default(), Calls::default());
        let (mut reader, mut sieve) = (checked_reader(settings, 0), Sieve::new(Filter::default()));
        let (mut unread, mut cut_short) = (Vec::new(), Vec::new());
        reader.each(|line| {
            sieve.admits(line);
            let Ok(record) = line.record() else {
                unread.push(line.seq);
                return Ok(());
            };
            if let Event::Outcome(outcome) = &record.event
                && outcome.more_written.is_some()
                && (team.is_none() || team == outcome.team.as_deref())
            {
                cut_short.push(line.seq);
            }
            steps.note(&record);
            calls.add(record).iter().for_each(|call| add(&mut steps, call, &sieve));
            Ok(())
        })?;
        calls.unfinished().for_each(|call| add(&mut steps, &call, &sieve));
        let fault = reader.finish().err().map(|fault| fault.to_string());
        let warnings = [
            gap(&unread, "cannot be read"),
            gap(&cut_short, "lists only some of the files that its call wrote"),
        ];
        let warnings = warnings.into_iter().flatten().collect();

        steps.all.retain(|step| team.is_none() || team == step.actor.team.as_deref());
        steps.all.sort_by_key(|step| step.seq);
        let seeds = seeds(&steps, &subject);
        let (before, after) = (leading_to(&steps.all, &seeds), following(&steps.all, &seeds));
        let chosen = steps.all.into_iter().enumerate();
        let chosen = chosen.filter(|(at, _)| before.contains(at) || after.contains(at));
        Ok(Self { steps: chosen.map(|(_, step)| step).collect(), subject, fault, warnings })
    }
}

fn gap(records: &[u64], why: &str) -> Option<String> {
    let (first, others) = records.split_first()?;
    let more = match others.len() {
        0 => String::new(),
        count => format!(" (and {count} more like it)"),
    };
    Some(format!("steps may be missing: record {first} {why}{more}"))
}

fn add(steps: &mut Steps, call: &Call, sieve: &Sieve) {
    let granter = call.decision.grant.as_ref().and_then(|grant| sieve.approver(grant));
    steps.add(call, granter.or(call.answer.as_ref().map(|answer| answer.approver.as_str())));
}

fn links(thing: &Thing) -> impl Iterator<Item = Link<'_>> {
    let links = match thing {
        Thing::File { path, sha256 } => {
            let content = sha256.as_deref().filter(|sha256| *sha256 != EMPTY);
            [content.map(Link::Content), Some(Link::Path(path))]
        }
        Thing::Program { id, .. } => [Some(Link::Program(*id)), None],
    };
    links.into_iter().flatten()
}

fn is_path(link: &Link<'_>) -> bool {
    matches!(link, Link::Path(_))
}

/// A path stands for all that it has ever held.
fn seeds<'a>(steps: &'a Steps, subject: &'a Subject) -> Links<'a> {
    let is_subject = |thing: &&Thing| match thing {
        Thing::Program { program, .. } => *program == subject.program,
        Thing::File { path, sha256 } => {
            let hashes = sha256.as_ref().zip(subject.sha256.as_ref());
            *path == subject.path || hashes.is_some_and(|(whole, start)| whole.starts_with(start))
        }
    };
    let things = steps.all.iter().flat_map(|step| step.from.iter().chain(&step.to));
    let found = things.filter(is_subject).flat_map(links).filter(|link| !is_path(link));
    let unlogged = steps.programs.of_unlogged_import(&subject.path).map(Link::Program);
    found.chain(unlogged).chain([Link::Path(&subject.path)]).collect()
}

fn meets(things: &[Thing], seeds: &Links<'_>, reached: &Links<'_>) -> bool {
    things.iter().flat_map(links).any(|link| seeds.contains(&link) || reached.contains(&link))
}

/// The path of each file that has a hash, and whether its content is among `seeds`.
fn hashed<'a>(things: &'a [Thing], seeds: &Links<'a>) -> Vec<(Link<'a>, bool)> {
    let mut found = Vec::new();
    for thing in things {
        if let Thing::File { path, sha256: Some(sha256) } = thing {
            found.push((Link::Path(path), seeds.contains(&Link::Content(sha256))));
        }
    }
    found
}

/// The numbers of the steps that took bytes from `seeds`, or from what was made of them by then.
fn following<'a>(steps: &'a [Step], seeds: &Links<'a>) -> HashSet<usize> {
    let (mut chosen, mut reached) = (HashSet::new(), Links::new());
    // Where a seed was read from. Other bytes there are another build, and not made from it.
    let mut found_at = Links::new();
    for (at, step) in steps.iter().enumerate() {
        for (path, is_seed) in hashed(&step.from, seeds) {
            if is_seed {
                found_at.insert(path);
            } else {
                found_at.remove(&path);
            }
        }
        if meets(&step.from, seeds, &reached) || meets(&step.from, seeds, &found_at) {
            chosen.insert(at);
            reached.extend(step.to.iter().filter(|_| step.has_moved).flat_map(links));
        } else {
            for path in step.replaced().map(Link::Path) {
                reached.remove(&path);
                found_at.remove(&path);
            }
        }
        let written = hashed(&step.to, seeds).into_iter();
        reached.extend(written.filter_map(|(path, is_seed)| is_seed.then_some(path)));
    }
    chosen
}

/// The numbers of the steps that made `seeds` and their sources, or had those sources in hand before.
fn leading_to<'a>(steps: &'a [Step], seeds: &Links<'a>) -> HashSet<usize> {
    let (mut chosen, mut reached) = (HashSet::new(), Links::new());
    for (at, step) in steps.iter().enumerate().rev() {
        let sources = || step.from.iter().flat_map(links);
        if meets(&step.to, seeds, &reached) {
            chosen.insert(at);
            step.replaced().for_each(|path| _ = reached.remove(&Link::Path(path)));
            reached.extend(sources().filter(|_| step.has_moved));
        } else if sources().any(|link| !is_path(&link) && reached.contains(&link)) {
            chosen.insert(at);
        }
    }
    chosen
}
