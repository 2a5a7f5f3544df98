//! A first look at a program.

use std::cmp::Reverse;
use std::collections::HashSet;

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::notable;
use super::notable::{NotableGroup, NotableString};
use crate::project::tables::{FunctionSummary, StringHit, SymbolEntry};
use crate::project::{Context, Program};
use crate::tools::args::count;
use crate::tools::graphs::graph::{Graph, PathStep};
use crate::tools::tool::Tool;

/// Where execution starts, as opposed to what a library merely offers.
const STARTS: [&str; 7] =
    ["main", "WinMain", "DllMain", "Reset_Handler", "Reset", "entry", "_start"];

/// Returns a first look at a program: format, entry points, and notable imports, strings and
/// functions.
///
/// The functions are the largest and the most called.
#[derive(Deserialize, JsonSchema)]
pub struct SummarizeProgram {
    program: ProgramArg<Read>,
    /// The most rows in each list, or 0 for all.
    #[schemars(extend("default" = 10, "x-empty" = Empty::NoLimit))]
    limit: i64,
}

impl Tool for SummarizeProgram {
    type Output = ProgramSummary;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        summarize(cx, cx.open(&self.program).await?, count(self.limit)).await
    }
}

pub async fn summarize(
    cx: &Context,
    program: Program,
    limit: usize,
) -> Result<ProgramSummary, CallError> {
    let symbols = |kind| program.table::<SymbolEntry>("symbols", json!({"kind": kind}));
    let (info, functions, graph, strings, imports, exports, libraries) = tokio::try_join!(
        program.info(),
        program.functions(),
        Graph::of(&program),
        program.table::<StringHit>("strings", json!({})),
        symbols("import"),
        symbols("export"),
        program.fact::<Vec<String>>("libraries"),
    )?;
    cx.compute(move |_| {
        let (functions, graph, imports) = (&functions.value, &graph.value, &imports.value);
        let own = functions.iter().filter(|function| !function.is_thunk && !function.is_external);
        let ranked =
            |FunctionSummary { label, address, size, .. }: &FunctionSummary| RankedFunction {
                name: label.clone(),
                address: address.clone(),
                size: *size,
                callers: graph.node_at(address).map_or(0, |node| graph.node(node).callers.len()),
            };
        let ranked: Vec<_> = own.map(ranked).collect();
        let top = |key: fn(&RankedFunction) -> u64| {
            let mut best: Vec<_> = ranked.iter().filter(|function| key(function) > 0).collect();
            best.sort_by_key(|function| Reverse(key(function)));
            best.into_iter().take(limit).cloned().collect()
        };
        Ok(ProgramSummary {
            program: program.name(),
            executable_format: info.executable_format,
            language_id: info.language_id,
            compiler_spec_id: info.compiler_spec_id,
            image_base: info.image_base,
            sha256: info.sha256,
            function_count: ranked.len(),
            string_count: strings.value.len(),
            import_count: imports.len(),
            libraries: libraries.value.clone(),
            entry_points: entry_points(&ranked, &exports.value, limit),
            notable_imports: notable::imports(imports, limit),
            notable_strings: notable::strings(&strings.value, limit),
            largest_functions: top(|function| function.size),
            most_called_functions: top(|function| function.callers as u64),
        })
    })
    .await
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramSummary {
    pub program: String,
    pub executable_format: Option<String>,
    pub language_id: String,
    pub compiler_spec_id: String,
    pub image_base: String,
    pub sha256: Option<String>,
    pub function_count: usize,
    pub string_count: usize,
    pub import_count: usize,
    pub libraries: Vec<String>,
    pub entry_points: Vec<PathStep>,
    pub notable_imports: Vec<NotableGroup>,
    pub notable_strings: Vec<NotableString>,
    pub largest_functions: Vec<RankedFunction>,
    pub most_called_functions: Vec<RankedFunction>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RankedFunction {
    pub name: String,
    pub address: String,
    pub size: u64,
    pub callers: usize,
}

fn entry_points(
    functions: &[RankedFunction],
    exports: &[SymbolEntry],
    limit: usize,
) -> Vec<PathStep> {
    let exported: HashSet<_> =
        exports.iter().filter_map(|export| export.address.as_ref()).collect();
    let rank = |function: &RankedFunction| STARTS.iter().position(|name| *name == function.name);
    let mut entries: Vec<_> = functions
        .iter()
        .filter(|function| rank(function).is_some() || exported.contains(&function.address))
        .collect();
    entries.sort_by_key(|function| rank(function).unwrap_or(STARTS.len()));
    entries
        .into_iter()
        .take(limit)
        .map(|function| PathStep { name: function.name.clone(), address: function.address.clone() })
        .collect()
}
