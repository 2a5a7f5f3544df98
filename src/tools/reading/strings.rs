//! The strings that analysis found.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::project::tables::StringHit;
use crate::tools::args::count;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// Lists the strings that analysis found. `list_xrefs_to` finds the code that uses one.
///
/// Each comes with its address. `search_memory` also finds text that analysis missed.
#[derive(Deserialize, JsonSchema)]
pub struct ListStrings {
    program: ProgramArg<Read>,
    /// A regex to find in the text, in any case.
    pattern: Option<String>,
    /// Plain text to find, when there is no `pattern`.
    contains: Option<String>,
    /// Leave out shorter strings.
    #[schemars(extend("default" = 4))]
    min_length: i64,
    #[serde(flatten)]
    page: Page<200>,
}

impl Tool for ListStrings {
    type Output = StringList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, program) =
            (Filter::new(&self.pattern, &self.contains)?, cx.open(&self.program).await?);
        let table = program.table("strings", json!({})).await?;
        let matches = move |filter: &Filter, string: &StringHit| {
            string.length >= count(self.min_length) && filter.matches(&string.value)
        };
        let Found { total, rows } = self.page.select(cx, table, filter, matches).await?;
        Ok(StringList {
            program: program.name(),
            total,
            returned: rows.len(),
            truncated: false,
            strings: rows,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct StringList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub strings: Vec<StringHit>,
}
