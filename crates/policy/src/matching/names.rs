//! Globs over names, in which `/` is a character like any other.

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet, GlobSetBuilder};

use super::{Hits, Slot};

#[derive(Clone, Debug)]
pub struct NameGlob {
    glob: Glob,
    /// None for a plain name, which most are, and which needs no automaton.
    matcher: Option<GlobMatcher>,
}

impl NameGlob {
    pub(crate) fn parse(pattern: &str) -> Result<Self, String> {
        let glob =
            GlobBuilder::new(pattern).literal_separator(false).backslash_escape(true).build();
        let glob = glob.map_err(|error| error.kind().to_string())?;
        let is_plain = !pattern.contains(['*', '?', '[', '{', '\\']);
        Ok(Self { matcher: (!is_plain).then(|| glob.compile_matcher()), glob })
    }

    pub fn glob(&self) -> &str {
        self.glob.glob()
    }

    pub fn is_match(&self, name: &str) -> bool {
        self.matcher.as_ref().map_or_else(|| self.glob() == name, |matcher| matcher.is_match(name))
    }

    /// Whether this surely matches all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.glob() == other.glob()
            || self.glob() == "*"
            || (other.matcher.is_none() && self.is_match(other.glob()))
    }
}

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
