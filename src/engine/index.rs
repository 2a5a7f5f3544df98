//! The list of a project's programs, stored so that reading it needs no Ghidra.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::ProjectFolder;
use crate::error::CallError;
use crate::store::{self, Stored};

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Entry {
    pub name: String,
    pub md5: Option<String>,
    pub sha256: Option<String>,
    /// The MD5 of the imported file, which for a `.gzf` is not the program's.
    pub source_md5: Option<String>,
    pub origin: Option<PathBuf>,
    pub processor: Option<String>,
    pub cspec: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Index {
    /// The project's fingerprint from just before the programs were listed.
    pub fingerprint: String,
    pub programs: Vec<Entry>,
}

impl Stored for Index {
    const VERSION: u32 = 1;
}

impl Index {
    /// The stored index, unless it is missing, damaged, or older than the project.
    pub fn current(folder: &ProjectFolder) -> Result<Option<Self>, CallError> {
        match Self::load(&folder.file("index.json")) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                Err(folder.failed("read the index of", error))
            }
            stored => {
                Ok(stored.ok().flatten().filter(|index| index.fingerprint == folder.fingerprint()))
            }
        }
    }

    /// A program with the processor that most of them have.
    pub fn typical(&self) -> Option<&Entry> {
        let mut counts = HashMap::new();
        self.programs.iter().max_by_key(|entry| {
            *counts.entry((&entry.processor, &entry.cspec)).and_modify(|n| *n += 1).or_insert(1)
        })
    }

    /// Also writes the plain list of names that ghidra-headless-mcp reads.
    pub fn store(&self, folder: &ProjectFolder) -> io::Result<()> {
        let names: Vec<_> = self.programs.iter().map(|program| &program.name).collect();
        store::replace(&folder.file("programs.json"), &serde_json::to_vec_pretty(&names)?)?;
        self.save(&folder.file("index.json"))
    }
}
