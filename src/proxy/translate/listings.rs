//! Filtered pages of a program's tables. The whole table is fetched, so that patterns and totals
//! mean what they do on our own engine.

use guard::error::CallError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::context::Context;
use super::named;
use super::source::{Source, Symbol, Text};
use crate::tools::args::count;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};

fn page<T>(
    cx: &Context<'_>,
    matching: impl Iterator<Item = T>,
    row: impl Fn(T) -> Value,
) -> Result<Found<Value>, CallError> {
    let (page, mut found) = (cx.args::<Page>()?, Found::default());
    matching.for_each(|item| page.add(&mut found, || row(item)));
    Ok(found)
}

/// The fields that `list_functions` and `get_function_at` share.
pub fn function_row(cx: &Context<'_>, function: &Symbol) -> Value {
    cx.lacks(&["size", "calling_convention"]);
    if function.signature.is_none() {
        cx.lacks(&["signature"]);
    }
    if function.is_thunk.is_none() {
        cx.lacks(&["is_thunk", "namespace"]);
    }
    json!({
        "name": function.name,
        "address": function.address,
        "size": null,
        "signature": function.signature,
        "calling_convention": null,
        "is_thunk": function.is_thunk,
        "is_external": function.is_external,
        "namespace": function.namespace,
    })
}

pub async fn list_functions(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        include_thunks: bool,
        include_external: bool,
    }

    let (Args { include_thunks, include_external }, filter) = (cx.args()?, Filter::of(cx.permit)?);
    let program = named::program(cx).await?;
    let functions = program.functions(include_external).await?;
    if !include_thunks && functions.iter().any(|function| function.is_thunk.is_none()) {
        cx.falls_short("does not tell thunks apart, so they are listed too");
    }
    let matching = functions.iter().filter(|function| {
        (include_thunks || function.is_thunk != Some(true))
            && filter.matches_name(function.namespace.as_deref(), &function.name)
    });
    let Found { total, rows } = page(cx, matching, |function| function_row(cx, function))?;
    Ok(json!({
        "program": program.name(),
        "total": total,
        "returned": rows.len(),
        "truncated": false,
        "functions": rows,
    }))
}

pub async fn list_strings(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        min_length: i64,
    }

    let (Args { min_length }, filter) = (cx.args()?, Filter::of(cx.permit)?);
    let program = named::program(cx).await?;
    let strings = program.strings().await?;
    let length = |text: &Text| text.value.encode_utf16().count();
    let matching = strings
        .iter()
        .filter(|text| length(text) >= count(min_length) && filter.matches(&text.value));
    let row = |text: &Text| {
        if !text.is_exact {
            cx.lacks(&["length"]);
            cx.falls_short(
                "writes line breaks, tabs and all but ASCII as escapes, which cannot be undone",
            );
        }
        json!({"address": text.address, "length": text.is_exact.then(|| length(text)), "value": text.value})
    };
    let Found { total, rows } = page(cx, matching, row)?;
    Ok(json!({
        "program": program.name(),
        "total": total,
        "returned": rows.len(),
        "truncated": false,
        "strings": rows,
    }))
}

#[derive(Deserialize)]
struct OfKind {
    kind: String,
}

async fn symbols(
    cx: &Context<'_>,
    program: Box<dyn Source + '_>,
    filter: &Filter,
) -> Result<(usize, Value), CallError> {
    let OfKind { kind } = cx.args()?;
    let symbols = program.symbols(&kind).await?;
    let matching = symbols
        .iter()
        .filter(|symbol| filter.matches_name(symbol.namespace.as_deref(), &symbol.name));
    let row = |symbol: &Symbol| {
        json!({
            "name": symbol.name,
            "address": symbol.address,
            "kind": kind,
            "namespace": symbol.namespace,
            "is_external": symbol.is_external,
            "source_type": symbol.source_type,
            "value": symbol.value,
        })
    };
    let Found { total, rows } = page(cx, matching, row)?;
    let list = json!({
        "program": program.name(),
        "kind": kind,
        "total": total,
        "returned": rows.len(),
        "truncated": false,
        "symbols": rows,
    });
    Ok((total, list))
}

pub async fn list_symbols(cx: &Context<'_>) -> Result<Value, CallError> {
    let filter = Filter::of(cx.permit)?;
    Ok(symbols(cx, named::program(cx).await?, &filter).await?.1)
}

pub async fn list_symbols_project(cx: &Context<'_>) -> Result<Value, CallError> {
    let (OfKind { kind }, filter) = (cx.args()?, Filter::of(cx.permit)?);
    let (lists, failures) =
        cx.each(named::programs(cx).await?, |program| symbols(cx, program, &filter)).await?;
    let (totals, results): (Vec<_>, Vec<_>) = lists.into_iter().unzip();
    Ok(json!({
        "kind": kind,
        "programs_searched": results.len(),
        "total": totals.iter().sum::<usize>(),
        "results": results,
        "failures": failures,
    }))
}
