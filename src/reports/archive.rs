//! Where the log starts, once its oldest files have been pruned or moved away.

use std::io;
use std::path::{Path, PathBuf};

use guard::audit::{Event, Head};
use guard::store::Stored;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Reader;
use crate::config::settings::Settings;

/// Saves searching the log for its latest `prune` record. Only that record excuses anything.
#[derive(Deserialize, Serialize)]
pub(super) struct Bookmark {
    /// A record shortly before it.
    pub(super) after: u64,
}

impl Stored for Bookmark {
    const VERSION: u32 = 1;
}

impl Bookmark {
    pub(super) fn file_in(folder: &Path) -> PathBuf {
        folder.join("pruned.json")
    }
}

/// A `prune` record.
pub struct Pruned {
    pub seq: u64,
    pub who: String,
    /// The last record that was dropped, and its time.
    pub last: Head,
    pub until: Timestamp,
}

pub fn pruned(folder: &Path) -> io::Result<Option<Pruned>> {
    let bookmark = Bookmark::load(&Bookmark::file_in(folder));
    let bookmark = bookmark.map_err(|error| io::Error::other(format!("`pruned.json`: {error}")))?;
    let Some(Bookmark { after }) = bookmark else { return Ok(None) };
    let mut found = None;
    Reader::after(folder, after).each_while(|line| {
        if line.event == "prune"
            && let Event::Prune { who, last, until } = line.record()?.event
        {
            let last = last.parse().ok().filter(|last: &Head| last.seq < line.seq);
            found = last.map(|last| Pruned { seq: line.seq, who, last, until });
        }
        Ok(found.is_none())
    })?;
    Ok(found)
}

/// Reads the records after number `after`, but none that were pruned: nothing checks those any more.
pub(super) fn unpruned(folder: &Path, after: u64) -> Reader {
    // A bad `pruned.json` hides nothing, and `verify` names it.
    let gone = pruned(folder).ok().flatten().map_or(0, |pruned| pruned.last.seq);
    Reader::after(folder, after.max(gone))
}

/// The last record that was pruned, or moved to an archive.
pub fn archived(settings: &Settings) -> io::Result<Head> {
    let moved = settings.reporting.archived.as_deref().map_or(Ok(Head::default()), str::parse);
    let moved = moved.map_err(|why| io::Error::other(format!("`audit_from`: {why}")))?;
    let pruned = pruned(&settings.audit_dir())?.map(|pruned| pruned.last);
    Ok(pruned.filter(|pruned| pruned.seq > moved.seq).unwrap_or(moved))
}
