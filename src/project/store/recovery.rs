//! Making the edits of a journal again, after a crash has kept them from being saved.

use guard::error::CallError;
use policy::text::{prefix, quoted, visible};
use serde_json::json;

use super::{Entry, ProjectFolder};
use crate::engine::{Jvm, Request};
use crate::project::history::{Ledger, Record, Written, file_of};

/// The histories whose programs may lack their last edits.
pub fn journals(folder: &ProjectFolder) -> Vec<Ledger> {
    let histories = folder.file("history").read_dir().into_iter().flatten().flatten();
    histories.map(|it| Ledger::new(it.path())).filter(Ledger::has_journal).collect()
}

/// The program that a journal's edits were made in. Its name may have changed since, or have been
/// given to another, so it is told by Ghidra's id of its file, with which every revision begins.
pub fn program_of<'a>(
    ledger: &Ledger,
    programs: &'a [Entry],
) -> Result<Option<&'a Entry>, CallError> {
    let records = ledger.records()?;
    let edited = records.last().and_then(|record| record.after.as_deref()).map(file_of);
    let is_it = |entry: &&Entry| entry.revision.as_deref().map(file_of) == edited;
    Ok(programs.iter().filter(|_| edited.is_some()).find(is_it))
}

/// For a journal whose program's file is gone. Another file may have the program's identity now.
pub fn give_up(ledger: &Ledger) -> Result<(), CallError> {
    if let Some(last) = ledger.last()?.filter(|last| last.journaled) {
        let notice = format!(
            "after a crash the program's file was removed or replaced, so the edits up to call {} \
             were not made again, and the last of them may be missing",
            last.call
        );
        tracing::warn!("{notice}");
        // A full disk is not to keep the other programs from being opened.
        let _ = ledger.leave_notice(&notice);
    }
    ledger.end_journal()
}

/// Leaves a notice for the program's next caller of any edit that it has to leave out.
pub async fn replay(
    jvm: &Jvm,
    folder: &ProjectFolder,
    ledger: &Ledger,
    entry: &Entry,
) -> Result<(), CallError> {
    let records: Vec<Record> = ledger.journal(entry.last_journaled.as_deref())?;
    let Some((first, last)) = records.first().zip(records.last()) else { return Ok(()) };
    let args = json!({
        "program": entry.name,
        "steps": Vec::from_iter(records.iter().flat_map(|record| &record.steps)),
        "revision": last.after,
        "is_changed_since": first.before != entry.revision,
    });
    let answer = jvm.ask::<Written<Vec<String>>>(Request::housekeeping("recover", args));
    let left_out = answer.await?.value.result;
    if left_out.is_empty() {
        return Ok(());
    }
    let notice = format!(
        "after a crash, {} of the last edits of {} could not be made again: {}",
        left_out.len(),
        quoted(&entry.name),
        visible(prefix(&left_out.join("; "), 2000))
    );
    tracing::warn!("{notice}");
    Ledger::new(folder.history(entry.id())).leave_notice(&notice)
}
