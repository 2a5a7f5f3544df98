//! Keeping a program's history as it is changed.

use std::io;
use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;

use super::context::Context;
use super::history::{Base, Ledger, Record, Snapshot, Step, undo_of};
use super::label;
use super::program::Program;
use super::store::{IfAbsent, Session};
use super::undo::Undo;
use crate::engine::{CRASHED, blocking};

/// Undoing one edit makes at most about this many others again.
const MOST_STEPS_BETWEEN_SNAPSHOTS: usize = 1000;

/// The detail of an error that says that nothing was changed, for want of a snapshot.
pub const NO_SNAPSHOT: &str = "no_snapshot";

/// A change under way, by the program's only writer.
pub struct Recording {
    program: Program,
    ledger: Ledger,
    /// The kind of a change to the program as a whole.
    whole: Option<&'static str>,
    last: Option<Record>,
    snapshot: Option<Snapshot>,
    /// Whether the ledger has this call as its intent, and so holds the snapshot.
    is_intended: bool,
    pub record: Record,
}

impl Context {
    pub(super) fn ledger(&self, id: &str) -> Ledger {
        Ledger::new(self.project.resident.folder.history(id))
    }

    /// Records a change that a crash or a failure left without its record, if it was made after
    /// all. The caller has the program's turn to write.
    pub(super) async fn settle(&self, name: &str, id: &str) -> Result<(), CallError> {
        let ledger = self.ledger(id);
        if ledger.intent().map_err(unreadable)?.is_none() {
            return Ok(());
        }
        // For the project's lock: the intent may have been another guard's, still at work.
        let session = match self.session(IfAbsent::Fail).await {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            session => Some(session?),
        };
        let Some(intent) = ledger.intent().map_err(unreadable)? else { return Ok(()) };
        // Another program may have had the name since this one was deleted.
        let is_there =
            |session: &Arc<Session>| session.identity(name).is_some_and(|it| it.id == id);
        let after = match session.filter(is_there) {
            Some(session) => {
                Program::at(self, session, name, id.to_owned()).reader.revision().await?
            }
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

fn keep_label(program: &Program) -> Result<(), CallError> {
    let Some(entry) = program.session.entry(&program.name) else { return Ok(()) };
    let (folder, identity) = (&program.cx.project.resident.folder, entry.identity());
    label::keep(folder, &program.name, &identity, entry.hashes.source_md5).map_err(unwritable)
}

pub fn unreadable(error: io::Error) -> CallError {
    CallError::failed("read the program's history", error)
}

fn no_way_back(program: &Program, mut error: CallError) -> CallError {
    error.message = format!(
        "nothing was changed, as no snapshot of {} could be kept (it needs room in `TMPDIR` and in \
         the project's folder): {}",
        quoted(&program.name),
        error.message
    );
    error.with(NO_SNAPSHOT, true)
}

fn unwritable(error: io::Error) -> CallError {
    CallError::failed("write the history", error)
}

impl Recording {
    /// Before edits, of which the hardest needs `undo`.
    pub async fn of_edits(program: &Program, undo: Undo) -> Result<Self, CallError> {
        Self::begin(program, undo, None).await
    }

    /// Before a change to the program as a whole, such as an `import` or a `script`.
    pub async fn of_whole(program: &Program, kind: &'static str) -> Result<Self, CallError> {
        let Program { session, name, reader, .. } = program;
        if session.has(name) {
            let saved = session.journal.conclude(&*reader.jvm().await?, name).await;
            saved.map_err(|error| no_way_back(program, error))?;
        }
        Self::begin(program, undo_of(kind), Some(kind)).await
    }

    /// Takes a snapshot first, if a change that needs this much to be undone calls for one. It
    /// fails if there is then no way back.
    async fn begin(
        program: &Program,
        undo: Undo,
        whole: Option<&'static str>,
    ) -> Result<Self, CallError> {
        let Context { permit, .. } = &program.cx;
        program.cx.settle(&program.name, &program.id).await?;
        keep_label(program)?;
        let ledger = program.cx.ledger(&program.id);
        let mut recording = Self {
            whole,
            last: ledger.last().map_err(unreadable)?,
            record: Record::new(permit.call(), permit.caller(), permit.tool()),
            program: program.clone(),
            snapshot: None,
            is_intended: false,
            ledger,
        };
        if undo > Undo::Exact && program.session.has(&program.name) {
            recording.record.before = program.reader.revision().await?;
            let is_covered = undo < Undo::Opaque
                && recording.base().is_some_and(|base| {
                    base.steps < MOST_STEPS_BETWEEN_SNAPSHOTS
                        && recording.ledger.snapshot(&base.call).is_some()
                });
            if !is_covered && let Err(error) = recording.take_snapshot().await {
                if undo == Undo::Inverse
                    && error.kind == ErrorKind::GhidraError
                    && !error.details.contains_key(CRASHED)
                {
                    let message = format!("undoing this may leave an unused type behind: {error}");
                    program.cx.warn(NO_SNAPSHOT, message);
                } else {
                    return Err(no_way_back(program, error));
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

    async fn take_snapshot(&mut self) -> Result<(), CallError> {
        let packed = self.program.written_by("pack").await?;
        let step = self
            .whole
            .map(|kind| Step::whole(kind, "was interrupted, and changed the program".into()));
        let (ledger, record) = (self.ledger.clone(), self.record.clone());
        let keep = move || {
            let snapshot = ledger.add_snapshot(&record.call, packed).map_err(unwritable)?;
            let Some(step) = step else { return Ok(Some(snapshot)) };
            let intent = Record { steps: vec![step], ..record };
            ledger.intend(&intent, snapshot).map(|()| None).map_err(unwritable)
        };
        self.snapshot = blocking(keep).await?;
        self.is_intended = self.snapshot.is_none();
        Ok(())
    }

    /// Passes on the result of the change. After a failure, the intent is given up.
    pub async fn attempt<T>(&self, result: Result<T, CallError>) -> Result<T, CallError> {
        if result.is_err() {
            self.give_up().await;
        }
        result
    }

    /// Ends the intent while the project is still ours, or another tool's next change would be taken
    /// for this call's. If Ghidra has died, that is left to [`Context::settle`].
    pub async fn give_up(&self) {
        if self.is_intended
            && let Ok(Some(intent)) = self.ledger.intent()
            && let Ok(after) = self.program.final_revision().await
        {
            let (ledger, was_made) = (self.ledger.clone(), after != intent.before);
            let record = Record { after, ..intent };
            // If this fails too, the intent stays.
            let _ = blocking(move || ledger.conclude(&record, was_made).map_err(unwritable)).await;
        }
    }

    /// The change is made by now, so a history that cannot be written is only a warning. Says
    /// whether it was written.
    pub async fn finish(
        mut self,
        steps: Vec<Step>,
        before: Option<String>,
        after: Option<String>,
    ) -> bool {
        self.record.before = before;
        let can_be_replayed = steps.iter().all(|step| step.undo() < Undo::Opaque);
        let base = self
            .base()
            .filter(|_| can_be_replayed)
            .map(|base| Base { steps: base.steps + steps.len(), ..base });
        let Self { program, ledger, snapshot, is_intended, record, whole, .. } = self;
        snapshot.into_iter().for_each(Snapshot::keep);
        let record = Record { steps, after, base, ..record };
        let append = move || match is_intended {
            true => ledger.conclude(&record, true).map_err(unwritable),
            false => ledger.append(&record).map_err(unwritable),
        };
        let appended = blocking(append).await;
        let is_recorded = appended.is_ok();
        // Edits leave the label as it was when they began.
        if let Err(error) = appended.and(whole.map_or(Ok(()), |_| keep_label(&program))) {
            let name = quoted(&program.name);
            program.cx.warn(
                "not_in_history",
                format!("{name} has changed, but that cannot be undone: {error}"),
            );
        }
        is_recorded
    }

    /// For a change to the program as a whole.
    pub async fn finish_whole(self, detail: String) -> Result<(), CallError> {
        let (before, after) = (self.record.before.clone(), self.program.final_revision().await?);
        let step = Step::whole(self.whole.unwrap_or_default(), detail);
        self.finish(vec![step], before, after).await;
        Ok(())
    }
}
