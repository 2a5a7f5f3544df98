//! The kinds of thing that a call can do.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What an act does. Policies are written in these terms.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Reading a program.
    Read,
    /// Changing a program.
    Edit,
    /// Reading a host file.
    Import,
    /// Writing a host file.
    Export,
    /// Running code.
    Script,
    /// Removing or replacing something.
    Delete,
    Network,
    /// Whatever a tool that no catalog describes may do.
    Unknown,
    /// Emulating a program, or running code that can only make calls, each of which is judged.
    Compute,
}

impl Effect {
    pub const ALL: [Self; 9] = [
        Self::Read,
        Self::Edit,
        Self::Import,
        Self::Export,
        Self::Script,
        Self::Delete,
        Self::Network,
        Self::Unknown,
        Self::Compute,
    ];
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
