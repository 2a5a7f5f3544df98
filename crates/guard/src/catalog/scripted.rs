//! What is declared only about a user's own tool.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// All that the engine needs in order to run it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Scripted {
    /// A file in the script folder.
    pub script: String,
    pub read_only: bool,
    /// Its own arguments, in the order of their declaration.
    pub params: Vec<(String, Passing)>,
    /// A JSON Schema for an object.
    pub output: Map<String, Value>,
    pub hints: Hints,
}

/// How an argument reaches the script.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Passing {
    AsGiven,
    Address,
    InputFile,
    OutputFile,
}

/// What its author tells clients. No policy goes by these.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Hints {
    pub title: Option<String>,
    pub idempotent: Option<bool>,
    pub destructive: Option<bool>,
}
