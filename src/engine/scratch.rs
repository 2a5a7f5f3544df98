//! A JVM's temporary folder, and the only way that files pass between it and us.
//!
//! A JVM could swap any path in its own area for a link, so we never read or write there. A folder
//! is filled outside the area and moved in, and is moved out again before we look at it.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use guard::error::CallError;
use rustix::fs::{Mode, OFlags};
use walkdir::{FileType, WalkDir};

use crate::config::settings::temporary::SCRATCH;

/// Removed when dropped, or by the next start if this process is killed.
pub struct Scratch {
    root: PathBuf,
    next_folder: AtomicU64,
    /// Locked for as long as this process lives, which tells others to leave the folder alone.
    _claim: File,
}

impl Scratch {
    pub fn new() -> Result<Arc<Self>, CallError> {
        let parent = temporary_folder()?;
        sweep(&parent);
        Self::create(&parent).map(Arc::new).map_err(|error| failed(&parent, error))
    }

    fn create(parent: &Path) -> io::Result<Self> {
        loop {
            let mut builder = tempfile::Builder::new();
            builder.prefix(SCRATCH).permissions(Permissions::from_mode(0o700));
            let root = builder.tempdir_in(parent)?.keep();
            // Until it is claimed, another process may sweep it away.
            let claimed = claim(&root).and_then(|claim| {
                fs::create_dir(root.join("jvm"))?;
                Ok(claim)
            });
            match claimed {
                Ok(claim) => return Ok(Self { root, next_folder: 1.into(), _claim: claim }),
                Err(error) => match error.kind() {
                    io::ErrorKind::NotFound | io::ErrorKind::WouldBlock => {}
                    _ => return Err(error),
                },
            }
        }
    }

    /// As a rule, `TMPDIR`.
    pub(super) fn parent(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    /// The area that the JVM may write.
    pub fn home(&self) -> PathBuf {
        self.root.join("jvm")
    }

    pub fn new_folder(self: &Arc<Self>) -> Result<Held, CallError> {
        let name = format!("folder-{}", self.next_folder.fetch_add(1, Ordering::Relaxed));
        let place = Place { scratch: Arc::clone(self), path: self.root.join(name) };
        fs::create_dir(&place.path).map_err(|error| place.failed(error))?;
        Ok(Held(place))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.root);
    }
}

/// A folder that the JVM cannot reach. Removed when dropped.
pub struct Held(Place);

/// A folder in the JVM's area. Its path is for telling the JVM. Removed when dropped.
pub struct Lent(Place);

impl Held {
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn lend(mut self) -> Result<Lent, CallError> {
        self.0.move_into(&self.0.scratch.home())?;
        Ok(Lent(self.0))
    }

    /// For a failure to read or write in it.
    pub fn failed(&self, error: io::Error) -> CallError {
        self.0.failed(error)
    }

    /// Opens `name` if it is a regular file: not a link, and not a pipe that would never answer.
    pub fn open(&self, name: impl AsRef<Path>) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(self.path().join(name), flags, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a file")) }
    }

    /// The paths below this folder that `keep` accepts, sorted. Links are never followed.
    pub fn entries(&self, keep: fn(&FileType) -> bool) -> impl Iterator<Item = PathBuf> {
        let walk = WalkDir::new(self.path()).min_depth(1).sort_by_file_name();
        let entries = walk.into_iter().flatten().filter(move |entry| keep(&entry.file_type()));
        entries.filter_map(|entry| Some(entry.path().strip_prefix(self.path()).ok()?.to_owned()))
    }
}

impl Lent {
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn take_back(mut self) -> Result<Held, CallError> {
        self.0.move_into(&self.0.scratch.root.clone())?;
        if self.0.path.symlink_metadata().map_err(|error| self.0.failed(error))?.is_dir() {
            Ok(Held(self.0))
        } else {
            Err(self
                .0
                .failed(io::Error::other("it was replaced by something that is not a folder")))
        }
    }
}

struct Place {
    scratch: Arc<Scratch>,
    path: PathBuf,
}

impl Place {
    fn move_into(&mut self, folder: &Path) -> Result<(), CallError> {
        let to = folder.join(self.path.file_name().unwrap_or_default());
        fs::rename(&self.path, &to).map_err(|error| self.failed(error))?;
        self.path = to;
        Ok(())
    }

    fn failed(&self, error: io::Error) -> CallError {
        failed(self.scratch.parent(), error)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Ghidra runs its decompiler from there, and version 12 refuses unusual characters in the path.
fn temporary_folder() -> Result<PathBuf, CallError> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let candidates = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let suits = |folder: &PathBuf| {
        folder.to_str().is_some_and(|path| path.chars().all(plain) && !path.contains("/."))
            && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
            && allows_execution(folder)
    };
    candidates.iter().filter_map(|folder| folder.canonicalize().ok()).find(suits).ok_or_else(|| {
        let needs = "set `TMPDIR` to a writable folder that allows execution and has a plain path";
        CallError::failed("find a temporary folder for Ghidra", needs)
    })
}

#[cfg(target_os = "linux")]
fn allows_execution(folder: &Path) -> bool {
    let forbids = rustix::fs::StatVfsMountFlags::NOEXEC;
    rustix::fs::statvfs(folder).is_ok_and(|mount| !mount.f_flag.contains(forbids))
}

#[cfg(not(target_os = "linux"))]
fn allows_execution(_: &Path) -> bool {
    true
}

fn claim(root: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = File::from(rustix::fs::open(root, flags, Mode::empty())?);
    folder.try_lock()?;
    Ok(folder)
}

/// Removes the folders of this user's processes that were killed.
fn sweep(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(SCRATCH)
            && entry.metadata().is_ok_and(|folder| folder.uid() == user)
            && let Ok(_claim) = claim(&entry.path())
        {
            remove(&entry.path());
        }
    }
}

/// For a folder whose JVM is gone, and may have left folders in it that cannot be emptied.
fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    let _ = fs::remove_dir_all(folder);
}

fn failed(parent: &Path, error: io::Error) -> CallError {
    CallError::failed_on("use Ghidra's temporary folder in `TMPDIR`", parent, error)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_folder_swapped_for_a_link_is_neither_taken_back_nor_emptied() {
        let elsewhere = tempfile::tempdir().unwrap();
        fs::write(elsewhere.path().join("kept"), "x").unwrap();
        let lent = Scratch::new().unwrap().new_folder().unwrap().lend().unwrap();
        fs::remove_dir(lent.path()).unwrap();
        symlink(elsewhere.path(), lent.path()).unwrap();
        assert!(lent.take_back().is_err());
        assert!(elsewhere.path().join("kept").exists());
    }

    #[test]
    fn links_are_neither_opened_nor_entered() {
        let elsewhere = tempfile::tempdir().unwrap();
        fs::write(elsewhere.path().join("private"), "x").unwrap();
        let held = Scratch::new().unwrap().new_folder().unwrap();
        symlink(elsewhere.path(), held.path().join("folder")).unwrap();
        symlink(elsewhere.path().join("private"), held.path().join("file")).unwrap();
        assert_eq!(held.entries(|_| true).collect::<Vec<_>>(), ["file", "folder"].map(Path::new));
        assert!(held.open("file").is_err());
    }

    #[test]
    fn sweeping_takes_abandoned_folders_only() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::create(parent.path()).unwrap();
        let [abandoned, foreign] = [SCRATCH, "other"].map(|name| parent.path().join(name));
        fs::create_dir_all(abandoned.join("jvm")).unwrap();
        fs::create_dir(&foreign).unwrap();
        sweep(parent.path());
        assert_eq!(
            [&live.root, &foreign, &abandoned].map(|path| path.exists()),
            [true, true, false]
        );
    }
}
