//! How alike the code of two functions is, whatever surrounds them.

use super::bags::{Bags, Overlap};
use super::fingerprint::{Fingerprint, KINDS_OF_CONTENT};

/// What a feature of each kind of content counts for. The first kinds outlast a change of compiler.
const WORTH: [f64; KINDS_OF_CONTENT] = [8.0, 4.0, 2.0, 2.0, 1.0, 0.25];

pub struct Likeness {
    pub(super) kinds: [Bags; KINDS_OF_CONTENT],
}

impl Likeness {
    /// The features miss some changes, such as one of registers, and 1 would say "the same".
    pub const MOST_IF_CHANGED: f64 = 0.99;

    pub fn new<'a>(
        old: impl IntoIterator<Item = &'a Fingerprint>,
        new: impl IntoIterator<Item = &'a Fingerprint>,
    ) -> Self {
        let old = old.into_iter().map(Fingerprint::content).collect();
        Self { kinds: Bags::of_each_kind(old, new.into_iter().map(Fingerprint::content).collect()) }
    }

    /// From 0 to 1: the share of their features that both have.
    pub fn between(&self, old: usize, new: usize) -> f64 {
        let (mut both, mut all) = (0.0, 0.0);
        for (bags, worth) in self.kinds.iter().zip(WORTH) {
            let Overlap { shared, lesser_rest, greater_rest } = bags.overlap(old, new);
            both += worth * shared;
            all += worth * (shared + (lesser_rest + greater_rest) / 2.0);
        }
        if all > 0.0 { both / all } else { 0.0 }
    }

    /// Whether they use the same string, constant data or import.
    pub(super) fn share_text(&self, old: usize, new: usize) -> bool {
        let [text, imports, ..] = &self.kinds;
        [text, imports].iter().any(|bags| bags.overlap(old, new).shared > 0.0)
    }
}
