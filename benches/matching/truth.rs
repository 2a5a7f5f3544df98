//! Which functions are the same, by the symbols that were stripped.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use crate::libraries::{Build, output};

/// Where Ghidra puts a program that can be loaded anywhere.
const IMAGE_BASE: u64 = 0x10_0000;

/// The names at each address. gcc merges equal functions, so there can be several.
pub struct Symbols(HashMap<u64, BTreeSet<String>>);

/// A clone such as `f.part.0` counts as `f`. Its rarely run part `f.cold` does not.
fn source_name(symbol: &str) -> String {
    let cold = if symbol.contains(".cold") { ".cold" } else { "" };
    format!("{}{cold}", symbol.split('.').next().unwrap())
}

impl Symbols {
    pub fn of(build: &Build) -> Self {
        let mut names = HashMap::<_, BTreeSet<_>>::new();
        for line in output(Command::new("nm").arg(&build.with_symbols)).lines() {
            if let [address, "t" | "T", name] = Vec::from_iter(line.split_whitespace())[..] {
                let address = IMAGE_BASE + u64::from_str_radix(address, 16).unwrap();
                names.entry(address).or_default().insert(source_name(name));
            }
        }
        Self(names)
    }

    pub fn name(&self, address: u64) -> &str {
        self.at(address).next().map_or("no function", String::as_str)
    }

    pub fn address_of(&self, symbol: &str) -> Option<u64> {
        let name = source_name(symbol);
        self.0.iter().find(|(_, names)| names.contains(&name)).map(|(address, _)| *address)
    }

    pub fn names(&self) -> BTreeSet<&String> {
        self.0.values().flatten().collect()
    }

    fn at(&self, address: u64) -> impl Iterator<Item = &String> {
        self.0.get(&address).into_iter().flatten()
    }
}

pub struct Truth<'a> {
    pub old: &'a Symbols,
    pub new: &'a Symbols,
}

pub struct Score {
    pub claimed: usize,
    pub right: usize,
    /// The functions of the source that are in some right match.
    pub found: usize,
}

impl Truth<'_> {
    /// The functions of the source that both builds have.
    pub fn in_both(&self) -> usize {
        self.old.names().intersection(&self.new.names()).count()
    }

    /// The old addresses of those.
    pub fn matchable(&self) -> BTreeSet<u64> {
        let new = self.new.names();
        let old = self.old.0.iter().filter(|(_, names)| names.iter().any(|it| new.contains(it)));
        old.map(|(address, _)| *address).collect()
    }

    pub fn is_wrong(&self, pair: (u64, u64)) -> bool {
        let Score { claimed, right, .. } = self.score([pair]);
        right < claimed
    }

    /// Pairs without a symbol on either side, such as the stubs of imports, do not count.
    pub fn score(&self, pairs: impl IntoIterator<Item = (u64, u64)>) -> Score {
        let (mut claimed, mut right, mut found) = (0, 0, BTreeSet::new());
        for (old, new) in pairs {
            let (old, new) = (Vec::from_iter(self.old.at(old)), Vec::from_iter(self.new.at(new)));
            let shared = Vec::from_iter(old.iter().copied().filter(|name| new.contains(name)));
            claimed += usize::from(!old.is_empty() || !new.is_empty());
            right += usize::from(!shared.is_empty());
            found.extend(shared);
        }
        Score { claimed, right, found: found.len() }
    }
}
