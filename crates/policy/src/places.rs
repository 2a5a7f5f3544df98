//! The folders that patterns and relative paths start from.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// What `~`, `./` and `@workspace` stand for.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: Option<PathBuf>,
    pub working_dir: PathBuf,
    pub workspace: Option<PathBuf>,
    pub upload_folders: Vec<PathBuf>,
    pub fence: Fence,
    /// Follows the links in an absolute path as far as it exists.
    pub resolve: fn(&Path) -> PathBuf,
}

/// What keeps teams apart on one machine. Its paths have no links in them.
#[derive(Clone, Debug, Default)]
pub struct Fence {
    /// The folders in which other teams have their things.
    pub closed: Vec<PathBuf>,
    /// How the names of our temporary folders start, in which others' files lie for a while.
    pub closed_prefixes: Vec<&'static str>,
    /// None for callers without a team.
    pub own: Option<TeamFolders>,
}

#[derive(Clone, Debug)]
pub struct TeamFolders {
    /// Holds all that the team has. It is open even inside a closed folder.
    pub top: PathBuf,
    /// A second workspace, and the only place that the team writes to.
    pub files: PathBuf,
}

impl Fence {
    /// Whether a path must not even be followed to `step`, lest it tell what is there.
    pub fn bars(&self, step: &Path) -> bool {
        let is_on_the_way =
            |own: &TeamFolders| step.starts_with(&own.top) || own.top.starts_with(step);
        let is_temporary = |name: &OsStr| {
            let name = name.as_encoded_bytes();
            self.closed_prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        };
        let is_closed = self.closed.iter().any(|closed| step.starts_with(closed));
        step.iter().any(is_temporary)
            || (is_closed && !self.own.as_ref().is_some_and(is_on_the_way))
    }
}

impl Places {
    pub fn team_files(&self) -> Option<&PathBuf> {
        self.fence.own.as_ref().map(|own| &own.files)
    }

    /// Where a caller's relative paths start.
    pub fn start(&self) -> &Path {
        self.team_files().unwrap_or(&self.working_dir)
    }

    /// Where a folder written as `/a`, `~/a` or `./a` really is.
    pub(crate) fn locate(&self, folder: &Path) -> Option<PathBuf> {
        let absolute = match folder.strip_prefix("~") {
            Ok(rest) => self.home.as_ref()?.join(rest),
            Err(_) if folder.is_absolute() => folder.to_owned(),
            Err(_) => self.workspace.as_ref()?.join(folder),
        };
        Some((self.resolve)(&absolute))
    }

    /// The same for a folder that scripts write to. One that teams shared would let them meet.
    pub(crate) fn locate_writable(&self, folder: &Path) -> Option<PathBuf> {
        let Some(files) = self.team_files() else { return self.locate(folder) };
        let own = (self.resolve)(&files.join(folder));
        (!folder.starts_with("~") && own.starts_with(files)).then_some(own)
    }
}
