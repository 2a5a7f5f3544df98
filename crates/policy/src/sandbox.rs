//! What a policy lets Ghidra and its scripts use.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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
    pub fn are_within(&self, other: &Self, has_sandbox: bool) -> bool {
        let Access { read, write } = &other.extra;
        let is_below = |folder: &PathBuf, granted: &[PathBuf]| {
            granted.iter().any(|top| folder.starts_with(top))
        };
        self.extra.read.iter().all(|folder| is_below(folder, read) || is_below(folder, write))
            && self.extra.write.iter().all(|folder| is_below(folder, write))
            && (self.required || !other.required || has_sandbox)
    }
}
