//! Files that the guard keeps: private, replaced whole or not at all, and versioned.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// How the name of a file begins while it is being written.
const DRAFT: &str = ".tmp";

/// A JSON object kept in a file, with the version of its format under `v`.
pub trait Stored: Serialize + DeserializeOwned {
    const VERSION: u32;

    /// The oldest format that can hold this value, so that older releases go on reading it.
    fn version(&self) -> u32 {
        Self::VERSION
    }

    /// `None` when there is no such file. A newer format is an error, never an empty value.
    fn load(path: &Path) -> io::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Header {
            v: u32,
        }

        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        if bytes.is_empty() {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file is empty"));
        }
        let Header { v } = serde_json::from_slice(&bytes)?;
        if v > Self::VERSION {
            return Err(from_a_newer_release(v));
        }
        Ok(Some(serde_json::from_slice(&bytes)?))
    }

    fn save(&self, path: &Path) -> io::Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a, T> {
            v: u32,
            #[serde(flatten)]
            value: &'a T,
        }

        replace(path, &serde_json::to_vec_pretty(&Versioned { v: self.version(), value: self })?)
    }
}

pub fn from_a_newer_release(version: u32) -> io::Error {
    let message = format!("its format {version} is from a newer ghidra-guard; upgrade this one");
    io::Error::new(io::ErrorKind::Unsupported, message)
}

/// Writes `path`, readable by its owner alone, so that a crash leaves the old content or the new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_from(path, content)
}

pub fn replace_from(path: &Path, mut content: impl Read) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::with_prefix_in(DRAFT, folder)?;
    io::copy(&mut content, &mut file)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}

/// Removes what a crash has left of [`replace`], from a folder that nobody else writes.
pub fn remove_drafts(folder: &Path) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with(DRAFT) {
            let _ = fs::remove_file(file.path());
        }
    }
}

/// Removes the files in `folder` that have not been written for `unused`.
pub(crate) fn remove_unused(folder: &Path, unused: Duration) -> io::Result<()> {
    for file in fs::read_dir(folder)?.flatten() {
        if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > unused) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}

/// Creates `folder` and its missing parents, for their owner alone.
pub fn private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
