//! Arguments that many tools share.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::slice;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::context::{Budget, Context};
use super::program::Shared;
use crate::error::CallError;
use crate::guard::Permit;
use crate::text::quoted;

/// How long a search may keep the thread that all clients share.
const QUICK: Duration = Duration::from_millis(1);
const QUICK_ROWS_PER_CHECK: usize = 64;
const QUICK_TABLE_BYTES: usize = 1 << 20;
const SIMPLE_PATTERN_BYTES: usize = 32;

#[derive(Deserialize)]
pub struct OnProgram {
    pub program: String,
}

/// An argument that is one value or a list, or a result whose shape follows such an argument.
#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub enum OneOr<T, Many = Vec<T>> {
    One(T),
    Many(Many),
}

impl<T> OneOr<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(one) => slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

/// A number as a count: a negative one is none.
pub fn count(number: i64) -> usize {
    usize::try_from(number).unwrap_or(0)
}

/// An empty string stands for an absent argument.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

#[derive(Clone, Copy, Deserialize)]
pub struct Page {
    limit: i64,
    offset: i64,
}

/// One page of what matched.
pub struct Found<T> {
    pub total: usize,
    pub rows: Vec<T>,
}

impl Page {
    fn range(self) -> Range<usize> {
        count(self.offset)..count(self.offset).saturating_add(count(self.limit))
    }

    pub fn of<T: Clone>(self, rows: &[T]) -> Vec<T> {
        rows.iter().skip(count(self.offset)).take(count(self.limit)).cloned().collect()
    }

    pub fn has_more(self, total: usize) -> bool {
        total > self.range().end
    }

    /// Counts one more match, and makes its row only if it falls on this page.
    pub fn add<T>(self, found: &mut Found<T>, row: impl FnOnce() -> T) {
        if self.range().contains(&found.total) {
            found.rows.push(row());
        }
        found.total += 1;
    }

    /// The page of the rows that `matches` picks with the help of `filter`.
    pub async fn select<Row: Clone + Send + Sync + 'static>(
        self,
        cx: &Context,
        table: Shared<Vec<Row>>,
        filter: Filter,
        matches: impl Fn(&Filter, &Row) -> bool + Send + 'static,
    ) -> Result<Found<Row>, CallError> {
        let is_quick = table.bytes <= QUICK_TABLE_BYTES && filter.is_simple();
        let search = move |budget: &Budget| {
            let mut found = Found::default();
            for rows in table.value.chunks(if is_quick { QUICK_ROWS_PER_CHECK } else { 1 }) {
                budget.check()?;
                for row in rows.iter().filter(|row| matches(&filter, row)) {
                    self.add(&mut found, || row.clone());
                }
            }
            Ok(found)
        };
        // The way to another thread and back would take longer than a quick search.
        if is_quick && let Ok(found) = search(&Budget::of(QUICK)) {
            return Ok(found);
        }
        cx.compute(search).await
    }
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self { total: 0, rows: Vec::new() }
    }
}

/// `pattern`, or else the older literal filter. Without either, everything matches.
#[derive(Clone)]
pub struct Filter(Option<Arc<Regex>>);

impl Filter {
    pub fn of(permit: &Permit) -> Result<Self, CallError> {
        #[derive(Deserialize)]
        struct Args {
            pattern: Option<String>,
            #[serde(alias = "contains")]
            name_contains: Option<String>,
        }

        let Args { pattern, name_contains } = permit.parse()?;
        let literal = || given(&name_contains).map(regex::escape);
        let source = given(&pattern).map(str::to_owned).or_else(literal);
        source.as_deref().map(regex).transpose().map(Self)
    }

    /// Without counted repetition, the work for each byte is bounded by the pattern's length.
    fn is_simple(&self) -> bool {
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
