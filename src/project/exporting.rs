//! Writing a program to a host file.

use guard::error::CallError;
use guard::resolve::Destination;
use guard::{Export, ProgramArg};

use super::context::Context;
use crate::engine::blocking;

/// What an exported file holds.
pub enum Content {
    Packed,
    C,
    Patched,
    /// Made from the same program, earlier in the call.
    Text(String),
}

impl Context {
    /// Returns the size of the file.
    pub async fn export(
        &self,
        program: &ProgramArg<Export>,
        content: Content,
        to: Destination,
    ) -> Result<u64, CallError> {
        let (program, meaning) = self.read(&self.grant(program)?).await?;
        let op = match content {
            Content::Packed => "pack",
            Content::C => "read.export_c",
            Content::Patched => "read.export_file",
            Content::Text(text) => return blocking(move || to.write(text.as_bytes())).await,
        };
        let file = program.written_by(op).await;
        self.project.meanings.confirm(&meaning)?;
        blocking(move || to.write(file?)).await
    }
}
