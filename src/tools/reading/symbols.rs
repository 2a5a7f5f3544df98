//! Symbols of one kind, in one program or in several.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::given;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::tables::{SYMBOL_KINDS, SymbolEntry};
use crate::project::{Context, Program, ProgramFailure, Searched, Sought};
use crate::tools::args::AnyPrograms;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Which symbols. `data` rows carry their type and value.
    #[schemars(extend("enum" = SYMBOL_KINDS))]
    #[schemars(extend("default" = "import"))]
    kind: String,
    /// A regex to find in the name, in any case.
    pattern: Option<String>,
}

/// Lists imports, exports or another kind of symbol.
///
/// Imports show what a binary can do, and exports where it is entered.
#[derive(Deserialize, JsonSchema)]
pub struct ListSymbols {
    program: ProgramArg<Read>,
    #[serde(flatten)]
    wanted: Wanted,
    /// Plain text to find, when there is no `pattern`.
    name_contains: Option<String>,
    #[serde(flatten)]
    page: Page<200>,
}

impl Tool for ListSymbols {
    type Output = SymbolList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let filter = Filter::new(&self.wanted.pattern, &self.name_contains)?;
        symbols(cx, cx.open(&self.program).await?, &self.wanted.kind, filter, self.page).await
    }
}

/// Runs `list_symbols` on several programs. Paging is per program.
///
/// Use it to see which of them import a function.
#[derive(Deserialize, JsonSchema)]
pub struct ListSymbolsProject {
    #[serde(flatten)]
    wanted: Wanted,
    #[serde(flatten)]
    _programs: AnyPrograms,
    #[serde(flatten)]
    page: Page<50>,
}

impl Tool for ListSymbolsProject {
    type Output = SymbolListProject;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, kind) = (Filter::new(&self.wanted.pattern, &None)?, self.wanted.kind);
        let list = |program| symbols(cx, program, &kind, filter.clone(), self.page);
        let pattern = given(&self.wanted.pattern).unwrap_or_default();
        let searched =
            cx.each_program(false, Sought::Symbols { kind: &kind, pattern }, list).await?;
        let programs_searched = searched.count();
        let Searched { answers: results, failures, .. } = searched;
        let total = results.iter().map(|list| list.total).sum();
        Ok(SymbolListProject { kind, programs_searched, total, results, failures })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolList {
    pub program: String,
    pub kind: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub symbols: Vec<SymbolEntry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolListProject {
    pub kind: String,
    pub programs_searched: usize,
    pub total: usize,
    pub results: Vec<SymbolList>,
    pub failures: Vec<ProgramFailure>,
}

async fn symbols<const LIMIT: i64>(
    cx: &Context,
    program: Program,
    kind: &str,
    filter: Filter,
    page: Page<LIMIT>,
) -> Result<SymbolList, CallError> {
    let table = program.table("symbols", json!({"kind": kind})).await?;
    let matches = move |filter: &Filter, symbol: &SymbolEntry| {
        filter.matches_name(symbol.namespace.as_deref(), &symbol.name)
    };
    let Found { total, rows } = page.select(cx, table, filter, matches).await?;
    let (program, kind, returned) = (program.name(), kind.to_owned(), rows.len());
    Ok(SymbolList { program, kind, total, returned, truncated: false, symbols: rows })
}
