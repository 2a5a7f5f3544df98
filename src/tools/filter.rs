//! Callers' patterns.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use guard::Permit;
use guard::error::CallError;
use lru::LruCache;
use parking_lot::Mutex;
use policy::text::{given, quoted};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

const SIMPLE_PATTERN_BYTES: usize = 32;

/// `pattern`, or else the older literal filter. Without either, everything matches.
#[derive(Clone)]
pub struct Filter(Option<Arc<Regex>>);

impl Filter {
    /// For a call that no struct of ours has parsed.
    pub fn of(permit: &Permit) -> Result<Self, CallError> {
        #[derive(Deserialize)]
        struct Args {
            pattern: Option<String>,
            #[serde(alias = "contains")]
            name_contains: Option<String>,
        }

        let Args { pattern, name_contains } = permit.parse()?;
        Self::new(&pattern, &name_contains)
    }

    pub fn new(pattern: &Option<String>, literal: &Option<String>) -> Result<Self, CallError> {
        let literal = || given(literal).map(regex::escape);
        let source = given(pattern).map(str::to_owned).or_else(literal);
        source.as_deref().map(regex).transpose().map(Self)
    }

    /// Without counted repetition, the work for each byte is bounded by the pattern's length.
    pub fn is_simple(&self) -> bool {
        let pattern = self.0.as_deref().map_or("", Regex::as_str);
        pattern.len() <= SIMPLE_PATTERN_BYTES && !pattern.contains('{')
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|regex| regex.is_match(text))
    }

    /// A pattern that spells `::` is also tried on the qualified name.
    pub fn matches_name(&self, namespace: Option<&str>, name: &str) -> bool {
        let qualifies = || self.0.as_ref().is_some_and(|regex| regex.as_str().contains("::"));
        self.matches(name)
            || namespace
                .is_some_and(|outer| qualifies() && self.matches(&format!("{outer}::{name}")))
    }
}

/// A caller's pattern: unanchored, blind to case, and matched in linear time.
pub fn regex(pattern: &str) -> Result<Arc<Regex>, CallError> {
    // Compiling takes longer than most searches, and each page of a listing has the same pattern.
    const KEPT: NonZeroUsize = NonZeroUsize::MIN.saturating_add(15);
    static RECENT: LazyLock<Mutex<LruCache<String, Arc<Regex>>>> =
        LazyLock::new(|| LruCache::new(KEPT).into());
    RECENT.lock().try_get_or_insert_ref(pattern, || compile(pattern).map(Arc::new)).cloned()
}

fn compile(pattern: &str) -> Result<Regex, CallError> {
    RegexBuilder::new(pattern).case_insensitive(true).build().map_err(|error| {
        // The lines before the last draw the pattern again.
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        CallError::bad_argument(format!(
            "invalid regex {}: {reason}; put a backslash before a character that is meant as itself",
            quoted(pattern)
        ))
    })
}
