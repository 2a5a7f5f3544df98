//! Whether a rule's conditions hold for an act.
//!
//! All patterns of a layer are compiled into one [`Index`]. An act is looked up there once, so a
//! further rule costs a few comparisons.

pub(super) mod compile;
mod hits;
mod names;
mod paths;

use std::cell::OnceCell;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use self::hits::{Hits, Slot};
use self::names::Names;
use self::paths::Paths;
use crate::args::ArgCondition;
use crate::leaning::Leaning;
use crate::origins::Origins;
use crate::{
    Act, Args, Basis, Content, EVERY_PROGRAM, Earlier, Effect, Fact, HostPath, Past, Request,
};

#[derive(Debug)]
pub(super) struct Index {
    tools: Names,
    programs: Names,
    scripts: Names,
    callers: Names,
    teams: Names,
    servers: Names,
    spellings: Paths,
    resolved: Paths,
    pub(super) tests_origins: bool,
    pub(super) afters: Vec<Recollection>,
}

/// An `after`, compiled.
#[derive(Debug)]
pub(super) struct Recollection {
    pub(super) selector: Selector,
    pub(super) within: Duration,
}

/// A call, as one layer is shown it.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) origins: &'a Origins<'a>,
    /// The number that the layer's first `after` has in the policy.
    pub(super) first_after: usize,
}

/// An act, as one layer's index sees it.
pub(super) struct Seen<'a> {
    index: &'a Index,
    act: &'a Act,
    past: Fact<&'a Past>,
    first_after: usize,
    origins: Fact<&'a [&'a HostPath]>,
    /// For each origin, what its spellings and what its resolved path meet. Few rules get to ask.
    origin_hits: [OnceCell<Vec<Hits>>; 2],
    args: Fact<&'a Args>,
    tool: Hits,
    caller: Hits,
    team: Hits,
    server: Hits,
    program: Fact<Hits>,
    script: Fact<Hits>,
    spellings: Fact<Hits>,
    resolved: Fact<Hits>,
}

impl Index {
    pub(super) fn look_at<'a>(&'a self, scene: Scene<'a>, act: &'a Act) -> Seen<'a> {
        let Scene { request, origins, first_after } = scene;
        let (tool, args) = match &act.edit {
            Some(edit) => (self.tools.hits([edit.tool.as_str()]), Fact::Known(&edit.args)),
            None => {
                let names = request.aliases.iter().map(String::as_str).chain([request.tool]);
                (self.tools.hits(names), request.args)
            }
        };
        Seen {
            index: self,
            act,
            past: request.past,
            first_after,
            origins: origins.of(act, request.past != Fact::Open),
            origin_hits: Default::default(),
            args,
            tool,
            caller: self.callers.hits([request.who]),
            team: self.teams.hits(request.team),
            server: self.servers.hits([request.server]),
            program: act.program.map(|name| {
                self.programs.hits(act.aliases.iter().chain([name]).map(String::as_str))
            }),
            script: act.script.map(|name| self.scripts.hits([name.as_str()])),
            spellings: act.path.map(|path| self.hits(path, Leaning::Tighten)),
            resolved: act.path.map(|path| self.hits(path, Leaning::Loosen)),
        }
    }

    fn hits(&self, path: &HostPath, leaning: Leaning) -> Hits {
        match leaning {
            Leaning::Tighten => self.spellings.hits(&path.spellings, path.is_cleared),
            Leaning::Loosen => self.resolved.hits(path.resolved.as_slice(), path.is_cleared),
        }
    }

    pub(super) fn fixed_places(&self) -> &[PathBuf] {
        self.spellings.fixed_places()
    }
}

impl<'a> Seen<'a> {
    /// What tightens needs one origin, and what loosens needs them all.
    fn has_origin(&self, slot: Slot, leaning: Leaning) -> bool {
        let [spellings, resolved] = &self.origin_hits;
        let of = |all: &[&HostPath]| all.iter().map(|p| self.index.hits(p, leaning)).collect();
        if leaning == Leaning::Loosen {
            let all = |paths: &&[_]| resolved.get_or_init(|| of(paths)).iter().all(|h| h.has(slot));
            return leaning.test(&self.origins, all);
        }
        // A word or a folder may be read too.
        let may_be_read = matches!(self.act.basis, Basis::Guess | Basis::Folder)
            && !matches!(self.act.effect, Effect::Export | Effect::Delete);
        let any = |paths: &&[_]| spellings.get_or_init(|| of(paths)).iter().any(|h| h.has(slot));
        (may_be_read && leaning.test(&self.spellings, |hits| hits.has(slot)))
            || leaning.test(&self.origins, any)
    }

    fn earlier(&self, afters: &Range<usize>) -> Option<&'a Earlier> {
        let past = *self.past.known()?;
        afters.clone().find_map(|number| past.get(&(self.first_after + number)))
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

    /// Whether it would see an act of this `basis`, if it denied.
    pub(super) fn reaches(&self, basis: Basis) -> bool {
        self.when.conditions.iter().any(|condition| match condition {
            Condition::Path(_) | Condition::Origin(_) => true,
            Condition::Program(_) => basis == Basis::Source,
            _ => false,
        })
    }

    pub(super) fn tests_path(&self) -> bool {
        self.when.conditions.iter().any(|condition| matches!(condition, Condition::Path(_)))
    }

    pub(super) fn tightens(&self) -> bool {
        self.when.leaning == Leaning::Tighten
    }

    /// What makes its `after` hold, if it has one.
    pub(super) fn earlier<'a>(&self, seen: &Seen<'a>) -> Option<&'a Earlier> {
        self.when.conditions.iter().find_map(|condition| match condition {
            Condition::After(afters) => seen.earlier(afters),
            _ => None,
        })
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
    Team(Slot),
    Server(Slot),
    Program(Slot),
    Path(Slot),
    /// Like an exception, it leans the other way.
    NotPath(Box<Condition>),
    Origin(Slot),
    /// Any of these, by their numbers in the layer.
    After(Range<usize>),
    Content(Vec<Content>),
    Script {
        names: Slot,
        hashes: Vec<String>,
    },
    Arg(Box<ArgCondition>),
}

impl Conditions {
    fn hold(&self, seen: &Seen<'_>) -> bool {
        self.conditions.iter().all(|condition| {
            condition.holds(seen, self.leaning) || self.covers_whole(condition, seen.act)
        })
    }

    /// To allow a tool by name is to allow the read without which it cannot work.
    fn covers_whole(&self, condition: &Condition, act: &Act) -> bool {
        let (Some(whole), Condition::Effect(effects)) = (act.part_of, condition) else {
            return false;
        };
        self.leaning == Leaning::Loosen
            && effects.contains(&whole)
            && self.conditions.iter().any(|other| matches!(other, Condition::Tool(_)))
    }
}

impl Condition {
    fn holds(&self, seen: &Seen<'_>, leaning: Leaning) -> bool {
        let act = seen.act;
        let loosens = leaning == Leaning::Loosen;
        match self {
            Self::Effect(effects) => {
                // An exception that let a file be imported also covers the program made from it.
                let as_import = loosens && act.basis.is_ancestry();
                effects.contains(&act.effect) || (as_import && effects.contains(&Effect::Import))
            }
            Self::Tool(slot) => seen.tool.has(*slot),
            Self::Who(slot) => seen.caller.has(*slot),
            Self::Team(slot) => seen.team.has(*slot),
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
            Self::Origin(slot) => seen.has_origin(*slot, leaning),
            Self::After(afters) => leaning.test(&seen.past, |_| seen.earlier(afters).is_some()),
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
