//! Telling whether files have been touched since they were read.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What each file looked like just before it was read, or that it was not there.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

/// The inode, the size and the time of the last change, which putting the old text back does not
/// put back.
type Stamp = (u64, u64, i64, i64);

fn stamp(file: &Path) -> Option<Stamp> {
    let changed = |found: &Metadata| (found.ctime(), found.ctime_nsec());
    let name = fs::symlink_metadata(file).ok()?;
    let found = if name.is_symlink() { fs::metadata(file).ok()? } else { name.clone() };
    // A link may have led elsewhere in between.
    let (seconds, nanoseconds) = changed(&name).max(changed(&found));
    Some((found.ino(), found.len(), seconds, nanoseconds))
}

impl Stamps {
    pub fn watch(&mut self, file: &Path) {
        if self.files().all(|watched| watched != file) {
            self.0.push((file.to_owned(), stamp(file)));
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(file, _)| file.as_path())
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(|(file, seen)| stamp(file) == *seen)
    }

    pub fn renewed(&self) -> Self {
        Self(self.files().map(|file| (file.to_owned(), stamp(file))).collect())
    }
}

/// Stamps for another process to check.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Shared {
    /// In another container the same paths are other files, which prove nothing.
    mounts: Option<PathBuf>,
    stamps: Stamps,
}

fn mounts() -> Option<PathBuf> {
    fs::read_link("/proc/self/ns/mnt").ok()
}

impl Shared {
    pub(crate) fn of(Stamps(stamps): Stamps) -> Self {
        // JSON cannot hold a name that is not UTF-8.
        let portable = |(file, seen)| {
            Some((path::absolute(file).ok().filter(|file| file.to_str().is_some())?, seen))
        };
        Self { mounts: mounts(), stamps: Stamps(stamps.into_iter().filter_map(portable).collect()) }
    }

    pub(crate) fn are_outdated(&self) -> bool {
        !self.stamps.are_current() && self.mounts == mounts()
    }
}
