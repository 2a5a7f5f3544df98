//! The strings that exist only while a program runs.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Finds strings that code builds on the stack or decodes.
///
/// It emulates each function, so it needs no knowledge of the encoding. A string that depends on
/// input, such as a key from a file, is not found: give that to `emulate_function`.
#[derive(Deserialize, JsonSchema)]
pub struct RecoverStrings {
    program: ProgramArg<Read>,
    /// Only what this one makes or decodes.
    function: Option<String>,
    #[serde(flatten)]
    page: Page<200>,
}

impl Tool for RecoverStrings {
    type Output = RecoveredStrings;

    const EMULATES: bool = true;

    async fn run(self, cx: &Context) -> Result<RecoveredStrings, CallError> {
        let program = cx.open(&self.program).await?;
        let args = json!({"function": self.function});
        let table = program.table::<Recovered>("recover_strings", args).await?;
        let strings = self.page.of(&table.value);
        let (total, returned) = (table.value.len(), strings.len());
        Ok(RecoveredStrings { program: program.name(), total, returned, strings })
    }
}

#[derive(JsonSchema, Serialize)]
pub struct RecoveredStrings {
    program: String,
    total: usize,
    returned: usize,
    strings: Vec<Recovered>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
struct Recovered {
    value: String,
    kind: Kind,
    function: String,
    /// The call that makes it, or else the first call, return or end of a loop at which it is whole.
    address: String,
    /// The function that this call leads to, if the call makes it.
    decoder: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Stack,
    Decoded,
}
