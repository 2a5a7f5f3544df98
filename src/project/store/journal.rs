//! Edits that have been acknowledged, and that Ghidra has yet to save.
//!
//! Their records in the program's history are the journal. A file beside those says that the
//! program may lack some of them, and whoever next opens the project then makes them again.

use std::collections::BTreeMap;

use guard::call::Warning;
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use policy::text::{prefix, quoted, visible};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{RwLock, RwLockReadGuard};

use super::{Cache, Entry, ProjectFolder};
use crate::engine::{Jvm, Request, blocking};
use crate::project::history::{Ledger, Written};

/// Bounds the work after a crash, and keeps the journal far from the end of the history that is cut.
const MOST_UNSAVED_BYTES: usize = 1 << 20;

pub struct Journal {
    folder: ProjectFolder,
    programs: Mutex<BTreeMap<String, Journaled>>,
    /// Edits hold this from before they are made until they are recorded.
    is_open: RwLock<bool>,
    /// By program: what could not be made again, until a call has been told.
    losses: Mutex<BTreeMap<String, Warning>>,
}

struct Journaled {
    ledger: Ledger,
    unsaved_bytes: usize,
    /// A save that has failed is tried again only after another edit, or on closing.
    is_due: bool,
}

/// Leave to edit a program, and to record that.
pub struct Pass<'a>(#[expect(dead_code, reason = "it is only held")] RwLockReadGuard<'a, bool>);

impl Journal {
    pub(super) fn new(folder: ProjectFolder) -> Self {
        let (programs, losses) = Default::default();
        Self { folder, programs, is_open: RwLock::new(true), losses }
    }

    /// Whether any of these programs may lack edits.
    pub(super) fn is_owed(folder: &ProjectFolder, programs: &[Entry]) -> bool {
        programs.iter().any(|entry| Ledger::new(folder.history(entry.id())).has_journal())
    }

    /// None if edits of about this size have to be saved at once.
    pub async fn admit(
        &self,
        program: &str,
        ledger: &Ledger,
        bytes: usize,
    ) -> Result<Option<Pass<'_>>, CallError> {
        let is_open = self.is_open.read().await;
        if !*is_open {
            return Err(CallError::new(ErrorKind::GhidraError, "Ghidra has ended; call again"));
        }
        let unsaved = self.programs.lock().get(program).map(|it| it.unsaved_bytes);
        let unsaved_bytes = unsaved.unwrap_or(0) + bytes;
        if unsaved_bytes > MOST_UNSAVED_BYTES {
            return Ok(None);
        }
        if unsaved.is_none() {
            let ledger = ledger.clone();
            if blocking(move || Ok(ledger.begin_journal().is_err())).await? {
                return Ok(None);
            }
        }
        let journaled = Journaled { ledger: ledger.clone(), unsaved_bytes, is_due: true };
        self.programs.lock().insert(program.to_owned(), journaled);
        Ok(Some(Pass(is_open)))
    }

    /// For when Ghidra has saved the program along with another change.
    pub fn note_saved(&self, program: &str) {
        if let Some(journaled) = self.programs.lock().get_mut(program) {
            (journaled.unsaved_bytes, journaled.is_due) = (0, false);
        }
    }

    /// The programs that should be saved when there is time.
    pub fn due(&self) -> Vec<String> {
        let programs = self.programs.lock();
        programs.iter().filter(|(_, it)| it.is_due).map(|(program, _)| program.clone()).collect()
    }

    /// The caller has the program's turn to write.
    pub async fn save(&self, jvm: &Jvm, program: &str) -> Result<(), CallError> {
        if let Some(journaled) = self.programs.lock().get_mut(program) {
            journaled.is_due = false;
        }
        jvm.ask::<IgnoredAny>(Request::housekeeping("save", json!({"program": program}))).await?;
        self.note_saved(program);
        Ok(())
    }

    /// The same, and ends the program's journal: it must never be made again on what replaces it.
    pub async fn conclude(&self, jvm: &Jvm, program: &str) -> Result<(), CallError> {
        let Some(ledger) = self.programs.lock().get(program).map(|it| it.ledger.clone()) else {
            return Ok(());
        };
        self.save(jvm, program).await?;
        let failed = |error| CallError::failed("write the history", error);
        blocking(move || ledger.end_journal().map_err(failed)).await?;
        self.programs.lock().remove(program);
        Ok(())
    }

    /// Waits until every edit that was made is recorded, and admits no more. Says whether any
    /// program may lack some.
    pub(super) async fn shut(&self) -> bool {
        *self.is_open.write().await = false;
        self.programs.lock().values().any(|journaled| journaled.unsaved_bytes > 0)
    }

    /// A program that cannot be saved keeps its journal.
    pub(super) async fn conclude_all(&self, jvm: &Jvm) {
        let programs: Vec<_> = self.programs.lock().keys().cloned().collect();
        for program in programs {
            if let Err(error) = self.conclude(jvm, &program).await {
                tracing::warn!("the edits of {} stay in its journal: {error}", quoted(&program));
            }
        }
    }

    /// Makes the edits again that these programs' files lack.
    pub(super) async fn recover(
        &self,
        jvm: &Jvm,
        programs: &[Entry],
        cache: &Cache,
    ) -> Result<(), CallError> {
        for entry in programs {
            let ledger = Ledger::new(self.folder.history(entry.id()));
            if ledger.has_journal() {
                self.replay(jvm, entry, &ledger).await.map_err(|mut error| {
                    let (name, file) = (quoted(&entry.name), ledger.journal_path());
                    error.message = format!(
                        "the last edits of {name} were not saved, and cannot be made again (to \
                         give them up, remove {}): {error}",
                        quoted(file.to_string_lossy())
                    );
                    error
                })?;
                // Another guard may have made them, after this one had last seen the program.
                cache.forget(&entry.name);
                let journaled =
                    Journaled { ledger, unsaved_bytes: MOST_UNSAVED_BYTES, is_due: false };
                self.programs.lock().insert(entry.name.clone(), journaled);
            }
        }
        self.conclude_all(jvm).await;
        Ok(())
    }

    async fn replay(&self, jvm: &Jvm, entry: &Entry, ledger: &Ledger) -> Result<(), CallError> {
        let (ledger, last_saved) = (ledger.clone(), entry.last_journaled.clone());
        let failed = |error| CallError::failed("read the program's history", error);
        let records = blocking(move || ledger.journal(last_saved.as_deref()).map_err(failed));
        let records = records.await?;
        let Some((first, last)) = records.first().zip(records.last()) else { return Ok(()) };
        let args = json!({
            "program": entry.name,
            "steps": Vec::from_iter(records.iter().flat_map(|record| &record.steps)),
            "revision": last.after,
            "is_changed_since": first.before != entry.revision,
        });
        let answer = jvm.ask::<Written<Vec<String>>>(Request::housekeeping("recover", args));
        let left_out = answer.await?.value.result;
        if !left_out.is_empty() {
            let message = format!(
                "after a crash, {} of the last edits of {} could not be made again: {}",
                left_out.len(),
                quoted(&entry.name),
                visible(prefix(&left_out.join("; "), 2000))
            );
            tracing::warn!("{message}");
            self.losses.lock().insert(entry.name.clone(), Warning::new("edits_left_out", message));
        }
        Ok(())
    }

    pub fn take_loss(&self, program: &str) -> Option<Warning> {
        self.losses.lock().remove(program)
    }
}
