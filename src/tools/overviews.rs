//! Answers that gather what would otherwise take an agent several calls.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use super::args::count;
use super::call_graph::Graph;
use super::context::Context;
use super::{code, listings, notable, programs};
use crate::catalog::models::{
    Comment, FunctionDescription, FunctionSummary, PathStep, ProgramSummary, RankedFunction,
    StringHit, SymbolEntry,
};
use crate::error::CallError;

/// Where execution starts, as opposed to what a library merely offers.
const STARTS: [&str; 7] =
    ["main", "WinMain", "DllMain", "Reset_Handler", "Reset", "entry", "_start"];

pub async fn summarize_program(cx: &Context) -> Result<ProgramSummary, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        limit: i64,
    }
    let Args { program, limit } = cx.args()?;
    let (program, limit) = (cx.program(&program).await?, count(limit));
    let symbols = |kind| program.table::<SymbolEntry>("symbols", json!({"kind": kind}));
    let (info, functions, graph, strings, imports, exports, libraries) = tokio::try_join!(
        programs::info(&program),
        listings::functions(&program),
        Graph::of(&program),
        program.table::<StringHit>("strings", json!({})),
        symbols("import"),
        symbols("export"),
        program.recall::<Vec<String>>("libraries", json!({})),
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
            program: program.name,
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

pub async fn describe_function(cx: &Context) -> Result<FunctionDescription, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        function: String,
        start_line: i64,
    }
    let Args { program, function, start_line } = cx.args()?;
    let program = cx.program(&program).await?;
    let FunctionSummary { name, namespace, address, size, signature, .. } =
        listings::find_function(&program, &function).await?.value.clone();
    let (code, graph, used, comments) = tokio::try_join!(
        code::decompile(&program, &address, start_line),
        Graph::of(&program),
        program.recall::<Vec<StringHit>>("strings_used", json!({"function": address})),
        program.table::<Comment>("comments", json!({})),
    )?;
    let graph = &graph.value;
    let node = graph.node(graph.find(&program, &address).await?);
    let steps = |nodes: &[usize]| {
        let nodes = nodes.iter().map(|index| graph.node(*index));
        nodes
            .map(|node| PathStep { name: node.name.clone(), address: node.address.clone() })
            .collect()
    };
    let comments =
        comments.value.iter().filter(|comment| comment.function_address.as_ref() == Some(&address));
    Ok(FunctionDescription {
        callers: steps(&node.callers),
        callees: steps(&node.callees),
        strings: used.value.clone(),
        comments: comments.cloned().collect(),
        program: program.name,
        name,
        namespace,
        address,
        size,
        signature,
        c: code.c,
    })
}
