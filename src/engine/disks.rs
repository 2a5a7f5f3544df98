//! Java says why a write has failed, but not where. This adds the place.

use std::path::{Path, PathBuf};

use policy::text::quoted;

/// Ghidra has removed what it could not finish, so a full disk may have this much free again.
const NEARLY_FULL_BYTES: u64 = 256 << 20;

/// The folders that a JVM writes, each with what it is.
#[derive(Default)]
pub(super) struct Disks(Vec<(&'static str, PathBuf)>);

impl Disks {
    pub(super) fn new(temporary: &Path, database: Option<&Path>) -> Self {
        let database = database.map(|folder| ("the project's database", folder.to_owned()));
        Self(database.into_iter().chain([("`TMPDIR`", temporary.to_owned())]).collect())
    }

    /// `failure`, with a sentence that says where the write may have been.
    pub(super) fn added_to(&self, failure: &str) -> String {
        let places = Vec::from_iter(self.0.iter().map(|(what, folder)| describe(what, folder)));
        format!("{failure}. Ghidra writes to {}", places.join(", and to "))
    }
}

fn describe(what: &str, folder: &Path) -> String {
    let free = rustix::fs::statvfs(folder).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    let little = free.ok().filter(|bytes| *bytes < NEARLY_FULL_BYTES);
    let little = little.map(|bytes| format!(", which has only {} MB free", bytes >> 20));
    format!("{what} {}{}", quoted(folder.to_string_lossy()), little.unwrap_or_default())
}
