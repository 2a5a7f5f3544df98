//! What resolving needs to know about the server behind the guard.

use std::fs::File;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::{Input, Placement};
use crate::call::Caller;
use crate::error::CallError;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Program {
    /// Only a label: it can come to mean another program.
    pub name: String,
    pub identity: Identity,
    pub hashes: Hashes,
}

/// What is judged of a program, beside its name.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Identity {
    /// Empty on a server that has no such thing.
    pub id: String,
    /// The host files that its bytes came from.
    pub origins: Vec<PathBuf>,
}

/// Of the file that a program was made from.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Hashes {
    pub md5: Option<String>,
    pub sha256: Option<String>,
    /// The MD5 of the imported file, which for a `.gzf` is not the program's.
    pub source_md5: Option<String>,
}

impl Program {
    /// One of which no more is known than this.
    pub fn named(name: String, origin: Option<PathBuf>) -> Self {
        let identity = Identity { id: String::new(), origins: Vec::from_iter(origin) };
        Self { name, identity, hashes: Hashes::default() }
    }
}

/// Edits to try in order on a copy of a program.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Rehearsal {
    pub program: String,
    pub caller: Caller,
    pub edits: Vec<Value>,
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

    /// Whose history goes by this name, with the origin of every program that it tells of. None
    /// leaves it at the program of that name.
    async fn history(&self, _name: &str) -> Result<Option<Identity>, CallError> {
        Ok(None)
    }

    /// The plain name that importing `file` gives its program, and that a forced import replaces.
    fn program_name(&self, file: &Path) -> String {
        file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Where `file` goes among `programs` without replacing any. A chosen `name` is not altered.
    fn place(
        &self,
        name: &str,
        _is_chosen: bool,
        _file: &Input,
        _programs: &[Program],
    ) -> Placement {
        Placement::New(name.to_owned())
    }

    /// A copy of what `container` holds under `name`, which is then judged like any file.
    fn member(&self, _container: &File, _name: &str) -> Result<Option<File>, CallError> {
        Ok(None)
    }

    /// The source of one of Ghidra's own scripts.
    async fn bundled_script(&self, _name: &str) -> Result<Option<Vec<u8>>, CallError> {
        Ok(None)
    }

    /// For each edit, whether it would replace a type that is not the caller's own. This has Ghidra
    /// parse the caller's text, so the guard asks only once the rest of the call is allowed and logged.
    async fn replaces_types(&self, rehearsal: &Rehearsal) -> Result<Vec<bool>, CallError> {
        Ok(vec![true; rehearsal.edits.len()])
    }
}
