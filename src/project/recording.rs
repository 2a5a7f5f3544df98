//! Keeping a program's history as it is changed.

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::context::Context;
use super::history::{Base, Intent, Ledger, Record, Snapshot, Step, Written, undo_of};
use super::program::Program;
use super::settling::settle;
use super::store::saved_all_the_same;
use super::undo::Undo;
use super::writer::Writer;
use super::{label, ops};
use crate::engine::{CRASHED, blocking};

/// Undoing one edit makes at most about this many others again.
const MOST_STEPS_BETWEEN_SNAPSHOTS: usize = 1000;

/// The detail of an error that says that nothing was changed, for want of a snapshot.
pub const NO_SNAPSHOT: &str = "no_snapshot";

/// A change under way, by the program's only writer. Nothing is saved before the history has it as
/// its intent, so that no crash can leave a change without a record.
pub struct Recording {
    program: Program,
    ledger: Ledger,
    /// The kind of a change to the program as a whole.
    whole: Option<&'static str>,
    last: Option<Record>,
    has_snapshot: bool,
    /// Until an intent takes it over.
    snapshot: Option<Snapshot>,
    is_intended: bool,
    pub record: Record,
}

impl Context {
    pub(super) fn ledger(&self, id: &str) -> Ledger {
        Ledger::new(self.project.resident.folder.history(id))
    }
}

fn keep_label(program: &Program) -> Result<(), CallError> {
    let Some(entry) = program.session.entry(&program.name) else { return Ok(()) };
    let (folder, identity) = (&program.cx.project.resident.folder, entry.identity());
    label::keep(folder, &program.name, &identity, entry.hashes.source_md5)
}

fn no_way_back(program: &Program, mut error: CallError) -> CallError {
    error.message = format!(
        "nothing was changed, as no snapshot of {} could be kept: {}",
        quoted(&program.name),
        error.message
    );
    error.with(NO_SNAPSHOT, true)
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
        let mut recording = Self::begin(program, undo_of(kind), Some(kind)).await?;
        let step = Step::whole(kind, "was interrupted, and changed the program".into());
        recording.record.steps = vec![step];
        // A restore notes its intent once it knows what it takes back.
        if recording.has_snapshot && kind != "restore" {
            recording.intend().await.map_err(|error| no_way_back(program, error))?;
        }
        Ok(recording)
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
            last: ledger.last()?,
            record: Record::new(permit.call(), permit.caller(), permit.tool()),
            program: program.clone(),
            has_snapshot: false,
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

    /// The snapshot from which nothing but edits has led to this call.
    fn base(&self) -> Option<Base> {
        let own = self.has_snapshot.then(|| Base { call: self.record.call.clone(), steps: 0 });
        own.or_else(|| {
            self.last.as_ref().filter(|last| last.after == self.record.before)?.base.clone()
        })
    }

    async fn take_snapshot(&mut self) -> Result<(), CallError> {
        let packed = self.program.written_by("pack").await?;
        let (ledger, call) = (self.ledger.clone(), self.record.call.clone());
        self.snapshot = Some(blocking(move || ledger.add_snapshot(&call, packed)).await?);
        self.has_snapshot = true;
        Ok(())
    }

    /// Notes the record as it is by now.
    pub async fn intend(&mut self) -> Result<(), CallError> {
        // The other changes to a whole program put a new file in its place.
        let leaves_receipt = matches!(self.whole, None | Some("reanalyze"));
        let intent = Intent { record: self.record.clone(), leaves_receipt };
        let (ledger, snapshot) = (self.ledger.clone(), self.snapshot.take());
        blocking(move || ledger.intend(&intent, snapshot)).await?;
        self.is_intended = true;
        Ok(())
    }

    /// Runs an op that changes the program. `describe` fills in the record from its result.
    pub async fn run<T: DeserializeOwned>(
        &mut self,
        writer: &Writer,
        op: &str,
        args: Value,
        describe: impl Fn(&T, &mut Record),
    ) -> Result<Written<T>, CallError> {
        let args = ops::joined([args, json!({"call": self.record.call})]);
        let describe = &describe;
        let answer = async {
            let (jvm, recording) = (writer.ready_to_change().await?, &mut *self);
            let request = writer.reader.request(op, args);
            jvm.ask_with_leave(request, move |intent: Written<T>| async move {
                recording.take_in(&intent, describe);
                recording.intend().await
            })
            .await
        };
        let answer = answer.await;
        let written = writer.cx.accept(self.attempt(answer).await?);
        self.take_in(&written, describe);
        Ok(written)
    }

    fn take_in<T>(&mut self, written: &Written<T>, describe: impl Fn(&T, &mut Record)) {
        describe(&written.result, &mut self.record);
        self.record.before.clone_from(&written.before);
        self.record.after.clone_from(&written.after);
        if self.whole.is_none() {
            let steps = self.record.steps.len();
            self.record.base = self.base().map(|base| Base { steps: base.steps + steps, ..base });
        }
    }

    /// Passes on the result of the change. After a failure, the intent is given up.
    pub async fn attempt<T>(&self, result: Result<T, CallError>) -> Result<T, CallError> {
        if result.is_err() {
            self.give_up().await;
        }
        result
    }

    /// Ends the intent while the project is still ours. If that fails, as when Ghidra has died, it
    /// is left to [`Context::settle`].
    pub async fn give_up(&self) {
        if self.is_intended {
            let _ = settle(self.ledger.clone(), Some(&self.program)).await;
        }
    }

    /// For edits that are in the journal. They are on no disk unless this succeeds.
    pub async fn finish_journaled(mut self) -> Result<(), CallError> {
        self.record.journaled = true;
        self.write().await
    }

    /// For a change that is saved by now, so a history that cannot be written is only a warning.
    pub async fn finish(self) {
        let (program, whole) = (self.program.clone(), self.whole);
        let written = self.write().await;
        // Edits leave the label as it was when they began.
        if let Err(error) = written.and(whole.map_or(Ok(()), |_| keep_label(&program))) {
            let name = quoted(&program.name);
            let message = format!("{name} has changed, but its history lags behind: {error}");
            program.cx.warn("not_in_history", message);
        }
    }

    /// For a change to the program as a whole.
    pub async fn finish_whole(mut self, detail: String) -> Result<(), CallError> {
        self.record.after = self.program.final_revision().await.map_err(saved_all_the_same)?;
        self.record.steps = vec![Step::whole(self.whole.unwrap_or_default(), detail)];
        self.finish().await;
        Ok(())
    }

    async fn write(self) -> Result<(), CallError> {
        let Self { ledger, snapshot, is_intended, record, .. } = self;
        blocking(move || match is_intended {
            true => ledger.conclude(&record, true),
            false => ledger.append(&record).map(|()| snapshot.into_iter().for_each(Snapshot::keep)),
        })
        .await
    }
}
