//! Globs over names, in which `/` is a character like any other.

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::glob_size;

#[derive(Clone, Debug)]
pub struct NameGlob {
    pub(super) glob: Glob,
    /// None for a plain name, which most are, and which needs no automaton.
    matcher: Option<GlobMatcher>,
}

impl NameGlob {
    pub(crate) fn parse(pattern: &str) -> Result<Self, String> {
        glob_size::check(pattern)?;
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
