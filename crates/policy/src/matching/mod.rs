//! Whether a rule's conditions hold for an act.
//!
//! All patterns of a layer are compiled into one [`Index`]. An act is looked up there once, so a
//! further rule costs a few comparisons.

mod args;
mod compile;
mod names;
mod paths;
mod pattern;

use std::path::PathBuf;

pub use args::ArgTest;
pub(super) use compile::Compiler;
pub use names::NameGlob;
pub use pattern::{Pattern, Places};

use self::args::ArgCondition;
use self::names::Names;
use self::paths::Paths;
use crate::{Act, Args, Basis, Content, EVERY_PROGRAM, Effect, Fact, Request, Verdict};

/// Which way a match moves the verdict. What tightens is matched broadly: any spelling of a path,
/// any item of a list. What loosens is matched narrowly: the resolved path, every item.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Leaning {
    Tighten,
    Loosen,
}

impl Leaning {
    pub(super) fn of(verdict: Verdict) -> Self {
        if verdict == Verdict::Allow { Self::Loosen } else { Self::Tighten }
    }

    /// An exception leans against its rule.
    fn opposite(self) -> Self {
        if self == Self::Loosen { Self::Tighten } else { Self::Loosen }
    }

    fn test<T>(self, fact: &Fact<T>, holds: impl FnOnce(&T) -> bool) -> bool {
        match fact {
            Fact::Known(value) => holds(value),
            Fact::Open => self == Self::Loosen,
            Fact::Absent => false,
        }
    }
}

/// A condition's number in its part of the index.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
struct Slot(usize);

/// Which conditions of one part of the index a value meets.
struct Hits(Vec<bool>);

impl Hits {
    fn has(&self, slot: Slot) -> bool {
        self.0.get(slot.0) == Some(&true)
    }

    fn add(&mut self, slots: &[Slot]) {
        for slot in slots {
            if let Some(hit) = self.0.get_mut(slot.0) {
                *hit = true;
            }
        }
    }
}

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
            spellings: act.path.map(|path| self.spellings.hits(&path.spellings)),
            resolved: act.path.map(|path| self.resolved.hits(path.resolved.as_slice())),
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
    Content(Vec<Content>),
    Script { names: Slot, hashes: Vec<String> },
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
