//! All globs over one kind of name, matched in one pass.

use globset::{Glob, GlobSet, GlobSetBuilder};

use super::hits::{Hits, Slot};
use crate::name_glob::NameGlob;

#[derive(Debug, Default)]
pub(super) struct NamesBuilder {
    globs: Vec<Glob>,
    owners: Vec<Slot>,
    slots: usize,
}

impl NamesBuilder {
    pub(super) fn add<'a>(&mut self, globs: impl IntoIterator<Item = &'a NameGlob>) -> Slot {
        let slot = Slot(self.slots);
        self.slots += 1;
        self.globs.extend(globs.into_iter().map(|name| name.glob.clone()));
        self.owners.resize(self.globs.len(), slot);
        slot
    }

    pub(super) fn build(self) -> Result<Names, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for glob in self.globs {
            set.add(glob);
        }
        Ok(Names { set: set.build()?, owners: self.owners, slots: self.slots })
    }
}

#[derive(Debug)]
pub(super) struct Names {
    set: GlobSet,
    /// For each glob of `set`, the condition that it belongs to.
    owners: Vec<Slot>,
    slots: usize,
}

impl Names {
    pub(super) fn hits<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Hits {
        let mut hits = Hits(vec![false; self.slots]);
        if !self.set.is_empty() {
            for glob in names.into_iter().flat_map(|name| self.set.matches(name)) {
                hits.add(self.owners.get(glob..=glob).unwrap_or_default());
            }
        }
        hits
    }
}
