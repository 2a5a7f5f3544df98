//! What kind of change sets a function apart from its match.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use super::builds::{Comparison, Pair};
use super::matcher::Fingerprint;

/// A less certain match may have taken a function for its twin.
const SURE: f64 = 0.9;

/// The most telling comes first.
#[derive(Clone, Copy, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(with = "String")]
pub enum Change {
    NewCheck,
    RemovedCheck,
    ChangedCall,
    ChangedConstant,
    ChangedString,
    ChangedOffset,
    /// None of those, as when other registers are used.
    Other,
}

/// For each side, what a function's address stands for in both builds.
pub struct Changes<'a> {
    old: HashMap<&'a str, &'a str>,
    new: HashMap<&'a str, &'a str>,
}

impl<'a> Changes<'a> {
    pub fn new(builds: &'a Comparison) -> Self {
        let by_code = |prints: &'a [Fingerprint]| -> HashMap<_, _> {
            prints.iter().map(|it| (it.address.as_str(), it.code.as_str())).collect()
        };
        let (mut old, mut new) = (by_code(builds.old.prints()), by_code(builds.new.prints()));
        for pair in builds.pairs() {
            let both = if pair.confidence >= SURE { &pair.new.address } else { &pair.new.code };
            old.insert(&pair.old.address, both);
            new.insert(&pair.new.address, both);
        }
        Self { old, new }
    }

    /// In order. Empty if the code has only moved.
    pub fn of(&self, Pair { old, new, .. }: Pair<'a>) -> Vec<Change> {
        let is_same_code = old.code == new.code;
        let calls = |print: &'a Fingerprint, meanings: &HashMap<&str, &'a str>| {
            let own = print.callees.iter().filter_map(|it| meanings.get(it.as_str()).copied());
            let mut calls = Vec::from_iter(own.chain(print.imports.iter().map(String::as_str)));
            // A compiler that has changed the code has often moved its blocks too.
            if !is_same_code {
                calls.sort_unstable();
            }
            calls
        };
        let signs = [
            (Change::NewCheck, new.checks > old.checks),
            (Change::RemovedCheck, new.checks < old.checks),
            (Change::ChangedCall, calls(old, &self.old) != calls(new, &self.new)),
            (Change::ChangedConstant, has_other_constants(old, new)),
            (Change::ChangedString, differ(&old.strings, &new.strings)),
            (Change::ChangedOffset, differ(&old.offsets, &new.offsets)),
        ];
        let changes = Vec::from_iter(signs.into_iter().filter(|(_, holds)| *holds).map(|it| it.0));
        if changes.is_empty() && !is_same_code { vec![Change::Other] } else { changes }
    }
}

/// Among the same instructions, also one that the function has elsewhere.
fn has_other_constants(old: &Fingerprint, new: &Fingerprint) -> bool {
    differ(&old.constants, &new.constants)
        || old.shapes == new.shapes && old.constants != new.constants
}

fn differ<T: Ord>(old: &[T], new: &[T]) -> bool {
    BTreeSet::from_iter(old) != BTreeSet::from_iter(new)
}
