//! Which function of one build is which of another.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builds::{Comparison, Place};
use crate::project::Context;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// Pairs the functions of two builds, stripped ones too.
///
/// `old` is in `program`, and `new` in `other`. `confidence` is the chance that a pair is right,
/// from 0.5 up.
#[derive(Deserialize, JsonSchema)]
pub struct MatchFunctions {
    program: ProgramArg<Read>,
    other: ProgramArg<Read>,
    #[serde(flatten)]
    page: Page<100>,
}

impl Tool for MatchFunctions {
    type Output = FunctionMatches;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (old, new) = (cx.open(&self.program).await?, cx.open(&self.other).await?);
        let (builds, mut found) = (Comparison::of(cx, &old, &new).await?, Found::default());
        for pair in builds.pairs() {
            self.page.add(&mut found, || FunctionMatch {
                old: builds.old.place(pair.old),
                new: builds.new.place(pair.new),
                confidence: pair.confidence,
                matched_by: pair.by,
            });
        }
        Ok(FunctionMatches {
            program: old.name(),
            other: new.name(),
            total: found.total,
            returned: found.rows.len(),
            matches: found.rows,
        })
    }
}

#[derive(JsonSchema, Serialize)]
pub struct FunctionMatches {
    pub program: String,
    pub other: String,
    pub total: usize,
    pub returned: usize,
    pub matches: Vec<FunctionMatch>,
}

#[derive(JsonSchema, Serialize)]
pub struct FunctionMatch {
    pub old: Place,
    pub new: Place,
    pub confidence: f64,
    /// `name`, `code`, `references`, `calls` or `similarity`.
    pub matched_by: &'static str,
}
