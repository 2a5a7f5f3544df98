//! What resolving needs to know about the server behind the guard.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::CallError;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Program {
    pub name: String,
    /// The host file that it was imported from.
    pub origin: Option<PathBuf>,
}

/// Asked only about calls that nothing else has denied. No method changes anything.
#[async_trait]
pub trait Inventory: Send + Sync {
    /// False for a server that cannot list them. Nothing else is asked of that one.
    fn knows_programs(&self) -> bool {
        true
    }

    /// Every program, sorted by name. Most calls ask, so this must be cheap while nothing changes.
    async fn programs(&self) -> Result<Vec<Program>, CallError>;

    /// The name that importing `file` gives its program, and that a forced import replaces.
    fn program_name(&self, file: &Path) -> String;

    /// The source of one of Ghidra's own scripts.
    async fn bundled_script(&self, name: &str) -> Result<Option<Vec<u8>>, CallError>;

    /// Whether the `define_type` edit `edit` names a type that `program` already has.
    async fn replaces_type(&self, program: &str, edit: &Value) -> Result<bool, CallError>;
}
