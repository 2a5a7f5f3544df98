//! Changing a program, one upstream call after another.

use guard::error::CallError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::context::{Context, row};
use super::named;
use super::source::{Edit, Source};
use crate::project::EditResult;
use crate::tools::editing::edits::EditBatchResult;

pub async fn apply_edits(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        edits: Vec<Value>,
    }

    let (Args { edits }, program) = (cx.args()?, named::program(cx).await?);
    let mut results = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let kind = edit.get("kind").and_then(Value::as_str).unwrap_or_default();
        results.push(result(index, kind, row(apply(&*program, edit).await)?));
    }
    let applied = results.iter().filter(|row| row.ok).count();
    let (program, failed) = (program.name().to_owned(), results.len() - applied);
    Ok(json!(EditBatchResult { program, applied, failed, results, code: None }))
}

/// A tool whose arguments are the fields of one edit of this `kind`.
pub async fn apply_one(cx: &Context<'_>, kind: &str) -> Result<Value, CallError> {
    let mut edit = cx.permit.args().clone();
    edit.remove("program");
    edit.remove("return_code");
    edit.insert("kind".to_owned(), kind.into());
    let detail = apply(&*named::program(cx).await?, &edit.into()).await?;
    Ok(json!(result(0, kind, Ok(detail))))
}

async fn apply(program: &dyn Source, edit: &Value) -> Result<String, CallError> {
    let edit = Edit::deserialize(edit).map_err(|error| CallError::failed("read an edit", error))?;
    program.edit(&edit).await
}

fn result(index: usize, kind: &str, outcome: Result<String, CallError>) -> EditResult {
    let (detail, error) = (outcome.as_ref().ok().cloned(), outcome.err());
    EditResult {
        index,
        kind: kind.to_owned(),
        ok: error.is_none(),
        detail,
        function: None,
        error_kind: error.as_ref().map(|error| error.kind),
        error: error.map(|error| error.message),
    }
}
