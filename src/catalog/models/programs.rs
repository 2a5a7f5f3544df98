//! Results about programs, their import and their analysis.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::ErrorKind;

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
pub struct MemoryBlockList {
    pub program: String,
    pub total: usize,
    pub blocks: Vec<MemoryBlock>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramList {
    pub project: String,
    pub project_location: String,
    pub programs: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramFailure {
    pub program: String,
    pub error: String,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct DeleteResult {
    pub program: String,
    pub deleted: bool,
    pub deleted_project: bool,
    pub detail: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisResult {
    pub program: String,
    pub already_analyzed: bool,
    pub duration_seconds: f64,
    pub info: ProgramInfo,
    pub options_applied: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisBatchResult {
    pub results: Vec<AnalysisResult>,
    pub failures: Vec<ProgramFailure>,
    pub imported: usize,
    pub skipped: usize,
    pub duration_seconds: f64,
    pub jvm_starts: usize,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisOption {
    pub name: String,
    pub r#type: String,
    pub value: Value,
    pub default: Value,
    pub is_default: bool,
    pub analyzer: bool,
    pub description: Option<String>,
    pub choices: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisOptionList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub options: Vec<AnalysisOption>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ScriptResult {
    pub program: String,
    pub script: String,
    pub exit_code: i64,
    pub script_error: Option<String>,
    pub stdout_tail: String,
    /// Where the files that the script wrote are kept, if it wrote any.
    pub output_dir: Option<String>,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ExportResult {
    pub program: String,
    pub format: String,
    pub path: String,
    pub size: u64,
}
