//! Handing a program over as a file.

use guard::catalog::args::{DestinationArg, Replace};
use guard::error::CallError;
use guard::{Export, ProgramArg};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::{Context, Format};
use crate::tools::tool::Tool;

/// Writes a program to a file on the server's disk.
///
/// Use it to hand work to a person or another tool.
#[derive(Deserialize, JsonSchema)]
pub struct ExportProgram {
    program: ProgramArg<Export>,
    /// The file to write, in a folder that exists.
    #[schemars(length(min = 1))]
    path: DestinationArg,
    /// `gzf` opens in Ghidra; `c` is all the code; `patched` is the file with its patches.
    #[schemars(extend("default" = "gzf"))]
    format: Format,
    /// Replace a file that is there. Counts as a delete.
    overwrite: Replace,
}

impl Tool for ExportProgram {
    type Output = ExportResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let destination = cx.permit().destination(&self.path.0, self.overwrite.0)?;
        let path = destination.path.clone();
        let size = cx.export(&self.program, self.format, destination).await?;
        Ok(ExportResult { program: self.program.name().into(), format: self.format, path, size })
    }
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
pub struct ExportResult {
    pub program: String,
    #[schemars(with = "String")]
    pub format: Format,
    pub path: String,
    pub size: u64,
}
