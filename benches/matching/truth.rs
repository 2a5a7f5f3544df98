//! Which functions are the same, by the symbols that were stripped.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use crate::libraries::{Build, output};

/// Where Ghidra puts a program that can be loaded anywhere.
const IMAGE_BASE: u64 = 0x10_0000;

/// The names at each address. gcc merges equal functions, so there can be several.
pub struct Symbols(HashMap<u64, BTreeSet<String>>);

impl Symbols {
    /// A clone such as `f.part.0` counts as `f`. Its rarely run part `f.cold` does not.
    pub fn of(build: &Build) -> Self {
        let mut names = HashMap::<_, BTreeSet<_>>::new();
        for line in output(Command::new("nm").arg(&build.with_symbols)).lines() {
            if let [address, "t" | "T", name] = Vec::from_iter(line.split_whitespace())[..] {
                let cold = if name.contains(".cold") { ".cold" } else { "" };
                let name = format!("{}{cold}", name.split('.').next().unwrap());
                let address = IMAGE_BASE + u64::from_str_radix(address, 16).unwrap();
                names.entry(address).or_default().insert(name);
            }
        }
        Self(names)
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
        let [old, new] =
            [self.old, self.new].map(|it| BTreeSet::from_iter(it.0.values().flatten()));
        old.intersection(&new).count()
    }

    /// The old addresses of those.
    pub fn matchable(&self) -> BTreeSet<u64> {
        let new = BTreeSet::from_iter(self.new.0.values().flatten());
        let old = self.old.0.iter().filter(|(_, names)| names.iter().any(|it| new.contains(it)));
        old.map(|(address, _)| *address).collect()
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
