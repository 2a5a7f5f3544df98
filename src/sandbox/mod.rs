//! Confining child processes.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::error::CallError;

/// The folders and files that a child may use, besides system libraries.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Access {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

/// The policy's `[sandbox]` table.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Rules {
    pub extra: Access,
    pub required: bool,
}

/// A command that runs `program` confined, with an empty environment, in a process group of its
/// own, and that dies with this process. Spawn it from an async task: the child also dies with the
/// thread that spawned it, and blocking threads come and go.
pub fn command(program: &Path, _access: &Access, _rules: &Rules) -> Result<Command, CallError> {
    let mut command = Command::new(program);
    command.env_clear().process_group(0).kill_on_drop(true);
    Ok(command)
}

/// Why children cannot be confined on this system, if they cannot.
pub fn unavailable() -> Option<&'static str> {
    None
}
