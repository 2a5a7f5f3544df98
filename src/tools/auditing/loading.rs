//! Getting a program's data flow, which is costly to make and is kept.

use guard::call::Warning;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde_json::json;

use super::flow::{Graph, Summary};
use crate::project::{Answer, Context, Program, Shared};

/// Each part is stored as it arrives, so a call that runs out of time or is cancelled has not worked
/// in vain.
const FUNCTIONS_PER_PART: usize = 1000;

pub async fn graph(cx: &Context, program: &Program) -> Result<Shared<Graph>, CallError> {
    program.cached("flow_graph".to_owned(), build(cx, program)).await
}

async fn build(cx: &Context, program: &Program) -> Result<Answer<Graph>, CallError> {
    program.bring().await?;
    let (parts, edited) = program.noting_edits(parts(program)).await?;
    cx.compute(move |budget| {
        let summaries = Vec::from_iter(parts.iter().flat_map(|part| &part.value));
        let mut warnings = parts.first().map(|part| part.warnings.clone()).unwrap_or_default();
        warnings.extend(warning_of_gaps(&summaries));
        warnings.extend(edited.filter(|_| parts.len() > 1));
        let bytes = parts.iter().map(|part| part.bytes).sum();
        Ok(Answer { value: Graph::new(&summaries, budget)?, warnings, bytes })
    })
    .await
}

async fn parts(program: &Program) -> Result<Vec<Answer<Vec<Summary>>>, CallError> {
    let mut parts = Vec::<Answer<Vec<Summary>>>::new();
    while parts.last().is_none_or(|part| part.value.len() == FUNCTIONS_PER_PART) {
        let done = parts.len() * FUNCTIONS_PER_PART;
        let part = program.rows("data_flow", json!({"skip": done, "count": FUNCTIONS_PER_PART}));
        parts.push(part.await.map_err(|error| match error.kind {
            ErrorKind::Timeout if done > 0 => {
                let message = format!("time ran out after {done} functions; call again to go on");
                CallError::new(ErrorKind::Timeout, message)
            }
            _ => error,
        })?);
    }
    Ok(parts)
}

fn warning_of_gaps(summaries: &[&Summary]) -> Option<Warning> {
    let failed = Vec::from_iter(summaries.iter().filter(|summary| summary.body.is_none()));
    let (count, first) = (failed.len(), quoted(&failed.first()?.name));
    let message = format!(
        "{count} of the functions, such as {first}, do not decompile, and were not searched"
    );
    Some(Warning::new("decompile_failed", message))
}
