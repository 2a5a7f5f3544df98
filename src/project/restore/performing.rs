//! Having Ghidra carry out a plan, and recording that.

use std::collections::BTreeMap;
use std::fs::File;

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde::Deserialize;
use serde_json::{Value, json};

use super::restorer::Restorer;
use crate::project::history::{At, Base, Plan, Record, Written};
use crate::project::mending::Reach;
use crate::project::ops;
use crate::project::parcel::Parcel;
use crate::project::recording::Recording;
use crate::project::store::Entry;
use crate::project::undo::Undo;

/// The engine's answer: for each step to undo, why it could not be.
#[derive(Deserialize)]
pub(super) struct Report {
    undone: Vec<Option<String>>,
    pub(super) reaches: Vec<Option<Reach>>,
    failed_step: Option<usize>,
    failure: Option<String>,
}

impl Report {
    pub(super) fn conflicts(&self, plan: &Plan) -> BTreeMap<At, String> {
        let outcomes = plan.undo.iter().zip(&self.undone);
        outcomes.filter_map(|(at, why)| Some((*at, why.clone()?))).collect()
    }
}

impl Restorer {
    /// The step that could not be made again, and why.
    pub(super) fn failed_step(&self, plan: &Plan, report: &Report) -> Option<(String, String)> {
        let at = plan.redo.get(report.failed_step?)?;
        Some((self.history.name(*at), report.failure.clone().unwrap_or_default()))
    }

    /// Only a plan that starts from a snapshot takes one, as the others lose nothing.
    pub(super) async fn perform(
        &self,
        plan: &Plan,
        dry_run: bool,
        describe: impl Fn(&Report, &mut Record),
    ) -> Result<Written<Report>, CallError> {
        let from = plan.from.and_then(|nth| self.history.records.get(nth));
        let snapshot = match from {
            Some(record) => {
                let (packed, jvm) = (self.snapshot(record)?, self.writer.reader.jvm().await?);
                Some(Parcel::holding(packed, &jvm.scratch).await?)
            }
            None => None,
        };
        let op = if from.is_some() { "unpack" } else { "restore" };
        let args = self.arguments(plan, snapshot.as_ref(), dry_run);
        let unreadable = |error| self.naming(from, error);
        if dry_run {
            return self.writer.change(op, args).await.map_err(unreadable);
        }
        let mut recording = match from {
            Some(_) => Recording::of_whole(&self.writer, "restore").await?,
            None => Recording::of_edits(&self.writer, Undo::Exact).await?,
        };
        recording.record.base =
            from.map(|it| Base { call: it.call.clone(), steps: plan.redo.len() });
        let written = recording.run(&self.writer, op, args, describe).await.map_err(unreadable)?;
        if written.before == written.after {
            recording.give_up().await;
            return Ok(written);
        }
        self.writer.session.journal.note_saved(&self.writer.name);
        recording.attempt(self.writer.session.list_after_a_save().await).await?;
        if recording.record.reverts.is_none() {
            self.drop_superseded_snapshots(from);
        }
        recording.finish().await;
        Ok(written)
    }

    fn arguments(&self, plan: &Plan, snapshot: Option<&Parcel>, dry_run: bool) -> Value {
        let undone = self.history.undone_before(usize::MAX);
        let to_undo = |at: &At| {
            let step = json!(self.history.get(*at)?.1);
            Some(ops::joined([step, json!({"is_required": undone.contains_key(at)})]))
        };
        // An edit that is made again may have come from another program since the snapshot.
        let entry = self.writer.session.entry(&self.writer.name);
        let entry = entry.filter(|_| snapshot.is_some() && !plan.redo.is_empty());
        json!({
            "further_origins": entry.map(|entry| entry.origins().further_as_text()),
            "undo": Vec::from_iter(plan.undo.iter().filter_map(to_undo)),
            "redo": Vec::from_iter(plan.redo.iter().filter_map(|at| Some(self.history.get(*at)?.1))),
            "path": snapshot.map(Parcel::path),
            "stamp": Entry::stamp(&self.writer.id, &self.writer.name),
            "replace": true,
            "dry_run": dry_run,
        })
    }

    /// Or else a run of undos would push out the snapshots that earlier calls need. `start` is the
    /// record from whose snapshot the program has just been made.
    fn drop_superseded_snapshots(&self, start: Option<&Record>) {
        let has_snapshot = |record: &Record| self.ledger.snapshot(&record.call).is_some();
        for record in self.history.superseded(has_snapshot) {
            if start.is_none_or(|start| start.call != record.call) {
                self.ledger.drop_snapshot(&record.call);
            }
        }
    }

    /// Ghidra knows only its own copy of the snapshot of `record`.
    pub(super) fn naming(&self, record: Option<&Record>, mut error: CallError) -> CallError {
        if let Some(path) = record.and_then(|record| self.ledger.snapshot(&record.call))
            && error.kind == ErrorKind::GhidraError
        {
            let path = quoted(path.to_string_lossy());
            error.message = format!("restoring from the snapshot {path} failed: {error}");
        }
        error
    }

    pub(super) fn snapshot(&self, record: &Record) -> Result<File, CallError> {
        let path = self
            .ledger
            .snapshot(&record.call)
            .ok_or_else(|| CallError::not_found("no snapshot from before that call is kept"))?;
        File::open(&path).map_err(|error| CallError::failed_on("read", &path, error))
    }
}
