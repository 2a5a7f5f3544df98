//! Results about searches.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ProgramFailure;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct InstructionHit {
    pub address: String,
    pub function: Option<String>,
    pub instruction: String,
    pub operand: Option<usize>,
    pub value: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct InstructionHitList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub hits: Vec<InstructionHit>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct InstructionSearchResults {
    pub query: String,
    pub programs_searched: usize,
    pub total: usize,
    pub results: Vec<InstructionHitList>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct CodeMatch {
    pub function: String,
    pub address: String,
    pub score: Option<f64>,
    pub line_number: Option<usize>,
    pub line: Option<String>,
    pub match_count: Option<usize>,
    pub snippet: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CodeSearchResults {
    pub program: String,
    pub query: String,
    pub mode: String,
    pub backend: String,
    pub indexed_functions: usize,
    pub from_cache: bool,
    pub returned: usize,
    pub matches: Vec<CodeMatch>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CodeSearchProjectResults {
    pub query: String,
    pub mode: String,
    pub backend: String,
    pub programs_searched: usize,
    pub total_matches: usize,
    pub results: Vec<CodeSearchResults>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CodeCacheCleared {
    pub program: String,
    pub cleared: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct MemoryHit {
    pub address: String,
    pub encoding: String,
    pub block: Option<String>,
    pub in_function: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct MemorySearchResults {
    pub program: String,
    pub query: String,
    pub count: usize,
    pub truncated: bool,
    pub hits: Vec<MemoryHit>,
}
