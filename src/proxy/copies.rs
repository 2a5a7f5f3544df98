//! Private copies of permitted files. An upstream opens a path whenever it likes, so it is never
//! given one that the caller could still swap.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use guard::error::CallError;
use guard::resolve::Input;
use regex::Regex;

use crate::config::settings::temporary::COPIES;

/// A copy of `/a/b` is `<folder>/<call>/a/b`, so its path tells where it came from.
pub(super) struct Copies {
    folder: tempfile::TempDir,
    /// Some servers import in the background, long after they have answered.
    keep_for: Duration,
}

impl Copies {
    pub(super) fn new(keep_for: Duration) -> std::io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let temporary = guard::resolve::real_path(&std::env::temp_dir());
        let folder =
            tempfile::Builder::new().prefix(COPIES).permissions(private).tempdir_in(temporary)?;
        Ok(Self { folder, keep_for })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn place(&self, call: &str, original: &Path) -> PathBuf {
        self.folder().join(call).join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Copies `input` and its debug files, and returns where it is.
    pub(super) fn add(&self, call: &str, input: &Input) -> Result<PathBuf, CallError> {
        let copy = self.place(call, &input.listed_as);
        let beside = input
            .neighbours
            .iter()
            .map(|n| (copy.with_file_name(n.path.file_name().unwrap_or_default()), n));
        for (path, input) in [(copy.clone(), input)].into_iter().chain(beside) {
            if path.exists() {
                continue;
            }
            let created = fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| File::create_new(&path));
            let mut file = created
                .map_err(|error| CallError::failed("copy a file for the upstream", error))?;
            input.copy_to(&mut file).inspect_err(|_| _ = fs::remove_file(&path))?;
        }
        Ok(copy)
    }

    pub(super) fn remove_old(&self) {
        let is_old = |entry: &fs::DirEntry| {
            let age = entry.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
            age.is_some_and(|age| age > self.keep_for)
        };
        for call in fs::read_dir(self.folder()).into_iter().flatten().flatten().filter(is_old) {
            // What stays now goes at the end.
            let _ = fs::remove_dir_all(call.path());
        }
    }

    pub(super) fn remove_all(&self) {
        let _ = fs::remove_dir_all(self.folder());
    }
}

/// Turns the paths of copies in `text`, also those of earlier runs, back into their originals'.
pub(super) fn restore_paths(text: &mut String) {
    static COPY: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let temporary = guard::resolve::real_path(&std::env::temp_dir());
        let folder = regex::escape(temporary.to_string_lossy().trim_end_matches('/'));
        Regex::new(&format!("(?:{folder})?/{COPIES}[A-Za-z0-9]+/[0-9a-f]{{16}}")).ok()
    });
    if let Some(copy) =
        memchr::memmem::find(text.as_bytes(), COPIES.as_bytes()).and_then(|_| COPY.as_ref())
    {
        *text = copy.replace_all(text, "").into_owned();
    }
}
