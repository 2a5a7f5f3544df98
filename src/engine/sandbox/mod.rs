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

use std::path::Path;

use guard::error::{CallError, ErrorKind};
#[cfg(target_os = "linux")]
pub use linux::{Confinement, confine, unavailable};
pub use policy::sandbox::{Access, Rules};
use tokio::process::Command;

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
