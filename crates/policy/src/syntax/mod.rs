//! A policy file as written, with the place of everything in it.
//!
//! A fault anywhere refuses the whole file: for a guard, a dropped deny rule is an allow.

mod clause;
mod fault;
mod node;
mod read;
mod test;

use std::fmt;

pub use clause::{After, Clause, PathItem, Selection};
pub use fault::{Fault, Source, Spot, Spotted};
pub use node::{Node, Table};
pub use test::{Test, TestCall};

use crate::{Panel, Rate, Tables, Verdict};

#[derive(Clone, Debug)]
pub struct Document {
    pub extends: Option<Spotted<String>>,
    pub default: Option<Spotted<Verdict>>,
    pub mode: Option<Mode>,
    pub sets: Vec<PathSet>,
    pub rules: Vec<(Verdict, Rule)>,
    pub limits: Vec<(Rate, Rule)>,
    pub tests: Vec<Test>,
    pub tables: Tables,
    /// The keys at the top of the file.
    pub keys: Vec<Spotted<String>>,
}

impl Document {
    /// This document with what it takes over from `parent`: all but the tests, unless it has
    /// something of the same name.
    #[must_use]
    pub fn inheriting(mut self, mut parent: Self) -> Self {
        parent.sets.retain(|old| self.sets.iter().all(|new| new.name != old.name));
        parent.rules.retain(|(_, old)| self.rules.iter().all(|(_, new)| new.name != old.name));
        parent.limits.retain(|(_, old)| self.limits.iter().all(|(_, new)| new.name != old.name));
        self.sets.splice(..0, parent.sets);
        self.rules.splice(..0, parent.rules);
        self.limits.splice(..0, parent.limits);
        self.default = self.default.or(parent.default);
        self.mode = self.mode.or(parent.mode);
        self.tables = self.tables.inheriting(parent.tables);
        self
    }

    /// Every rule and every limit.
    pub fn all_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().map(|(_, rule)| rule).chain(self.limits.iter().map(|(_, rule)| rule))
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Mode {
    Enforce,
    /// Verdicts are logged and not enforced.
    Observe,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Enforce { "enforce" } else { "observe" })
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub spot: Spot,
    pub why: Option<String>,
    pub selection: Selection,
    /// Only a rule that asks can name one.
    pub panel: Panel,
}

#[derive(Clone, Debug)]
pub struct PathSet {
    pub name: String,
    pub items: Vec<PathItem>,
}

impl PathSet {
    pub const SECRETS: &str = "secrets";
    pub const WORKSPACE: &str = "workspace";
}
