//! Results about edits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ErrorKind;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EditResult {
    pub index: usize,
    pub kind: String,
    pub ok: bool,
    pub detail: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EditBatchResult {
    pub program: String,
    pub applied: usize,
    pub failed: usize,
    pub results: Vec<EditResult>,
}
