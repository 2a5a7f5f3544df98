//! Deleting a program.

use guard::error::CallError;
use guard::{Delete, ProgramArg};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::Context;
use crate::tools::tool::Tool;

/// Deletes a program and all its edits from the project. The default policy denies this.
///
/// The file that it came from stays.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteProgram {
    pub program: ProgramArg<Delete>,
}

impl Tool for DeleteProgram {
    type Output = DeleteResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let deleted_project = cx.delete(&self.program).await?;
        let shown = quoted(self.program.name());
        let detail = match deleted_project {
            true => format!("deleted {shown}, and the project, which held nothing else"),
            false => format!("deleted {shown} with its analysis and annotations"),
        };
        Ok(DeleteResult {
            program: self.program.name().into(),
            deleted: true,
            deleted_project,
            detail,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct DeleteResult {
    pub program: String,
    pub deleted: bool,
    pub deleted_project: bool,
    pub detail: String,
}
