//! Finding out whether a change that was begun was made, after a failure or a crash.

use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use serde::Deserialize;

use super::context::Context;
use super::history::{Intent, Ledger, Record, file_of};
use super::program::Program;
use super::store::{IfAbsent, Session};
use super::undo::Undo;
use crate::engine::blocking;

/// The call that last saved edits in a program's file.
#[derive(Deserialize)]
struct Receipt {
    call: String,
    /// Whether nothing has saved the file since.
    is_latest: bool,
    /// Whether nothing has saved the file since it was made.
    is_as_created: bool,
}

impl Context {
    /// Records a change that was left without its record, if it was made after all. The caller has
    /// the program's turn to write.
    pub(super) async fn settle(&self, name: &str, id: &str) -> Result<(), CallError> {
        let ledger = self.ledger(id);
        if ledger.intent()?.is_none() {
            return Ok(());
        }
        // For the project's lock: the intent may have been another guard's, still at work.
        let session = match self.session(IfAbsent::Fail).await {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            session => Some(session?),
        };
        // Another program may have had the name since this one was deleted.
        let is_there = |session: &Arc<Session>| session.has_id(name, id);
        let at = |session| Program::at(self, session, name, id.to_owned());
        settle(ledger, session.filter(is_there).map(at).as_ref()).await
    }
}

/// Ends the ledger's intent, if it has one. `program` is None if there is none any more.
pub async fn settle(ledger: Ledger, program: Option<&Program>) -> Result<(), CallError> {
    let Some(Intent { record, leaves_receipt }) = ledger.intent()? else { return Ok(()) };
    let now = match program {
        Some(program) => program.final_revision().await?,
        None => None,
    };
    let receipt: Option<Receipt> = match program.filter(|_| now.is_some()) {
        Some(program) if !program.session.remote.has(&program.name) => {
            Some(program.housekeeping("receipt").await?)
        }
        _ => None,
    };
    let [old, new] = [record.before.as_deref(), now.as_deref()];
    let (was_made, is_untouched_since) = if leaves_receipt {
        receipt.map_or((false, true), |it| (it.call == record.call, it.is_latest))
    } else if makes_a_file(&record) {
        (old.map(file_of) != new.map(file_of), receipt.is_none_or(|it| it.is_as_created))
    } else {
        // Only the notes of earlier releases are of neither kind.
        (old != new, true)
    };
    // What another tool has saved since has to show as a gap in the revisions.
    let after = if is_untouched_since { now } else { record.before.clone() };
    blocking(move || ledger.conclude(&Record { after, ..record }, was_made)).await
}

/// Whether it puts a new file in the program's place, or none. A save by another tool changes only
/// the end of a revision.
fn makes_a_file(intent: &Record) -> bool {
    let mut steps = intent.steps.iter();
    intent.is_restore()
        || steps.any(|step| step.undo() == Undo::Replaced || step.kind() == "script")
}
