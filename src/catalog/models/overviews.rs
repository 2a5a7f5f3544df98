//! Results that gather what would otherwise take several calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Comment, PathStep, StringHit};

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct NotableGroup {
    pub category: String,
    pub total: usize,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct NotableString {
    pub category: String,
    pub address: String,
    pub value: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RankedFunction {
    pub name: String,
    pub address: String,
    pub size: u64,
    pub callers: usize,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramSummary {
    pub program: String,
    pub executable_format: Option<String>,
    pub language_id: String,
    pub compiler_spec_id: String,
    pub image_base: String,
    pub sha256: Option<String>,
    pub function_count: usize,
    pub string_count: usize,
    pub import_count: usize,
    pub libraries: Vec<String>,
    pub entry_points: Vec<PathStep>,
    pub notable_imports: Vec<NotableGroup>,
    pub notable_strings: Vec<NotableString>,
    pub largest_functions: Vec<RankedFunction>,
    pub most_called_functions: Vec<RankedFunction>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionDescription {
    pub program: String,
    pub name: String,
    pub namespace: Option<String>,
    pub address: String,
    pub size: u64,
    pub signature: String,
    pub c: String,
    pub callers: Vec<PathStep>,
    pub callees: Vec<PathStep>,
    pub strings: Vec<StringHit>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BuiltFunction {
    pub name: String,
    pub address: String,
    pub size: u64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChangedFunction {
    pub old: BuiltFunction,
    pub new: BuiltFunction,
    /// `name`, `references`, `calls` or `similarity`.
    pub matched_by: String,
    pub similarity: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramDiff {
    pub program: String,
    pub other: String,
    pub unchanged_count: usize,
    pub changed_count: usize,
    pub added_count: usize,
    pub removed_count: usize,
    pub changed: Vec<ChangedFunction>,
    pub added: Vec<BuiltFunction>,
    pub removed: Vec<BuiltFunction>,
}
