//! Whether a rule's conditions hold for an act.
//!
//! All patterns of a layer are compiled into one [`Index`]. An act is looked up there once, so a
//! further rule costs a few comparisons.

pub(super) mod compile;
mod hits;
mod names;
mod paths;

use std::path::PathBuf;

use self::hits::{Hits, Slot};
use self::names::Names;
use self::paths::Paths;
use crate::args::ArgCondition;
use crate::leaning::Leaning;
use crate::{Act, Args, Basis, Content, EVERY_PROGRAM, Effect, Fact, Request};

#[derive(Debug)]
pub(super) struct Index {
    tools: Names,
    programs: Names,
    scripts: Names,
    callers: Names,
    servers: Names,
    spellings: Paths,
    resolved: Paths,
}

/// An act, as one layer's index sees it.
pub(super) struct Seen<'a> {
    act: &'a Act,
    args: Fact<&'a Args>,
    tool: Hits,
    caller: Hits,
    server: Hits,
    program: Fact<Hits>,
    script: Fact<Hits>,
    spellings: Fact<Hits>,
    resolved: Fact<Hits>,
}

impl Index {
    pub(super) fn look_at<'a>(&self, request: &Request<'a>, act: &'a Act) -> Seen<'a> {
        let (tool, args) = match &act.edit {
            Some(edit) => (self.tools.hits([edit.tool.as_str()]), Fact::Known(&edit.args)),
            None => {
                let names = request.aliases.iter().map(String::as_str).chain([request.tool]);
                (self.tools.hits(names), request.args)
            }
        };
        Seen {
            act,
            args,
            tool,
            caller: self.callers.hits([request.who]),
            server: self.servers.hits([request.server]),
            program: act.program.map(|name| {
                self.programs.hits(act.aliases.iter().chain([name]).map(String::as_str))
            }),
            script: act.script.map(|name| self.scripts.hits([name.as_str()])),
            spellings: act.path.map(|path| self.spellings.hits(&path.spellings, path.is_cleared)),
            resolved: act
                .path
                .map(|path| self.resolved.hits(path.resolved.as_slice(), path.is_cleared)),
        }
    }

    pub(super) fn fixed_places(&self) -> &[PathBuf] {
        self.spellings.fixed_places()
    }
}

/// A rule's conditions, less its exceptions.
#[derive(Debug)]
pub(super) struct Selector {
    when: Conditions,
    except: Vec<Conditions>,
}

impl Selector {
    pub(super) fn selects(&self, seen: &Seen<'_>) -> bool {
        self.when.hold(seen) && !self.except.iter().any(|exception| exception.hold(seen))
    }

    pub(super) fn tests_path(&self) -> bool {
        self.when.conditions.iter().any(|condition| matches!(condition, Condition::Path(_)))
    }
}

#[derive(Debug)]
struct Conditions {
    leaning: Leaning,
    conditions: Vec<Condition>,
}

#[derive(Debug)]
enum Condition {
    Effect(Vec<Effect>),
    Tool(Slot),
    Who(Slot),
    Server(Slot),
    Program(Slot),
    Path(Slot),
    /// Like an exception, it leans the other way.
    NotPath(Box<Condition>),
    Content(Vec<Content>),
    Script {
        names: Slot,
        hashes: Vec<String>,
    },
    Arg(Box<ArgCondition>),
}

impl Conditions {
    fn hold(&self, seen: &Seen<'_>) -> bool {
        self.conditions.iter().all(|condition| condition.holds(seen, self.leaning))
    }
}

impl Condition {
    fn holds(&self, seen: &Seen<'_>, leaning: Leaning) -> bool {
        let act = seen.act;
        let loosens = leaning == Leaning::Loosen;
        match self {
            Self::Effect(effects) => {
                // An exception that let a file be imported also covers the program made from it.
                let as_import = loosens && act.basis == Basis::Origin;
                effects.contains(&act.effect) || (as_import && effects.contains(&Effect::Import))
            }
            Self::Tool(slot) => seen.tool.has(*slot),
            Self::Who(slot) => seen.caller.has(*slot),
            Self::Server(slot) => seen.server.has(*slot),
            Self::Program(slot) => {
                let is_every = act.program.known().is_some_and(|name| name == EVERY_PROGRAM);
                leaning.test(&seen.program, |hits| hits.has(*slot) || (is_every && !loosens))
            }
            Self::Path(slot) => {
                let paths = if loosens { &seen.resolved } else { &seen.spellings };
                leaning.test(paths, |hits| hits.has(*slot))
            }
            Self::NotPath(path) => !act.path.is_absent() && !path.holds(seen, leaning.opposite()),
            Self::Content(contents) => leaning.test(&act.content, |kind| contents.contains(kind)),
            Self::Script { names, hashes } => {
                let has_hash = !hashes.is_empty() && !act.script.is_absent();
                leaning.test(&seen.script, |hits| hits.has(*names))
                    || (has_hash && leaning.test(&act.sha256, |hash| hashes.contains(hash)))
            }
            Self::Arg(condition) => leaning.test(&seen.args, |args| condition.holds(args, leaning)),
        }
    }
}
