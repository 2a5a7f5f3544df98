//! Braces and globs, expanded as a shell would.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use guard::error::{CallError, ErrorKind};
use policy::{Places, glob_size};

use super::word::{is_glob, unescape, unquoted};

/// A longer word is no path.
pub(super) const MAX_WORD_BYTES: usize = 4096;
const MAX_ALTERNATIVES: usize = 1024;
/// For all globs of one call.
const MAX_ENTRIES: usize = 100_000;

/// The files, as seen from where a tool starts.
pub struct Disk<'a> {
    places: &'a Places,
    entries_read: Cell<usize>,
}

impl<'a> Disk<'a> {
    pub fn new(places: &'a Places) -> Self {
        Self { places, entries_read: Cell::new(0) }
    }

    pub fn at(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match (path.strip_prefix("~"), &self.places.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.places.working_dir.join(path),
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.at(path).symlink_metadata().is_ok()
    }

    /// What `pattern` finds from `folder`, or else itself.
    pub(super) fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, CallError> {
        let itself = from(folder, &unescape(pattern));
        if !is_glob(pattern) {
            return Ok(vec![itself]);
        }
        let mut found = vec![match pattern.split('/').next() {
            Some("") => PathBuf::from("/"),
            Some("~") => PathBuf::new(),
            _ => folder.to_owned(),
        }];
        for name in pattern.split('/') {
            found = self.step(&found, name)?;
        }
        found.retain(|path| self.at(path).symlink_metadata().is_ok());
        Ok(if found.is_empty() { vec![itself] } else { found })
    }

    fn step(&self, folders: &[PathBuf], name: &str) -> Result<Vec<PathBuf>, CallError> {
        if !is_glob(name) {
            return Ok(folders.iter().map(|folder| folder.join(unescape(name))).collect());
        }
        // Classes such as `[[:alpha:]]` are beyond globset, so they find too much instead.
        let glob = name.split_once("[[:").map_or(name.to_owned(), |(start, _)| format!("{start}*"));
        glob_size::check(&glob).map_err(|_| too_large("globs have too many braces".into()))?;
        let Ok(glob) = GlobBuilder::new(&glob).backslash_escape(true).build() else {
            return Ok(Vec::new());
        };
        let (glob, sees_hidden) = (glob.compile_matcher(), unescape(name).starts_with('.'));
        let mut found = Vec::new();
        for folder in folders {
            for entry in self.at(folder).read_dir().into_iter().flatten().flatten() {
                if self.entries_read.replace(self.entries_read.get() + 1) == MAX_ENTRIES {
                    return Err(too_large(format!("globs search over {MAX_ENTRIES} files")));
                }
                let name = entry.file_name();
                let is_hidden = name.as_encoded_bytes().starts_with(b".");
                if (sees_hidden || !is_hidden) && glob.is_match(&name) {
                    found.push(folder.join(name));
                }
            }
        }
        Ok(found)
    }
}

/// Where `path` leads from `folder`.
pub(super) fn from(folder: &Path, path: &str) -> PathBuf {
    if Path::new(path).starts_with("~") { path.into() } else { folder.join(path) }
}

/// `ab` and `ac` for `a{b,c}`.
pub(super) fn braces(pattern: &str) -> Result<Vec<String>, CallError> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = pending.pop() {
        match alternatives(&pattern) {
            Some(alternatives) => pending.extend(alternatives),
            None => done.push(pattern),
        }
        if done.len() + pending.len() > MAX_ALTERNATIVES {
            return Err(too_large(format!("braces make over {MAX_ALTERNATIVES} words of one")));
        }
    }
    Ok(done)
}

/// `pattern` with the first braces that hold a comma taken apart.
fn alternatives(pattern: &str) -> Option<Vec<String>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, c) in unquoted(pattern) {
        match c {
            '{' => open.push(vec![at]),
            ',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            '}' => {
                let Some(marks) = open.pop().filter(|marks| marks.len() > 1) else { continue };
                let (before, after) = (pattern.get(..*marks.first()?)?, pattern.get(at + 1..)?);
                let ends = marks.iter().skip(1).chain([&at]);
                let parts = marks.iter().zip(ends).map(|(start, &end)| pattern.get(start + 1..end));
                return parts.map(|part| Some(format!("{before}{}{after}", part?))).collect();
            }
            _ => {}
        }
    }
    None
}

/// The names that a search's filter asks for outright: `.env` for `.env*`. What else it finds is
/// not looked up, since a search without a filter would find that too.
pub fn names_in_filter(filter: &str) -> Result<Vec<String>, CallError> {
    if filter.len() > MAX_WORD_BYTES {
        return Ok(Vec::new());
    }
    let mut names = braces(filter)?;
    let bare = |name: &String| name.trim_end_matches('*').to_owned();
    names.extend(names.iter().map(bare).collect::<Vec<_>>());
    names.retain(|name| name != filter && !name.is_empty());
    Ok(names)
}

pub(super) fn too_large(what: String) -> CallError {
    CallError::new(ErrorKind::TooLarge, format!("the call's {what}; name fewer"))
}
