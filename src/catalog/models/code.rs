//! Results about functions, their code and their bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ErrorKind;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionSummary {
    pub name: String,
    pub address: String,
    pub size: u64,
    pub signature: String,
    pub calling_convention: Option<String>,
    pub is_thunk: bool,
    pub is_external: bool,
    /// The class, namespace or library that holds it.
    pub namespace: Option<String>,
    /// The name, qualified if others share it.
    #[serde(default, skip_serializing)]
    pub label: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub functions: Vec<FunctionSummary>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionDetail {
    pub name: String,
    pub address: String,
    pub size: u64,
    pub signature: String,
    pub calling_convention: Option<String>,
    pub is_thunk: bool,
    pub is_external: bool,
    pub queried_address: String,
    pub is_entry_point: bool,
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Decompilation {
    pub program: String,
    pub name: String,
    pub address: String,
    pub signature: Option<String>,
    pub c: String,
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct DecompilationResult {
    pub target: String,
    pub name: Option<String>,
    pub address: Option<String>,
    pub signature: Option<String>,
    pub c: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct DecompilationBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<DecompilationResult>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Disassembly {
    pub program: String,
    pub target: String,
    pub resolved_address: String,
    pub listing_starts_at: Option<String>,
    pub skipped_bytes: i64,
    pub scope: String,
    pub instruction_count: usize,
    pub truncated: bool,
    pub listing: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BytesRead {
    pub program: String,
    pub address: String,
    pub requested_size: i64,
    pub size: u64,
    pub hex: String,
    pub ascii: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct BytesReadResult {
    pub target: String,
    pub address: Option<String>,
    pub requested_size: Option<i64>,
    pub size: Option<u64>,
    pub hex: Option<String>,
    pub ascii: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BytesReadBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<BytesReadResult>,
}
