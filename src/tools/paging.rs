//! Pages of what matches.

use std::ops::Range;
use std::time::Duration;

use guard::catalog::Empty;
use guard::error::CallError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::args::count;
use super::filter::Filter;
use crate::project::{Budget, Context, Shared};

/// How long a search may keep the thread that all clients share.
const QUICK: Duration = Duration::from_millis(1);
const QUICK_ROWS_PER_CHECK: usize = 64;
const QUICK_TABLE_BYTES: usize = 1 << 20;

/// `LIMIT` is the default.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Page<const LIMIT: i64 = 200> {
    /// The most rows to return, or 0 for all.
    #[schemars(extend("default" = LIMIT, "x-empty" = Empty::NoLimit))]
    limit: i64,
    /// Rows to skip.
    #[schemars(extend("default" = 0))]
    offset: i64,
}

/// One page of what matched.
pub struct Found<T> {
    pub total: usize,
    pub rows: Vec<T>,
}

impl<const LIMIT: i64> Page<LIMIT> {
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
