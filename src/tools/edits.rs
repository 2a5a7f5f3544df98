//! Changing a program. Ghidra has saved an edit before it answers.

use serde::Deserialize;
use serde_json::{Value, json};

use super::args::OnProgram;
use super::context::Context;
use super::program::row_result;
use crate::catalog::models::{EditBatchResult, EditResult};
use crate::error::CallError;

pub async fn apply_edits(cx: &Context) -> Result<EditBatchResult, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        edits: Vec<Value>,
    }

    let Args { program, edits } = cx.args()?;
    let results = apply(cx, &program, edits).await?;
    let applied = results.iter().filter(|row| row.ok).count();
    Ok(EditBatchResult { program, applied, failed: results.len() - applied, results })
}

/// A tool whose arguments are the fields of one edit of this `kind`.
pub async fn apply_one(cx: &Context, kind: &str) -> Result<EditResult, CallError> {
    let OnProgram { program } = cx.args()?;
    let mut edit = cx.permit.args().clone();
    edit.remove("program");
    edit.insert("kind".to_owned(), kind.into());
    let row = apply(cx, &program, vec![edit.into()]).await?.pop();
    let row = row.ok_or_else(|| CallError::failed("read Ghidra's answer", "it has no row"))?;
    row_result(row.error.clone(), row.error_kind).map(|()| row)
}

async fn apply(
    cx: &Context,
    program: &str,
    edits: Vec<Value>,
) -> Result<Vec<EditResult>, CallError> {
    let writer = cx.writer(program).await?;
    let args = json!({"edits": edits, "may_delete": cx.permit.may_delete()});
    let results: Vec<EditResult> = writer.ask("edit", args).await?;
    if !results.iter().any(|row| row.ok) {
        writer.leave_unchanged();
    }
    Ok(results)
}
