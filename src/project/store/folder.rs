//! A project on disk. `docs/stored-files.md` lists its files.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use guard::error::CallError;
use policy::text::{prefix, quoted};
use sha2::{Digest, Sha256};
use walkdir::{FileType, WalkDir};

use crate::config::settings::{IGNORE_ALL, Settings};
use crate::engine::Held;

/// The project's name as a JVM sees it.
pub const VIEW_NAME: &str = "project";
/// The file that a finished database has.
const PROPERTIES: &str = "project.prp";

#[derive(Clone, Debug)]
pub struct ProjectFolder {
    location: PathBuf,
    name: String,

    is_default: bool,
}

impl ProjectFolder {
    pub fn new(settings: &Settings) -> Self {
        Self {
            location: settings.project_location.clone(),
            name: settings.project_name.clone(),
            is_default: settings.has_default_project_location(),
        }
    }

    pub fn location(&self) -> &Path {
        &self.location
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The file or folder `NAME.ending`.
    pub(super) fn file(&self, ending: &str) -> PathBuf {
        self.location.join(format!("{}.{ending}", self.name))
    }

    /// A name for `program` in the folder `NAME.kind`. It holds none of a caller's text.
    pub fn place_for(&self, program: &str, kind: &str) -> PathBuf {
        self.file(kind).join(prefix(&hex::encode(Sha256::digest(program)), 32))
    }

    /// The folder with the history of the program that has this id.
    pub fn history(&self, id: &str) -> PathBuf {
        self.file("history").join(id)
    }

    pub(super) fn database(&self) -> PathBuf {
        self.file("rep")
    }

    pub fn exists(&self) -> bool {
        self.database().join(PROPERTIES).is_file()
    }

    pub fn create_location(&self) -> Result<(), CallError> {
        if self.location.is_dir() {
            return Ok(());
        }
        fs::create_dir_all(&self.location).map_err(|error| self.failed("create", error))?;
        if self.is_default {
            let ignore = fs::write(self.location.join(".gitignore"), IGNORE_ALL);
            ignore.map_err(|error| self.failed("create", error))?;
        }
        Ok(())
    }

    /// Tells the database folder from a later one of its name, which a sandbox would not admit.
    pub(super) fn database_identity(&self) -> Option<(u64, u64)> {
        self.database().metadata().ok().map(|folder| (folder.dev(), folder.ino()))
    }

    /// Changes whenever a program is saved, added, moved or removed, by anyone. Merely opening the
    /// project, which rewrites Ghidra's own index, leaves it as it is.
    pub(super) fn fingerprint(&self) -> String {
        // Without the prefix, a stored list may come from a project whose index was not mended.
        let mut hasher = Sha256::new_with_prefix("mended\n");
        for store in ["data", "idata", "versioned"] {
            let walk = WalkDir::new(self.database().join(store)).sort_by_file_name();
            for entry in walk.into_iter().flatten() {
                if entry.path().extension().is_some_and(|end| end == "prp" || end == "gbf")
                    && let Ok(file) = entry.path().symlink_metadata()
                {
                    let path = entry.path().strip_prefix(&self.location).unwrap_or(entry.path());
                    hasher.update(path.as_os_str().as_bytes());
                    hasher.update(format!(
                        " {} {}.{}\n",
                        file.len(),
                        file.mtime(),
                        file.mtime_nsec()
                    ));
                }
            }
        }
        hex::encode(hasher.finalize())
    }

    /// Makes `view` look like a folder that holds this project. Ghidra can then put its lock files
    /// there without being able to write ours, and never sees a path that it would refuse.
    pub(super) fn show_in(&self, view: &Held) -> io::Result<()> {
        File::create(view.path().join(format!("{VIEW_NAME}.gpr")))?;
        symlink(self.database(), view.path().join(format!("{VIEW_NAME}.rep")))
    }

    /// Makes the empty project that Ghidra created in `template` this project.
    pub(super) fn adopt(&self, template: &Held) -> io::Result<()> {
        let source = format!("{VIEW_NAME}.rep");
        let place = |path: &Path| Some(self.database().join(path.strip_prefix(&source).ok()?));
        for folder in template.entries(FileType::is_dir).filter_map(|path| place(&path)) {
            fs::create_dir_all(folder)?;
        }
        File::create(self.file("gpr"))?;
        let mut files: Vec<_> = template.entries(FileType::is_file).collect();
        files.sort_by_key(|file| file.ends_with(PROPERTIES));
        for file in files {
            if let Some(place) = place(&file) {
                // Half of the last file would pass for a finished project.
                let draft = self.database().join("draft");
                let mut copy = File::create(&draft)?;
                io::copy(&mut template.open(file)?, &mut copy)?;
                copy.sync_all()?;
                fs::rename(draft, place)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        fs::remove_file(self.database().join(PROPERTIES))?;
        let _ = fs::remove_file(self.file("gpr"));
        fs::remove_dir_all(self.database())
    }

    /// Removes the code that ghidra-headless-mcp keeps for its searches, should it share the folder.
    pub fn drop_foreign_cache(&self, program: &str) {
        let kept = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let name = program.replace(|c| !kept(c), "_");
        let _ = fs::remove_file(self.location.join(format!("cache/{name}.decompiled.json")));
    }

    pub(super) fn failed(&self, verb: &str, error: io::Error) -> CallError {
        let location = quoted(self.location.to_string_lossy());
        CallError::failed(format!("{verb} the project in {location}"), error)
    }
}
