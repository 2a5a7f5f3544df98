//! What a worker is asked to do, and what it has made.

use guard::error::CallError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// It holds all that the result depends on, and nothing else: no path, program name or caller.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Job {
    /// Empty for callers without one.
    pub team: String,
    pub ghidra: String,
    /// The name and SHA-256 of the file to analyse, and then of its debug files.
    pub files: Vec<(String, String)>,
    pub options: Value,
}

impl Job {
    /// What its row and its objects go by.
    pub fn key(&self) -> String {
        let mut whole = json!(self);
        whole.sort_all_objects();
        hex::encode(Sha256::digest(whole.to_string()))
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Made {
    /// The SHA-256 of the packed program.
    pub program: String,
    /// That of its index.
    pub index: String,
    /// All that an import needs to know.
    pub summary: Value,
}

pub(super) fn parse<T: DeserializeOwned>(stored: &str) -> Result<T, CallError> {
    serde_json::from_str(stored).map_err(|error| CallError::failed("read the job", error))
}
