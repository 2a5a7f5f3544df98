//! The programs in the project.

use guard::error::CallError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::Context;
use crate::tools::tool::Tool;

/// Lists the programs in the project.
///
/// That includes those imported in earlier sessions.
#[derive(Deserialize, JsonSchema)]
pub struct ListPrograms {
    /// Ask Ghidra instead of the stored index.
    refresh: bool,
}

impl Tool for ListPrograms {
    type Output = ProgramList;

    const LISTS_PROGRAMS: bool = true;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        Ok(ProgramList {
            project: cx.settings().project_name.clone(),
            project_location: cx.settings().project_location.to_string_lossy().into_owned(),
            programs: cx.program_names(self.refresh).await?,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramList {
    pub project: String,
    pub project_location: String,
    pub programs: Vec<String>,
}
