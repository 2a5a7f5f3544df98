//! Reading a shell command without running it.
//!
//! Every word may be a path until it is shown to be text, so what is not understood stays judged.

mod expand;
mod findings;
mod options;
mod programs;
mod tree;
mod walk;
mod word;

pub(super) use expand::{Disk, names_in_filter};
use guard::error::CallError;

use self::findings::Reading;

/// The arguments that hold a command, in the tools of all three clients.
pub(super) const ARGUMENTS: [&str; 2] = ["command", "cmd"];

pub(super) fn read(command: &str, disk: &Disk<'_>) -> Result<Reading, CallError> {
    walk::through(command, disk).into_reading(disk)
}

#[cfg(test)]
mod tests;
