//! Running an agent's own Python. `surfaces/code` does it, since that makes calls.

use guard::catalog::args::Python;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Runs Python in which every tool is a function with the same keyword arguments, and returns the
/// last expression and what was printed. Use it to ask about a whole program, or to decode and
/// annotate in one call: only your answer comes back.
/// `[f["name"] for f in list_functions(program="fw", limit=0)["functions"] if "strcpy(" in
/// decompile_function(program="fw", function=f["address"])["c"]]`. Addresses are hex strings. A
/// failed call raises `ToolError` (`.kind`, `.message`). It has re, json, struct, base64, hashlib,
/// zlib and collections, but no files, `yield` or inheritance.
#[derive(Deserialize, JsonSchema)]
pub struct RunCode {
    /// Python source.
    pub code: Python,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct CodeResult {
    #[schemars(extend("type" = ["object", "array", "string", "number", "boolean", "null"]))]
    pub result: Value,
    pub stdout: String,
    pub calls: usize,
}
