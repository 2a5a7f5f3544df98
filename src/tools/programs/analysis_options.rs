//! A program's analyzers and their settings.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::project::Context;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// Lists a program's analyzers and their settings, with current and default values.
///
/// Use it to find the names for `analyzer_options`.
#[derive(Deserialize, JsonSchema)]
pub struct ListAnalysisOptions {
    program: ProgramArg<Read>,
    /// A regex to find in the option's name, in any case.
    pattern: Option<String>,
    /// Only the switches that turn an analyzer on or off.
    analyzers_only: bool,
    #[serde(flatten)]
    page: Page<500>,
}

impl Tool for ListAnalysisOptions {
    type Output = AnalysisOptionList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, program) = (Filter::new(&self.pattern, &None)?, cx.open(&self.program).await?);
        let table = program.table("analysis_options", json!({})).await?;
        let matches = move |filter: &Filter, option: &AnalysisOption| {
            (option.analyzer || !self.analyzers_only) && filter.matches(&option.name)
        };
        let Found { total, rows } = self.page.select(cx, table, filter, matches).await?;
        Ok(AnalysisOptionList {
            program: program.name(),
            total,
            returned: rows.len(),
            options: rows,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisOptionList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub options: Vec<AnalysisOption>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisOption {
    pub name: String,
    pub r#type: String,
    pub value: Value,
    pub default: Value,
    pub is_default: bool,
    pub analyzer: bool,
    pub description: Option<String>,
    pub choices: Option<Vec<String>>,
}
