//! Keeping a program's history as it is changed.

use std::io;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::context::Context;
use super::packing::Parcel;
use super::program::Program;
use crate::engine::{CRASHED, Request, blocking};
use crate::error::{CallError, ErrorKind};
use crate::history::{Base, Ledger, Record, Snapshot, Step, Undo};
use crate::text::quoted;

/// Undoing one edit makes at most about this many others again.
const MOST_STEPS_BETWEEN_SNAPSHOTS: usize = 1000;

/// What an op that saves a program answers.
#[derive(Deserialize)]
pub struct Written<T> {
    pub result: T,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// A change under way, by the program's only writer.
pub struct Recording {
    program: Program,
    ledger: Ledger,
    last: Option<Record>,
    snapshot: Option<Snapshot>,
    pub record: Record,
}

impl Context {
    pub fn ledger(&self, program: &str) -> Ledger {
        Ledger::new(self.project.resident.folder.place_for(program, "history"))
    }
}

pub fn unreadable(error: io::Error) -> CallError {
    CallError::failed("read the program's history", error)
}

impl Recording {
    /// Takes a snapshot first, if a change that needs this much to be undone calls for one.
    pub async fn begin(program: &Program, undo: Undo) -> Result<Self, CallError> {
        let Context { permit, .. } = &program.cx;
        let ledger = program.cx.ledger(&program.name);
        let mut recording = Self {
            last: ledger.last().map_err(unreadable)?,
            record: Record::new(permit.call(), permit.caller(), permit.tool()),
            program: program.clone(),
            snapshot: None,
            ledger,
        };
        if undo > Undo::Exact && program.session.has(&program.name) {
            recording.record.before = program.revision().await?;
            let is_covered = undo < Undo::Opaque
                && recording.base().is_some_and(|base| {
                    base.steps < MOST_STEPS_BETWEEN_SNAPSHOTS
                        && recording.ledger.snapshot(&base.call).is_some()
                });
            if !is_covered {
                recording.take_snapshot().await?;
            }
        }
        Ok(recording)
    }

    fn base(&self) -> Option<Base> {
        let own = self.snapshot.as_ref().map(|_| Base { call: self.record.call.clone(), steps: 0 });
        own.or_else(|| {
            self.last.as_ref().filter(|last| last.after == self.record.before)?.base.clone()
        })
    }

    async fn take_snapshot(&mut self) -> Result<(), CallError> {
        let packed = match self.program.written_by("pack").await {
            // Or a program that Ghidra cannot open could be neither deleted nor replaced.
            Err(error)
                if error.kind == ErrorKind::GhidraError && !error.details.contains_key(CRASHED) =>
            {
                self.program.cx.warn("no_snapshot", format!("this call cannot be undone: {error}"));
                return Ok(());
            }
            packed => packed?,
        };
        let (ledger, call) = (self.ledger.clone(), self.record.call.clone());
        let keep = move || {
            ledger
                .add_snapshot(&call, packed)
                .map_err(|error| CallError::failed("keep a snapshot", error))
        };
        self.snapshot = Some(blocking(keep).await?);
        Ok(())
    }

    /// The change is saved by now, so a history that cannot be written is only a warning.
    pub async fn finish(mut self, steps: Vec<Step>, before: Option<String>, after: Option<String>) {
        self.record.before = before;
        let can_be_replayed = steps.iter().all(|step| step.undo() < Undo::Opaque);
        let base = self
            .base()
            .filter(|_| can_be_replayed)
            .map(|base| Base { steps: base.steps + steps.len(), ..base });
        let Self { program, ledger, snapshot, record, .. } = self;
        snapshot.into_iter().for_each(Snapshot::keep);
        let record = Record { steps, after, base, ..record };
        let append = move || {
            ledger.append(&record).map_err(|error| CallError::failed("write the history", error))
        };
        if let Err(error) = blocking(append).await {
            let name = quoted(&program.name);
            program.cx.warn(
                "not_in_history",
                format!("{name} has changed, but that cannot be undone: {error}"),
            );
        }
    }

    /// For a change to the program as a whole.
    pub async fn finish_whole(self, kind: &str, detail: String) -> Result<(), CallError> {
        let (before, after) = (self.record.before.clone(), self.program.final_revision().await?);
        self.finish(vec![Step::whole(kind, detail)], before, after).await;
        Ok(())
    }
}

impl Program {
    /// Changes with every save. None while the project has no such program.
    pub async fn revision(&self) -> Result<Option<String>, CallError> {
        self.ask("revision", json!({})).await
    }

    /// The same, for a change that has been made, which neither deadline nor cancel may hide.
    async fn final_revision(&self) -> Result<Option<String>, CallError> {
        let request = Request::housekeeping("revision", json!({"program": self.name}));
        Ok(self.session.jvm.ask(request).await?.value)
    }

    /// Puts a packed program in this one's place. It is not cancelled, which would lose its work.
    pub async fn unpack(&self, packed: std::fs::File, replace: bool) -> Result<(), CallError> {
        let parcel = Parcel::holding(packed, &self.session.jvm.scratch).await?;
        let args = json!({"program": self.name, "path": parcel.path(), "replace": replace});
        let unpacked =
            self.session.jvm.ask::<IgnoredAny>(Request::housekeeping("unpack", args)).await;
        let listed = self.session.list_again().await;
        unpacked.and(listed).map(drop)
    }
}
