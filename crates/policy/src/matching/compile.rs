//! From conditions as written to selectors and their index.

use std::collections::HashSet;

use super::hits::Slot;
use super::names::NamesBuilder;
use super::paths::PathsBuilder;
use super::{Condition, Conditions, Index, Recollection, Selector};
use crate::args::ArgCondition;
use crate::leaning::Leaning;
use crate::syntax::{After, Clause, Fault, PathItem, PathSet, Selection, Spotted};
use crate::text::quoted;
use crate::{Pattern, Places};

pub(crate) struct Compiler<'a> {
    sets: &'a [PathSet],
    places: &'a Places,
    tools: NamesBuilder,
    programs: NamesBuilder,
    scripts: NamesBuilder,
    callers: NamesBuilder,
    teams: NamesBuilder,
    servers: NamesBuilder,
    spellings: PathsBuilder,
    resolved: PathsBuilder,
    tests_origins: bool,
    afters: Vec<Recollection>,
}

/// A list of path items with its sets replaced by what they hold.
#[derive(Default)]
struct Expansion {
    patterns: Vec<Pattern>,
    secrets: bool,
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(sets: &'a [PathSet], places: &'a Places) -> Result<Self, Fault> {
        let compiler = Self {
            sets,
            places,
            tools: NamesBuilder::default(),
            programs: NamesBuilder::default(),
            scripts: NamesBuilder::default(),
            callers: NamesBuilder::default(),
            teams: NamesBuilder::default(),
            servers: NamesBuilder::default(),
            spellings: PathsBuilder::new(Leaning::Tighten),
            resolved: PathsBuilder::new(Leaning::Loosen),
            tests_origins: false,
            afters: Vec::new(),
        };
        // A fault in a set is a fault even while no rule uses the set.
        for set in sets {
            compiler.expand(&set.items, Some(&set.name))?;
        }
        Ok(compiler)
    }

    pub(crate) fn selector(
        &mut self,
        selection: &Selection,
        leaning: Leaning,
    ) -> Result<Selector, Fault> {
        let when = self.conditions(&selection.when, leaning)?;
        let except = selection.except.iter().map(|e| self.conditions(e, leaning.opposite()));
        Ok(Selector { when, except: except.collect::<Result<_, _>>()? })
    }

    fn conditions(&mut self, clauses: &[Clause], leaning: Leaning) -> Result<Conditions, Fault> {
        let conditions = clauses.iter().map(|clause| self.condition(clause, leaning));
        Ok(Conditions { leaning, conditions: conditions.collect::<Result<_, _>>()? })
    }

    fn condition(&mut self, clause: &Clause, leaning: Leaning) -> Result<Condition, Fault> {
        Ok(match clause {
            Clause::Effect(effects) => Condition::Effect(effects.clone()),
            Clause::Content(contents) => Condition::Content(contents.clone()),
            Clause::Tool(globs) => Condition::Tool(self.tools.add(globs.iter().map(|g| &g.value))),
            Clause::Who(globs) => Condition::Who(self.callers.add(globs)),
            Clause::Team(globs) => Condition::Team(self.teams.add(globs)),
            Clause::Server(globs) => Condition::Server(self.servers.add(globs)),
            Clause::Program(globs) => Condition::Program(self.programs.add(globs)),
            Clause::Script { names, hashes } => {
                Condition::Script { names: self.scripts.add(names), hashes: hashes.clone() }
            }
            Clause::Arg { name, any_of } => {
                let (name, any_of) = (name.value.clone(), any_of.clone());
                Condition::Arg(Box::new(ArgCondition { name, any_of }))
            }
            Clause::NotPath(items) => {
                let path = self.condition(&Clause::Path(items.clone()), leaning.opposite())?;
                Condition::NotPath(Box::new(path))
            }
            Clause::Path(items) => Condition::Path(self.paths(items, leaning)?),
            Clause::Origin(items) => {
                self.tests_origins = true;
                Condition::Origin(self.paths(items, leaning)?)
            }
            Clause::After(afters) => {
                let first = self.afters.len();
                for After { selection, within } in afters {
                    let selector = self.selector(selection, leaning)?;
                    self.afters.push(Recollection { selector, within: *within });
                }
                Condition::After(first..self.afters.len())
            }
        })
    }

    fn paths(&mut self, items: &[PathItem], leaning: Leaning) -> Result<Slot, Fault> {
        let Expansion { patterns, secrets } = self.expand(items, None)?;
        Ok(match leaning {
            Leaning::Tighten => self.spellings.add(patterns, secrets),
            Leaning::Loosen => self.resolved.add(patterns, secrets),
        })
    }

    /// `within` is the set that `items` define, if they define one.
    fn expand(&self, items: &[PathItem], within: Option<&str>) -> Result<Expansion, Fault> {
        let mut expansion = Expansion::default();
        let mut pending: Vec<_> = items.iter().collect();
        let mut visited = HashSet::new();
        while let Some(item) = pending.pop() {
            match item {
                PathItem::Pattern(pattern) => expansion.patterns.push(pattern.clone()),
                PathItem::Set(name) => match name.value.as_str() {
                    PathSet::SECRETS => expansion.secrets = true,
                    PathSet::WORKSPACE => {
                        let folders = self
                            .places
                            .workspace
                            .iter()
                            .chain(&self.places.upload_folders)
                            .chain(self.places.team_files());
                        expansion.patterns.extend(folders.map(|folder| Pattern::exactly(folder)));
                    }
                    own if Some(own) == within => {
                        return Err(name
                            .spot
                            .fault(format!("the set {} contains itself", quoted(own))));
                    }
                    other if visited.insert(other) => pending.extend(&self.set(name)?.items),
                    _ => {}
                },
            }
        }
        Ok(expansion)
    }

    fn set(&self, name: &Spotted<String>) -> Result<&'a PathSet, Fault> {
        self.sets.iter().find(|set| set.name == name.value).ok_or_else(|| {
            let own = self.sets.iter().map(|set| set.name.as_str());
            let known = own.chain([PathSet::SECRETS, PathSet::WORKSPACE]).map(|n| format!("@{n}"));
            name.spot.unknown("set", &format!("@{}", name.value), known)
        })
    }

    pub(crate) fn finish(self) -> Result<Index, Fault> {
        let refused = |cause: String| Fault::new(format!("the patterns do not compile: {cause}"));
        let names = |builder: NamesBuilder| builder.build().map_err(|e| refused(e.to_string()));
        Ok(Index {
            tools: names(self.tools)?,
            programs: names(self.programs)?,
            scripts: names(self.scripts)?,
            callers: names(self.callers)?,
            teams: names(self.teams)?,
            servers: names(self.servers)?,
            spellings: self.spellings.build(self.places).map_err(refused)?,
            resolved: self.resolved.build(self.places).map_err(refused)?,
            tests_origins: self.tests_origins,
            afters: self.afters,
        })
    }
}
