//! Writing a program to a host file.

use guard::error::CallError;
use guard::resolve::Destination;
use guard::{Export, ProgramArg};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::Context;
use crate::engine::blocking;

#[derive(Clone, Copy, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Gzf,
    C,
    Patched,
}

impl Context {
    /// Returns the size of the file.
    pub async fn export(
        &self,
        program: &ProgramArg<Export>,
        format: Format,
        to: Destination,
    ) -> Result<u64, CallError> {
        let op = match format {
            Format::Gzf => "pack",
            Format::C => "read.export_c",
            Format::Patched => "read.export_file",
        };
        let (program, meaning) = self.read(&self.grant(program)?).await?;
        let file = program.written_by(op).await;
        self.project.meanings.confirm(&meaning)?;
        blocking(move || to.write(file?)).await
    }
}
