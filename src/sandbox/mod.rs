//! Confining child processes.
//!
//! A child starts as this same program running [`confine`], which restricts itself and then becomes
//! the program that was asked for. That takes no code between `fork` and `exec`, so none is unsafe.

#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod system_calls;

use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub use linux::{Confinement, confine, unavailable};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::error::{CallError, ErrorKind};

/// The folders and files that a child may use, besides system libraries.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Access {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

/// The policy's `[sandbox]` table.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Rules {
    pub extra: Access,
    pub required: bool,
}

impl Rules {
    /// Whether a child under these rules can do nothing that `other` would keep it from.
    pub fn are_within(&self, other: &Self) -> bool {
        let Access { read, write } = &other.extra;
        let is_below = |folder: &PathBuf, granted: &[PathBuf]| {
            granted.iter().any(|top| folder.starts_with(top))
        };
        self.extra.read.iter().all(|folder| is_below(folder, read) || is_below(folder, write))
            && self.extra.write.iter().all(|folder| is_below(folder, write))
            && (self.required || !other.required || unavailable().is_none())
    }
}

/// A command that runs `program` confined, with an empty environment, in a process group of its
/// own, and that dies with this process. Spawn it from an async task: the child also dies with the
/// thread that spawned it, and blocking threads come and go.
pub fn command(program: &Path, access: &Access, rules: &Rules) -> Result<Command, CallError> {
    if let (Some(why), true) = (unavailable(), rules.required) {
        let message = format!("the policy requires a sandbox, and there is none: {why}");
        return Err(CallError::new(ErrorKind::Unsupported, message));
    }
    let mut command = launcher(program, &[access, &rules.extra]);
    command.env_clear().process_group(0).kill_on_drop(true);
    Ok(command)
}

#[cfg(target_os = "linux")]
use linux::launcher;

#[cfg(not(target_os = "linux"))]
fn launcher(program: &Path, _access: &[&Access]) -> Command {
    Command::new(program)
}

/// Why children cannot be confined on this system, if they cannot.
#[cfg(not(target_os = "linux"))]
pub fn unavailable() -> Option<&'static str> {
    Some("only Linux has one")
}
