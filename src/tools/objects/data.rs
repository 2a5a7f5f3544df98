//! Memory as typed values.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::project::Context;
use crate::tools::tool::Tool;

/// Reads memory as a C type, or a table of them, into JSON with its pointers named.
///
/// It changes nothing. A pointer is null, or has `address` and, where there is one, `name` and
/// `string`. With `count`, `value` is a list.
#[derive(Deserialize, JsonSchema)]
pub struct ReadData {
    program: ProgramArg<Read>,
    /// An address, a label, or a sum such as `table+0x10`.
    #[schemars(length(min = 1))]
    address: String,
    /// By default the one it has.
    r#type: Option<String>,
    /// How many to read, one after another.
    #[schemars(range(min = 1))]
    count: Option<i64>,
}

impl Tool for ReadData {
    type Output = Data;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let args = json!({"address": self.address, "type": self.r#type, "count": self.count});
        cx.open(&self.program).await?.ask("typed_data", args).await
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Data {
    pub program: String,
    pub address: String,
    pub r#type: String,
    /// Of one value, in bytes.
    pub size: u64,
    pub count: u64,
    #[schemars(extend("type" = ["object", "array", "string", "number", "boolean", "null"]))]
    pub value: Value,
}
