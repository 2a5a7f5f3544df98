//! A packed copy of a program, and how many of those are kept.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const MOST_SNAPSHOTS: usize = 50;
/// For the whole project. The newest snapshot stays whatever its size.
const MOST_SNAPSHOT_BYTES: u64 = 4 << 30;

/// Removed when dropped, unless its call has come to change something.
pub struct Snapshot(Option<PathBuf>);

impl Snapshot {
    pub(super) fn at(path: PathBuf) -> Self {
        Self(Some(path))
    }

    /// Only now do older ones make room, since the call may have needed them.
    pub fn keep(mut self) {
        let path = self.0.take();
        let mut folders = path.iter().flat_map(|path| path.ancestors().skip(1));
        if let (Some(programs_own), Some(all)) = (folders.next(), folders.next()) {
            prune(programs_own, MOST_SNAPSHOTS, u64::MAX);
            prune(all, usize::MAX, MOST_SNAPSHOT_BYTES);
        }
    }

    /// Leaves it to whoever concludes its call's intent.
    pub(super) fn hand_over(mut self) {
        self.0 = None;
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(fs::remove_file);
    }
}

/// Removes the oldest snapshots below `folder`.
fn prune(folder: &Path, most: usize, most_bytes: u64) {
    let files = WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path());
    let snapshots = files.filter(|path| path.extension().is_some_and(|end| end == "gzf"));
    let mut snapshots: Vec<_> =
        snapshots.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
    snapshots.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
    let mut bytes = 0;
    for (newer, (file, path)) in snapshots.iter().enumerate() {
        bytes += file.len();
        if newer > 0 && (newer >= most || bytes > most_bytes) {
            let _ = fs::remove_file(path);
        }
    }
}
