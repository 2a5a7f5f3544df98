//! Java says why a write has failed, but not where. This adds the place.

use std::path::{Path, PathBuf};

use guard::error::CallError;
use policy::text::quoted;

/// As the engine words a failure of which Ghidra tells it no more, and as the C library words the
/// causes in the locale that a JVM gets.
const CAUSES: [&str; 7] = [
    "Ghidra could not save",
    "Ghidra could not write",
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "Input/output error",
    "Read-only file system",
];
/// Ghidra has removed what it could not finish, so a full disk may have this much free again.
const NEARLY_FULL_BYTES: u64 = 256 << 20;

/// The folders that a JVM writes, each with what it is.
pub(super) struct Disks(Vec<(&'static str, PathBuf)>);

impl Disks {
    pub(super) fn new(temporary: &Path, database: Option<&Path>) -> Self {
        let database = database.map(|folder| ("the project's database", folder.to_owned()));
        Self(database.into_iter().chain([("`TMPDIR`", temporary.to_owned())]).collect())
    }

    pub(super) fn name_in(&self, mut error: CallError) -> CallError {
        if CAUSES.iter().any(|cause| error.message.contains(cause)) {
            let places = Vec::from_iter(self.0.iter().map(|(what, folder)| describe(what, folder)));
            error.message += &format!(". Ghidra writes to {}", places.join(", and to "));
        }
        error
    }
}

fn describe(what: &str, folder: &Path) -> String {
    let free = rustix::fs::statvfs(folder).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    let little = free.ok().filter(|bytes| *bytes < NEARLY_FULL_BYTES);
    let little = little.map(|bytes| format!(", which has only {} MB free", bytes >> 20));
    format!("{what} {}{}", quoted(folder.to_string_lossy()), little.unwrap_or_default())
}
