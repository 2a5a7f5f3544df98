//! Keeping a program's history as it is changed.

use std::io;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::context::Context;
use super::packing::Parcel;
use super::program::Program;
use crate::engine::{CRASHED, IfAbsent, Request, blocking};
use crate::error::{CallError, ErrorKind};
use crate::history::{Base, Ledger, Record, Snapshot, Step, Undo};
use crate::text::quoted;

/// Undoing one edit makes at most about this many others again.
const MOST_STEPS_BETWEEN_SNAPSHOTS: usize = 1000;

/// The detail of an error that says that nothing was changed, for want of a snapshot.
pub const NO_SNAPSHOT: &str = "no_snapshot";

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
    /// Whether the ledger has this call as its intent, and so holds the snapshot.
    is_intended: bool,
    pub record: Record,
}

impl Context {
    pub fn ledger(&self, program: &str) -> Ledger {
        Ledger::new(self.project.resident.folder.place_for(program, "history"))
    }

    /// Records a change that a crash or a failure left without its record, if it was made after
    /// all. The caller has the program's turn to write.
    pub async fn settle(&self, name: &str) -> Result<(), CallError> {
        let ledger = self.ledger(name);
        if ledger.intent().map_err(unreadable)?.is_none() {
            return Ok(());
        }
        // For the project's lock: the intent may have been another guard's, still at work.
        let session = match self.session(IfAbsent::Fail).await {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            session => Some(session?),
        };
        let Some(intent) = ledger.intent().map_err(unreadable)? else { return Ok(()) };
        let after = match session {
            Some(_) => Program::place(self, name).await?.revision().await?,
            None => None,
        };
        // A save by another tool changes only the end of a revision, and replaces nothing.
        let replaces = intent.steps.iter().any(|step| step.undo() == Undo::Replaced);
        let [old, new] = [&intent.before, &after].map(|revision| {
            let revision = revision.as_deref()?;
            Some(revision.rsplit_once('-').filter(|_| replaces).map_or(revision, |(file, _)| file))
        });
        let (was_made, record) = (old != new, Record { after, ..intent });
        blocking(move || ledger.conclude(&record, was_made).map_err(unwritable)).await
    }
}

pub fn unreadable(error: io::Error) -> CallError {
    CallError::failed("read the program's history", error)
}

fn unwritable(error: io::Error) -> CallError {
    CallError::failed("write the history", error)
}

impl Recording {
    /// Takes a snapshot first, if a change that needs this much to be undone calls for one. It
    /// fails if there is then no way back.
    pub async fn begin(program: &Program, undo: Undo) -> Result<Self, CallError> {
        let Context { permit, .. } = &program.cx;
        program.cx.settle(&program.name).await?;
        let ledger = program.cx.ledger(&program.name);
        let mut recording = Self {
            last: ledger.last().map_err(unreadable)?,
            record: Record::new(permit.call(), permit.caller(), permit.tool()),
            program: program.clone(),
            snapshot: None,
            is_intended: false,
            ledger,
        };
        if undo > Undo::Exact && program.session.has(&program.name) {
            recording.record.before = program.revision().await?;
            let is_covered = undo < Undo::Opaque
                && recording.base().is_some_and(|base| {
                    base.steps < MOST_STEPS_BETWEEN_SNAPSHOTS
                        && recording.ledger.snapshot(&base.call).is_some()
                });
            if !is_covered && let Err(mut error) = recording.take_snapshot(undo).await {
                if undo == Undo::Inverse
                    && error.kind == ErrorKind::GhidraError
                    && !error.details.contains_key(CRASHED)
                {
                    let message = format!("undoing this may leave an unused type behind: {error}");
                    program.cx.warn(NO_SNAPSHOT, message);
                } else {
                    let name = quoted(&program.name);
                    error.message = format!(
                        "nothing was changed, as no snapshot of {name} could be kept (it needs \
                         room in `TMPDIR` and in the project's folder): {}",
                        error.message
                    );
                    return Err(error.with(NO_SNAPSHOT, true));
                }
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

    async fn take_snapshot(&mut self, undo: Undo) -> Result<(), CallError> {
        let packed = self.program.written_by("pack").await?;
        let kind = match (undo, self.record.tool.as_str()) {
            (_, "delete_program") => "delete",
            (_, "reanalyze") => "reanalyze",
            (_, "undo" | "restore") => "restore",
            (Undo::Replaced, _) => "import",
            _ => "script",
        };
        let step = Step::whole(kind, "was interrupted, and changed the program".into());
        let (ledger, intent) =
            (self.ledger.clone(), Record { steps: vec![step], ..self.record.clone() });
        let keep = move || {
            let snapshot = ledger.add_snapshot(&intent.call, packed).map_err(unwritable)?;
            match undo < Undo::Opaque {
                true => Ok(Some(snapshot)),
                false => ledger.intend(&intent, snapshot).map(|()| None).map_err(unwritable),
            }
        };
        self.snapshot = blocking(keep).await?;
        self.is_intended = self.snapshot.is_none();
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
        let Self { program, ledger, snapshot, is_intended, record, .. } = self;
        snapshot.into_iter().for_each(Snapshot::keep);
        let record = Record { steps, after, base, ..record };
        let append = move || match is_intended {
            true => ledger.conclude(&record, true).map_err(unwritable),
            false => ledger.append(&record).map_err(unwritable),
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
