//! Results about strings and symbols.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ProgramFailure;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct StringHit {
    pub address: String,
    pub length: usize,
    pub value: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct StringList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub strings: Vec<StringHit>,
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

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolList {
    pub program: String,
    pub kind: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub symbols: Vec<SymbolEntry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolListProject {
    pub kind: String,
    pub programs_searched: usize,
    pub total: usize,
    pub results: Vec<SymbolList>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolLocation {
    pub program: String,
    pub internal_name: Option<String>,
    pub roles: Vec<String>,
    pub address: Option<String>,
    pub library: Option<String>,
    pub library_program: Option<String>,
    pub thunk_target: Option<String>,
    pub thunk_library: Option<String>,
    pub is_thunk: bool,
    pub is_terminal: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolChain {
    pub name: String,
    pub layers: Vec<SymbolLocation>,
    pub terminal_program: Option<String>,
    pub absent_from: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct SymbolResolution {
    pub programs_searched: usize,
    pub results: Vec<SymbolChain>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Comment {
    pub address: String,
    pub comment_type: String,
    pub comment: String,
    pub function: Option<String>,
    pub function_address: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CommentList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub comments: Vec<Comment>,
}
