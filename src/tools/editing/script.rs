//! Running a script.

use guard::catalog::args::{ReadOnly, ScriptArgs, ScriptName, ScriptSource};
use guard::error::CallError;
use guard::{ProgramArg, Run};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::project::{Context, ScriptResult};
use crate::tools::tool::Tool;

/// Runs a Ghidra script, or Java given as `source`, on a copy of one program, in a sandbox. The
/// default policy asks a person first, so prefer `run_code`.
///
/// It returns the end of the script's output and the files that it wrote. If the script throws or
/// does not compile, the result starts with `ok: false` and `script_error`.
#[derive(Deserialize, JsonSchema)]
pub struct RunGhidraScript {
    program: ProgramArg<Run>,
    /// A file in the server's script folder, or one of Ghidra's own.
    #[expect(dead_code, reason = "the guard acts on it")]
    script_name: Option<ScriptName>,
    /// The script's arguments.
    script_args: Option<ScriptArgs>,
    /// No analysis runs, so both stages see the same program.
    #[schemars(extend("enum" = ["post", "pre"], "default" = "post", "x-literal" = true))]
    #[expect(dead_code, reason = "callers of ghidra-headless-mcp pass it")]
    stage: String,
    /// False keeps the script's changes.
    #[schemars(extend("default" = true))]
    read_only: ReadOnly,
    /// Java, in place of `script_name`: a whole script, or the statements of its `run`.
    #[expect(dead_code, reason = "the guard acts on it")]
    source: Option<ScriptSource>,
}

impl Tool for RunGhidraScript {
    type Output = ScriptResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let args = self.script_args.map(|ScriptArgs(args)| args).unwrap_or_default();
        cx.run_script(&self.program, self.read_only.0, args).await
    }
}
