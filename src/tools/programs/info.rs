//! A program's format and memory map.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::Context;
use crate::project::tables::{MemoryBlock, ProgramInfo};
use crate::tools::tool::Tool;

/// Returns a program's format, processor, hashes, image base and memory map.
///
/// It also counts its functions and symbols.
#[derive(Deserialize, JsonSchema)]
pub struct GetProgramInfo {
    program: ProgramArg<Read>,
}

impl Tool for GetProgramInfo {
    type Output = ProgramInfo;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        cx.open(&self.program).await?.info().await
    }
}

/// Lists a program's sections and segments, with their ranges and permissions.
#[derive(Deserialize, JsonSchema)]
pub struct ListMemoryBlocks {
    program: ProgramArg<Read>,
}

impl Tool for ListMemoryBlocks {
    type Output = MemoryBlockList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let blocks = program.info().await?.memory_blocks;
        Ok(MemoryBlockList { program: program.name(), total: blocks.len(), blocks })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct MemoryBlockList {
    pub program: String,
    pub total: usize,
    pub blocks: Vec<MemoryBlock>,
}
