//! What Ghidra says of a program that the project itself has use for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct MemoryBlock {
    pub name: String,
    pub start: String,
    pub end: String,
    pub size: u64,
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramInfo {
    pub name: String,
    pub executable_path: Option<String>,
    pub executable_format: Option<String>,
    pub md5: Option<String>,
    pub sha256: Option<String>,
    pub language_id: String,
    pub compiler_spec_id: String,
    pub image_base: String,
    pub function_count: usize,
    pub symbol_count: usize,
    pub memory_blocks: Vec<MemoryBlock>,
}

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
    /// For a thunk: the entry of the function that it leads to in the end.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub destination: Option<String>,
}

impl FunctionSummary {
    pub fn has_code(&self) -> bool {
        !self.is_thunk && !self.is_external
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct StringHit {
    pub address: String,
    pub length: usize,
    pub value: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolEntry {
    pub name: String,
    pub address: Option<String>,
    pub kind: String,
    pub namespace: Option<String>,
    pub is_external: bool,
    pub source_type: Option<String>,
    pub value: Option<String>,
}

/// What the op `symbols` can list.
pub const SYMBOL_KINDS: [&str; 7] =
    ["import", "export", "data", "class", "namespace", "label", "function"];
