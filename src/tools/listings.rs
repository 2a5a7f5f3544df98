//! Filtered pages of a program's tables. No table is cut before paging, so `truncated` is false.

use serde::Deserialize;
use serde_json::json;

use super::args::{Filter, Found, OnProgram, OneOr, Page, count, given};
use super::context::Context;
use super::program::{Program, Shared};
use crate::catalog::models::{
    AnalysisOption, AnalysisOptionList, Comment, CommentList, FunctionList, FunctionSummary,
    StringHit, StringList, SymbolEntry, SymbolList, SymbolListProject, TypeInfoBatch, TypeList,
    TypeLookup, TypeSummary,
};
use crate::error::CallError;

/// Every function by address, with the external ones last.
pub async fn functions(program: &Program) -> Result<Shared<Vec<FunctionSummary>>, CallError> {
    program.table("functions", json!({})).await
}

/// The function that a caller means by `name`.
pub async fn find_function(
    program: &Program,
    name: &str,
) -> Result<Shared<FunctionSummary>, CallError> {
    program.recall("function", json!({"function": name})).await
}

pub async fn list_functions(cx: &Context) -> Result<FunctionList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        include_thunks: bool,
        include_external: bool,
    }

    let Args { program, include_thunks, include_external } = cx.args()?;
    let (filter, page) = (Filter::of(&cx.permit)?, cx.args::<Page>()?);
    let table = functions(&cx.program(&program).await?).await?;
    let matches = move |filter: &Filter, function: &FunctionSummary| {
        (include_thunks || !function.is_thunk)
            && (include_external || !function.is_external)
            && filter.matches_name(function.namespace.as_deref(), &function.name)
    };
    let Found { total, rows } = page.select(cx, table, filter, matches).await?;
    Ok(FunctionList { program, total, returned: rows.len(), truncated: false, functions: rows })
}

pub async fn list_strings(cx: &Context) -> Result<StringList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        min_length: i64,
    }

    let Args { program, min_length } = cx.args()?;
    let (filter, page) = (Filter::of(&cx.permit)?, cx.args::<Page>()?);
    let table = cx.program(&program).await?.table("strings", json!({})).await?;
    let matches = move |filter: &Filter, string: &StringHit| {
        string.length >= count(min_length) && filter.matches(&string.value)
    };
    let Found { total, rows } = page.select(cx, table, filter, matches).await?;
    Ok(StringList { program, total, returned: rows.len(), truncated: false, strings: rows })
}

pub async fn list_comments(cx: &Context) -> Result<CommentList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        function: Option<String>,
    }
    let (Args { program, function }, filter, page) =
        (cx.args()?, Filter::of(&cx.permit)?, cx.args::<Page>()?);
    let program = cx.program(&program).await?;
    let within = match given(&function) {
        Some(name) => Some(find_function(&program, name).await?),
        None => None,
    };
    let matches = move |filter: &Filter, comment: &Comment| {
        within.as_ref().is_none_or(|function| {
            comment.function_address.as_ref() == Some(&function.value.address)
        }) && filter.matches(&comment.comment)
    };
    let Found { total, rows } =
        page.select(cx, program.table("comments", json!({})).await?, filter, matches).await?;
    Ok(CommentList { program: program.name, total, returned: rows.len(), comments: rows })
}

#[derive(Deserialize)]
struct OfKind {
    kind: String,
}

async fn symbols(program: Program, filter: Filter) -> Result<SymbolList, CallError> {
    let (OfKind { kind }, page) = (program.cx.args()?, program.cx.args::<Page>()?);
    let table = program.table("symbols", json!({"kind": kind})).await?;
    let matches = move |filter: &Filter, symbol: &SymbolEntry| {
        filter.matches_name(symbol.namespace.as_deref(), &symbol.name)
    };
    let Found { total, rows } = page.select(&program.cx, table, filter, matches).await?;
    let (program, returned) = (program.name, rows.len());
    Ok(SymbolList { program, kind, total, returned, truncated: false, symbols: rows })
}

pub async fn list_symbols(cx: &Context) -> Result<SymbolList, CallError> {
    let (OnProgram { program }, filter) = (cx.args()?, Filter::of(&cx.permit)?);
    symbols(cx.program(&program).await?, filter).await
}

pub async fn list_symbols_project(cx: &Context) -> Result<SymbolListProject, CallError> {
    let (OfKind { kind }, filter) = (cx.args()?, Filter::of(&cx.permit)?);
    let (results, failures) = cx.each_program(|program| symbols(program, filter.clone())).await?;
    let total = results.iter().map(|list| list.total).sum();
    Ok(SymbolListProject { kind, programs_searched: results.len(), total, results, failures })
}

pub async fn list_types(cx: &Context) -> Result<TypeList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        category: Option<String>,
        kind: Option<String>,
    }

    let Args { program, category, kind } = cx.args()?;
    let (filter, page) = (Filter::of(&cx.permit)?, cx.args::<Page>()?);
    let table = cx.program(&program).await?.table("types", json!({})).await?;
    let matches = move |filter: &Filter, found: &TypeSummary| {
        given(&kind).is_none_or(|kind| found.kind == kind)
            && given(&category).is_none_or(|start| found.category.starts_with(start))
            && filter.matches(&found.path)
    };
    let Found { total, rows } = page.select(cx, table, filter, matches).await?;
    Ok(TypeList { program, total, returned: rows.len(), truncated: false, types: rows })
}

pub async fn get_type(cx: &Context) -> Result<TypeInfoBatch, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        name: OneOr<String>,
    }

    let Args { program, name } = cx.args()?;
    let args = json!({"names": name.as_slice()});
    let results: Vec<TypeLookup> = cx.program(&program).await?.ask("type", args).await?;
    let (total, succeeded) = (results.len(), results.iter().filter(|row| row.ok).count());
    Ok(TypeInfoBatch { program, total, succeeded, failed: total - succeeded, results })
}

pub async fn list_analysis_options(cx: &Context) -> Result<AnalysisOptionList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        analyzers_only: bool,
    }

    let Args { program, analyzers_only } = cx.args()?;
    let (filter, page) = (Filter::of(&cx.permit)?, cx.args::<Page>()?);
    let table = cx.program(&program).await?.table("analysis_options", json!({})).await?;
    let matches = move |filter: &Filter, option: &AnalysisOption| {
        (option.analyzer || !analyzers_only) && filter.matches(&option.name)
    };
    let Found { total, rows } = page.select(cx, table, filter, matches).await?;
    Ok(AnalysisOptionList { program, total, returned: rows.len(), options: rows })
}
