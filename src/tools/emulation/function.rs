//! One call of a function.

use guard::catalog::args::Values;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use crate::project::Context;
use crate::tools::tool::Tool;

/// Runs a function on given arguments in an emulator.
///
/// It returns the result, each buffer as it ends, and the strings and calls that were made. The
/// common memory and string functions of libc and Win32 are modelled. Unless `stopped` is null the
/// function did not finish, and `stopped` says where and why. Each argument is one word, unless
/// `set_function_prototype` has given it a type.
#[derive(Deserialize, JsonSchema)]
pub struct EmulateFunction {
    program: ProgramArg<Read>,
    /// A name or an entry address.
    function: String,
    /// Each a number, or a buffer of `string`, `hex` or `size` zeros.
    arguments: Option<Values>,
    /// The most instructions to run.
    #[schemars(extend("default" = 5_000_000), range(min = 1, max = 1_000_000_000))]
    max_steps: i64,
}

impl Tool for EmulateFunction {
    type Output = Emulation;

    const EMULATES: bool = true;

    async fn run(self, cx: &Context) -> Result<Emulation, CallError> {
        let program = cx.open(&self.program).await?;
        let arguments = self.arguments.map(|values| values.0);
        let args =
            json!({"function": self.function, "arguments": arguments, "max_steps": self.max_steps});
        Ok(Emulation { program: program.name(), ..program.ask("emulate", args).await? })
    }
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Emulation {
    #[serde(default)]
    program: String,
    function: String,
    stopped: Option<Stopped>,
    /// Without a prototype, the register for integer results as an unsigned number.
    return_value: Option<Number>,
    return_hex: Option<String>,
    /// The text that the result points to.
    return_string: Option<String>,
    arguments: Vec<Argument>,
    strings: Vec<String>,
    calls: Vec<Call>,
    steps: u64,
}

/// All is null for a number.
#[derive(Deserialize, JsonSchema, Serialize)]
struct Argument {
    address: Option<String>,
    /// A byte that is not known is `??`.
    hex: Option<String>,
    string: Option<String>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Call {
    /// What was called.
    function: String,
    /// The instruction that called it.
    address: String,
    count: u64,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Stopped {
    reason: Reason,
    message: String,
    address: String,
    function: Option<String>,
    instruction: Option<String>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    Import,
    Instruction,
    Undefined,
    Fault,
    Steps,
    Memory,
}
