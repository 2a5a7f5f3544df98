//! Handing a program over as a file.

use guard::catalog::args::{DestinationArg, Replace};
use guard::error::CallError;
use guard::{Export, ProgramArg};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::report::report;
use crate::project::{Content, Context};
use crate::tools::args::open_too;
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
    /// `gzf` opens in Ghidra; `c` is all the code; `patched` is the file with its patches; `report` is Markdown, for a `*.report.md`.
    #[schemars(extend("default" = "gzf"))]
    format: Format,
    /// Replace a file that is there. Counts as a delete.
    overwrite: Replace,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Gzf,
    C,
    Patched,
    Report,
}

impl Tool for ExportProgram {
    type Output = ExportResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let destination = cx.permit().destination(&self.path.0, self.overwrite.0)?;
        let path = destination.path.clone();
        let content = match self.format {
            Format::Gzf => Content::Packed,
            Format::C => Content::C,
            Format::Patched => Content::Patched,
            Format::Report => Content::Text(report(cx, open_too(cx).await?).await?),
        };
        let size = cx.export(&self.program, content, destination).await?;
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
