//! Results about references, call graphs and control flow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ProgramFailure;
use crate::error::ErrorKind;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct XrefEntry {
    pub from_address: String,
    pub to_address: String,
    pub ref_type: String,
    pub is_primary: bool,
    pub from_function: Option<String>,
    pub from_function_address: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct XrefTargetResult {
    pub target: String,
    pub program: Option<String>,
    pub resolved_address: Option<String>,
    pub resolved_kind: Option<String>,
    pub error: Option<String>,
    pub total: usize,
    pub returned: usize,
    pub xrefs: Vec<XrefEntry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct XrefList {
    pub program: String,
    pub direction: String,
    pub results: Vec<XrefTargetResult>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallGraphNode {
    pub id: String,
    pub name: String,
    pub address: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallGraph {
    pub program: String,
    pub function: String,
    pub address: String,
    pub direction: String,
    pub requested_depth: usize,
    pub reached_depth: usize,
    pub node_count: usize,
    pub edge_count: usize,
    pub truncated: bool,
    pub nodes: Vec<CallGraphNode>,
    pub mermaid: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BasicBlock {
    pub start: String,
    pub end: String,
    pub size: u64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CfgEdge {
    pub source: String,
    pub target: String,
    pub kind: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionCfg {
    pub target: String,
    pub ok: bool,
    pub function: Option<String>,
    pub address: Option<String>,
    pub block_count: Option<usize>,
    pub edge_count: Option<usize>,
    pub blocks: Vec<BasicBlock>,
    pub edges: Vec<CfgEdge>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CfgBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<FunctionCfg>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct PathStep {
    pub name: String,
    pub address: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallPaths {
    pub program: String,
    pub source: String,
    pub target: String,
    pub max_depth: usize,
    pub path_count: usize,
    pub truncated: bool,
    pub paths: Vec<Vec<PathStep>>,
}
