//! All path patterns of one leaning, matched in one pass.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use globset::{Candidate, GlobSet, GlobSetBuilder};

use super::hits::{Hits, Slot};
use crate::Places;
use crate::leaning::Leaning;
use crate::pattern::{Pattern, path_glob};
use crate::secrets::{SECRETS, Secrets};

/// What it means when a glob matches.
#[derive(Clone, Debug, Default)]
struct Meaning {
    conditions: Vec<Slot>,
    is_secret: bool,
    is_doubtful: bool,
    is_harmless: bool,
}

pub(super) struct PathsBuilder {
    leaning: Leaning,
    patterns: HashMap<Pattern, Meaning>,
    on_secrets: Vec<Slot>,
    slots: usize,
}

impl PathsBuilder {
    pub(super) fn new(leaning: Leaning) -> Self {
        Self { leaning, patterns: HashMap::new(), on_secrets: Vec::new(), slots: 0 }
    }

    pub(super) fn add(
        &mut self,
        patterns: impl IntoIterator<Item = Pattern>,
        secrets: bool,
    ) -> Slot {
        let slot = Slot(self.slots);
        self.slots += 1;
        for pattern in patterns {
            self.patterns.entry(pattern).or_default().conditions.push(slot);
        }
        self.on_secrets.extend(secrets.then_some(slot));
        slot
    }

    pub(super) fn build(mut self, places: &Places) -> Result<Paths, String> {
        if !self.on_secrets.is_empty() {
            let Secrets { sure, doubtful, harmless, .. } = SECRETS.as_ref()?;
            for pattern in doubtful {
                self.patterns.entry(pattern.clone()).or_default().is_doubtful = true;
            }
            for pattern in sure {
                self.patterns.entry(pattern.clone()).or_default().is_secret = true;
            }
            for pattern in harmless {
                self.patterns.entry(pattern.clone()).or_default().is_harmless = true;
            }
        }

        let (mut set, mut meanings) = (GlobSetBuilder::new(), Vec::new());
        let mut fixed_places = BTreeSet::new();
        for (pattern, meaning) in self.patterns {
            for glob in BTreeSet::from_iter(pattern.globs(places, self.leaning)) {
                set.add(path_glob(&glob).map_err(|error| error.to_string())?);
                meanings.push(meaning.clone());
            }
            fixed_places.extend(pattern.fixed_places(places));
        }
        Ok(Paths {
            set: set.build().map_err(|error| error.to_string())?,
            meanings,
            on_secrets: self.on_secrets,
            slots: self.slots,
            fixed_places: fixed_places.into_iter().collect(),
        })
    }
}

#[derive(Debug)]
pub(super) struct Paths {
    set: GlobSet,
    /// One for each glob of `set`.
    meanings: Vec<Meaning>,
    /// The conditions that name `@secrets`.
    on_secrets: Vec<Slot>,
    slots: usize,
    fixed_places: Vec<PathBuf>,
}

impl Paths {
    /// The conditions that one of `paths`, or a folder above it, meets.
    pub(super) fn hits(&self, paths: &[String], is_cleared: bool) -> Hits {
        let mut hits = Hits(vec![false; self.slots]);
        if self.set.is_empty() {
            return hits;
        }
        let mut globs = Vec::new();
        for path in paths.iter().flat_map(|path| with_ancestors(path)) {
            self.set.matches_candidate_into(&Candidate::new(path), &mut globs);
            let (mut is_secret, mut is_harmless) = (false, false);
            for meaning in globs.iter().filter_map(|&glob| self.meanings.get(glob)) {
                hits.add(&meaning.conditions);
                is_secret |= meaning.is_secret || (meaning.is_doubtful && !is_cleared);
                is_harmless |= meaning.is_harmless;
            }
            if is_secret && !is_harmless {
                hits.add(&self.on_secrets);
            }
        }
        hits
    }

    pub(super) fn fixed_places(&self) -> &[PathBuf] {
        &self.fixed_places
    }
}

/// `/`, `/a` and `/a/b` for `/a/b`.
fn with_ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').filter_map(|(slash, _)| path.get(..slash.max(1))).chain([path])
}
