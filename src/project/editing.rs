//! Making edits. An edit is on disk before it is acknowledged: in the journal, or saved by Ghidra.

use std::collections::BTreeSet;

use guard::error::{CallError, ErrorKind};
use guard::resolve::Replaceable;
use guard::{Edit, ProgramArg};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::edits;
use super::history::{Record, Step, Written, own_types};
use super::mending::{Reach, mend};
use super::recording::Recording;
use super::store::Origins;
use super::undo::Undo;
use super::writer::Writer;

/// About what a step's record holds beside its edit.
const BYTES_PER_STEP: usize = 1000;

#[derive(Deserialize)]
struct Outcome {
    rows: Vec<EditResult>,
    /// The edits that were kept.
    steps: Vec<Step>,
    /// For each of them. None for one that can have altered anything.
    reaches: Vec<Option<Reach>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EditResult {
    pub index: usize,
    pub kind: String,
    pub ok: bool,
    pub detail: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
    /// The entry of the function that it was made in.
    #[serde(default, skip_serializing)]
    pub function: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Manner {
    /// If one edit fails, make none.
    pub atomic: bool,
    /// Say what would happen, and change nothing.
    pub dry_run: bool,
}

impl Context {
    /// Returns a row for each edit. These have to be the call's own, in its order.
    pub async fn edit(
        &self,
        program: &ProgramArg<Edit>,
        edits: &[edits::Edit],
        manner: Manner,
    ) -> Result<Vec<EditResult>, CallError> {
        self.edit_as(Writer::of(self, &self.grant(program)?).await?, edits, manner, None).await
    }

    /// With `origins`, the program gets those in the same save.
    pub(super) async fn edit_as(
        &self,
        writer: Writer,
        edits: &[edits::Edit],
        Manner { atomic, dry_run }: Manner,
        origins: Option<Origins>,
    ) -> Result<Vec<EditResult>, CallError> {
        let undo = edits.iter().filter(|_| !dry_run).map(edits::Edit::undo).max();
        let may_delete =
            (0..edits.len()).filter(|index| self.permit.may_replace(&Replaceable::ByEdit(*index)));
        let own_types = match edits.iter().any(edits::Edit::asks_to_replace) {
            true => {
                let (ledger, caller) = (self.ledger(&writer.id), self.permit.caller());
                own_types(ledger, caller, writer.reader.revision().await?).await?
            }
            false => BTreeSet::new(),
        };
        let args = json!({
            "edits": edits, "may_delete": Vec::from_iter(may_delete), "own_types": own_types,
            "atomic": atomic, "dry_run": dry_run,
            "further_origins": origins.as_ref().map(Origins::further_as_text),
        });
        let mut rows = match make(&writer, args, undo, edits.len()).await {
            Ok((rows, is_mended)) => {
                if is_mended {
                    writer.leave_unchanged();
                }
                rows
            }
            Err(error) => {
                writer.leave_if_unchanged().await;
                return Err(error);
            }
        };
        if let Some(first) = rows.iter().position(|row| atomic && !row.ok) {
            for row in rows.iter_mut().filter(|row| row.ok) {
                let error = Some(format!("not made, as edit {first} failed and `atomic` is set"));
                (row.ok, row.detail, row.error, row.error_kind) =
                    (false, None, error, Some(ErrorKind::Cancelled));
            }
        }
        if dry_run {
            self.warn("dry_run", "nothing was changed; the rows say what would happen");
        }
        Ok(rows)
    }
}

/// `undo` is what the hardest edit needs, or None if none is to be kept. Also says whether the kept
/// answers are true.
async fn make(
    writer: &Writer,
    mut args: Value,
    undo: Option<Undo>,
    count: usize,
) -> Result<(Vec<EditResult>, bool), CallError> {
    let (jvm, journal) = (writer.reader.jvm().await?, &writer.session.journal);
    let mut recording = Recording::of_edits(writer, undo.unwrap_or(Undo::Exact)).await?;
    let sets_origins = args.get("further_origins").is_some_and(Value::is_string);
    // Only values that are set can be set again with no doubt of the outcome. No step has origins.
    let pass = match undo.filter(|undo| *undo <= Undo::Inverse && !sets_origins) {
        Some(_) => {
            let bytes = args.to_string().len() + count * BYTES_PER_STEP;
            journal.admit(&writer.name, &writer.cx.ledger(&writer.id), bytes).await?
        }
        None => None,
    };
    args.as_object_mut().map(|args| args.insert("is_journaled".into(), pass.is_some().into()));
    let describe = |outcome: &Outcome, record: &mut Record| record.steps.clone_from(&outcome.steps);
    let Written { result: Outcome { rows, steps, reaches }, before, after, is_unsaved } =
        recording.run(writer, "edit", args, describe).await?;
    if steps.is_empty() {
        return Ok((rows, true));
    }
    if sets_origins {
        writer.session.list_after_a_save().await?;
    }
    let mending = mend(writer, [&before, &after], reaches);
    if !is_unsaved {
        journal.note_saved(&writer.name);
        return Ok((rows, tokio::join!(recording.finish(), mending).1));
    }
    let (recorded, is_mended) = tokio::join!(recording.finish_journaled(), mending);
    if let Err(mut error) = recorded {
        // An edit without a record could be neither recovered nor undone.
        writer.session.cache.forget(&writer.name);
        if let Err(cause) = writer.housekeeping::<()>("retract").await {
            jvm.kill(cause).await;
        }
        error.message.insert_str(0, "nothing was changed: ");
        return Err(error);
    }
    Ok((rows, is_mended))
}
