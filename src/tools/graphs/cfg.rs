//! Basic blocks.

use guard::catalog::args::OneOr;
use guard::error::{CallError, ErrorKind};
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::tool::Tool;

/// Returns the control flow graph of functions: basic blocks and branches.
#[derive(Deserialize, JsonSchema)]
pub struct GetCfg {
    program: ProgramArg<Read>,
    /// A name or entry address, or a JSON array of several.
    function: OneOr<String>,
}

impl Tool for GetCfg {
    type Output = CfgBatch;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let results: Vec<FunctionCfg> =
            program.ask("cfg", json!({"functions": self.function.as_slice()})).await?;
        let (total, succeeded) = (results.len(), results.iter().filter(|row| row.ok).count());
        Ok(CfgBatch {
            program: program.name(),
            total,
            succeeded,
            failed: total - succeeded,
            results,
        })
    }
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
