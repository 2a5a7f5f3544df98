//! Code as instructions.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::tool::Tool;

pub const MOST_INSTRUCTIONS: i64 = 200;

/// Returns instructions: for a name those of that function, for an address those from there on.
///
/// Each is on a line. Use it where the decompiled code looks wrong.
#[derive(Deserialize, JsonSchema)]
pub struct Disassemble {
    program: ProgramArg<Read>,
    /// A function's name, a label or an address.
    target: String,
    /// How many instructions, up to 200.
    #[schemars(extend("default" = 20), range(min = 1))]
    count: i64,
    /// Show each instruction's bytes.
    include_bytes: bool,
}

impl Tool for Disassemble {
    type Output = Disassembly;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let count = self.count.min(MOST_INSTRUCTIONS);
        let args =
            json!({"target": self.target, "count": count, "include_bytes": self.include_bytes});
        cx.open(&self.program).await?.ask("disassemble", args).await
    }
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
