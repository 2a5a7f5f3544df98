//! Edits that have been acknowledged, and that Ghidra has yet to save.
//!
//! Their records in the program's history are the journal. A file beside those says that the
//! program may lack some of them, and whoever next opens the project then makes them again.

use std::collections::BTreeMap;

use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use policy::text::quoted;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{RwLock, RwLockReadGuard};

use super::{Entry, ProjectFolder, recovery};
use crate::engine::{Jvm, Request, blocking};
use crate::project::history::Ledger;

/// Bounds the work after a crash, and keeps the journal far from the end of the history that is cut.
const MOST_UNSAVED_BYTES: usize = 1 << 20;

pub struct Journal {
    folder: ProjectFolder,
    programs: Mutex<BTreeMap<String, Journaled>>,
    /// Edits hold this from before they are made until they are recorded.
    is_open: RwLock<bool>,
    /// By program: why its journal could not be made again.
    unrecovered: Mutex<BTreeMap<String, CallError>>,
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
        let (programs, unrecovered) = Default::default();
        Self { folder, programs, is_open: RwLock::new(true), unrecovered }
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
        if !ledger.has_journal() {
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
        self.check(program)?;
        let Some(ledger) = self.programs.lock().get(program).map(|it| it.ledger.clone()) else {
            return Ok(());
        };
        self.save(jvm, program).await?;
        blocking(move || ledger.end_journal()).await?;
        self.programs.lock().remove(program);
        Ok(())
    }

    /// For a program that is gone.
    pub fn abandon(&self, program: &str) {
        self.programs.lock().remove(program);
        self.unrecovered.lock().remove(program);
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

    /// Makes the edits again that these programs' files lack, and saves them.
    pub(super) async fn recover(&self, jvm: &Jvm, programs: &[Entry]) -> Result<(), CallError> {
        for ledger in recovery::journals(&self.folder) {
            let Some(entry) = recovery::program_of(&ledger, programs)? else {
                recovery::give_up(&ledger)?;
                continue;
            };
            let name = entry.name.clone();
            match recovery::replay(jvm, &self.folder, &ledger, entry).await {
                Ok(()) => {
                    let unsaved_bytes = MOST_UNSAVED_BYTES;
                    let journaled = Journaled { ledger, unsaved_bytes, is_due: false };
                    self.programs.lock().insert(name, journaled);
                }
                Err(mut error) => {
                    error.message = format!(
                        "the last edits of {} were not saved, and cannot be made again (to give \
                         them up, remove {} and run `ghidra-guard stop`): {error}",
                        quoted(&name),
                        quoted(ledger.journal_path().to_string_lossy())
                    );
                    self.unrecovered.lock().insert(name, error);
                }
            }
        }
        self.conclude_all(jvm).await;
        Ok(())
    }

    /// Fails for a program that lacks edits which were acknowledged.
    pub fn check(&self, program: &str) -> Result<(), CallError> {
        self.unrecovered.lock().get(program).cloned().map_or(Ok(()), Err)
    }
}
