//! Comments.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::given;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::filter::Filter;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// Lists comments by address.
///
/// They are those of earlier work, and those that analysis left.
#[derive(Deserialize, JsonSchema)]
pub struct ListComments {
    program: ProgramArg<Read>,
    /// A regex to find in the comment, in any case.
    pattern: Option<String>,
    /// Only those in this function.
    function: Option<String>,
    #[serde(flatten)]
    page: Page<200>,
}

impl Tool for ListComments {
    type Output = CommentList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (filter, program) = (Filter::new(&self.pattern, &None)?, cx.open(&self.program).await?);
        let within = match given(&self.function) {
            Some(name) => Some(program.function(name).await?),
            None => None,
        };
        let matches = move |filter: &Filter, comment: &Comment| {
            within.as_ref().is_none_or(|function| {
                comment.function_address.as_ref() == Some(&function.value.address)
            }) && filter.matches(&comment.comment)
        };
        let Found { total, rows } = self
            .page
            .select(cx, program.table("comments", json!({})).await?, filter, matches)
            .await?;
        Ok(CommentList { program: program.name(), total, returned: rows.len(), comments: rows })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CommentList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Comment {
    pub address: String,
    pub comment_type: String,
    pub comment: String,
    pub function: Option<String>,
    pub function_address: Option<String>,
}
