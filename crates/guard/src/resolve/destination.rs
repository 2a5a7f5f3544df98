//! Writing a host file at the place that was judged, and nowhere else.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use policy::text::quoted;
use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags, linkat, openat, renameat_with, unlinkat};
use rustix::io::Errno;

use super::walk;
use crate::call::new_id;
use crate::error::CallError;

/// A place whose folder is held open, so that no link put in later can lead elsewhere.
pub struct Destination {
    pub path: String,
    folder: OwnedFd,
    may_replace: bool,
}

impl Destination {
    pub(crate) fn open(given: &str, path: &str, may_replace: bool) -> Result<Self, CallError> {
        let (path, shown) = (path.to_owned(), quoted(given));
        let refuse = |why: String| CallError::bad_argument(format!("cannot write {shown}: {why}"));
        let folder = walk::open_parent(path.as_ref())
            .map_err(|error| refuse(format!("its folder cannot be opened: {error}")))?;
        match Path::new(&path).symlink_metadata() {
            Ok(found) if !found.is_file() => Err(refuse("it is not a regular file".into())),
            Ok(_) if !may_replace => {
                Err(refuse("it exists; choose another path, or pass `overwrite`".into()))
            }
            _ => Ok(Self { path, folder, may_replace }),
        }
    }

    /// The file appears whole or not at all. Returns its size.
    pub fn write(&self, mut content: impl Read) -> Result<u64, CallError> {
        let Self { path, folder, may_replace } = self;
        let part = format!(".ghidra-guard-{}", new_id()?);
        let name = Path::new(path).file_name().unwrap_or_default();
        let mut write = || -> io::Result<u64> {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(openat(folder, &part, flags, Mode::from_raw_mode(0o644))?);
            let size = io::copy(&mut content, &mut file)?;
            file.sync_all()?;
            let how = if *may_replace { RenameFlags::empty() } else { RenameFlags::NOREPLACE };
            match renameat_with(folder, &part, folder, name, how) {
                // NFS and WSL's drives lack the flag. A link never replaces a file either.
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) if !may_replace => {
                    linkat(folder, &part, folder, name, AtFlags::empty())?;
                    unlinkat(folder, &part, AtFlags::empty())?;
                }
                renamed => renamed?,
            }
            Ok(size)
        };
        write().map_err(|error| {
            let _ = unlinkat(folder, &part, AtFlags::empty());
            CallError::failed(format!("write {}", quoted(path)), error)
        })
    }
}
