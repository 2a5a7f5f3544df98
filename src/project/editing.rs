//! Making edits. Ghidra has saved an edit before it answers.

use std::collections::BTreeSet;

use guard::error::{CallError, ErrorKind};
use guard::resolve::Replaceable;
use guard::{Edit, ProgramArg};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::Context;
use super::history::{Step, own_types};
use super::recording::{Recording, Written};
use super::undo::Undo;
use super::writer::Writer;
use super::{corpus, edits};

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
        #[derive(Deserialize)]
        struct Outcome {
            rows: Vec<EditResult>,
            /// The edits that were saved.
            steps: Vec<Step>,
        }

        let (Manner { atomic, dry_run }, writer) =
            (manner, Writer::of(self, &self.grant(program)?).await?);
        let undo = edits.iter().filter(|_| !dry_run).map(edits::Edit::undo).max();
        let recording = Recording::of_edits(&writer, undo.unwrap_or(Undo::Exact)).await?;
        let may_delete =
            (0..edits.len()).filter(|index| self.permit.may_replace(&Replaceable::ByEdit(*index)));
        let own_types = match edits.iter().any(edits::Edit::asks_to_replace) {
            true => {
                let (ledger, caller) = (self.ledger(&writer.id), self.permit.caller());
                own_types(ledger, caller, writer.revision().await?).await?
            }
            false => BTreeSet::new(),
        };
        let args = json!({
            "edits": edits, "may_delete": Vec::from_iter(may_delete), "own_types": own_types,
            "atomic": atomic, "dry_run": dry_run,
        });
        let Written { result: Outcome { mut rows, steps }, before, after } =
            writer.change("edit", args).await?;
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
            self.warn("dry_run", "nothing was changed; the rows say what would happen");
        }
        Ok(rows)
    }
}
