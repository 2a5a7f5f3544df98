//! Changing a program. Ghidra has saved an edit before it answers.

use serde::Deserialize;
use serde_json::{Value, json};

use super::args::OnProgram;
use super::context::Context;
use super::corpus;
use super::program::row_result;
use super::recording::{Recording, Written};
use crate::catalog::models::{EditBatchResult, EditResult};
use crate::error::{CallError, ErrorKind};
use crate::history::{Step, Undo};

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
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct How {
        atomic: bool,
        dry_run: bool,
    }
    #[derive(Deserialize)]
    struct Outcome {
        rows: Vec<EditResult>,
        /// The edits that were saved.
        steps: Vec<Step>,
    }
    let (How { atomic, dry_run }, writer) = (cx.args()?, cx.writer(program).await?);
    let kinds = edits.iter().filter(|_| !dry_run).filter_map(|edit| edit.get("kind")?.as_str());
    let recording =
        Recording::begin(&writer, kinds.map(Undo::of).max().unwrap_or(Undo::Exact)).await?;
    let args = json!({"edits": edits, "may_delete": cx.permit.may_delete(), "atomic": atomic, "dry_run": dry_run});
    let Written { result: Outcome { mut rows, steps }, before, after } =
        writer.ask("edit", args).await?;

    if steps.is_empty() {
        writer.leave_unchanged();
    } else {
        let mentions: Option<Vec<_>> = steps.iter().map(|step| step.mentions.clone()).collect();
        recording.finish(steps, before.clone(), after.clone()).await;
        corpus::outlast(writer, mentions.map(|words| words.concat()), [before, after]);
    }
    if let Some(first) = rows.iter().position(|row| atomic && !row.ok) {
        for row in rows.iter_mut().filter(|row| row.ok) {
            let error = Some(format!("not made, as edit {first} failed and `atomic` is set"));
            (row.ok, row.detail, row.error, row.error_kind) =
                (false, None, error, Some(ErrorKind::Cancelled));
        }
    }
    if dry_run {
        cx.warn("dry_run", "nothing was changed; the rows say what would happen");
    }
    Ok(rows)
}
