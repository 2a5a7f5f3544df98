//! References to and from places.

use guard::catalog::args::OneOr;
use guard::error::CallError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::references::{XrefTargetResult, stored};
use crate::project::{Context, Program, ProgramFailure, Searched, Sought};
use crate::tools::args::ProgramOrSeveral;
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Lists what calls, reads or writes a target, with the function that each reference is in.
///
/// This is the way from a string or an import to the code that uses it. A `POSSIBLE_CALL` is a
/// virtual call that may or may not reach the target.
#[derive(Deserialize, JsonSchema)]
pub struct ListXrefsTo {
    #[serde(flatten)]
    targets: Targets,
}

impl Tool for ListXrefsTo {
    type Output = XrefList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        self.targets.list(cx, "to").await
    }
}

/// Lists what a target refers to: for a function's name the calls and data of its whole body, for
/// an address only those of that address.
#[derive(Deserialize, JsonSchema)]
pub struct ListXrefsFrom {
    #[serde(flatten)]
    targets: Targets,
}

impl Tool for ListXrefsFrom {
    type Output = XrefList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        self.targets.list(cx, "from").await
    }
}

#[derive(Deserialize, JsonSchema)]
struct Targets {
    #[serde(flatten)]
    programs: ProgramOrSeveral,
    /// An address, function or label, or a JSON array of several.
    target: OneOr<String>,
    #[serde(flatten)]
    page: Page<100>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct XrefList {
    pub program: String,
    pub direction: String,
    pub results: Vec<XrefTargetResult>,
    pub failures: Vec<ProgramFailure>,
}

impl Targets {
    async fn list(self, cx: &Context, direction: &str) -> Result<XrefList, CallError> {
        let Self { programs, target, page } = self;
        let only = match (&programs.program.0, cx.program_names(false).await?.as_slice()) {
            (OneOr::One(_), [only]) => Some(only.clone()),
            _ => None,
        };
        let (args, name_rows) =
            (&json!({"targets": target.as_slice(), "direction": direction}), only.is_none());
        let targets = target.as_slice();
        let rows_of = |program: Program| async move {
            let kept = if direction == "to" { stored(&program, targets).await? } else { None };
            let asked;
            let rows = match &kept {
                Some(rows) => rows,
                None => {
                    asked = program.recall::<Vec<XrefTargetResult>>("xrefs", args.clone()).await?;
                    &asked.value
                }
            };
            let paged = rows.iter().map(|row| {
                let xrefs = page.of(&row.xrefs);
                XrefTargetResult {
                    target: row.target.clone(),
                    program: name_rows.then(|| program.name()),
                    resolved_address: row.resolved_address.clone(),
                    resolved_kind: row.resolved_kind.clone(),
                    error: row.error.clone(),
                    total: row.total,
                    returned: xrefs.len(),
                    xrefs,
                }
            });
            Ok(paged.collect::<Vec<_>>())
        };
        let Searched { answers: results, failures, .. } =
            cx.each_program(programs.is_one(), Sought::Anything, rows_of).await?;
        Ok(XrefList {
            program: only.unwrap_or_else(|| "*".to_owned()),
            direction: direction.to_owned(),
            results: results.into_iter().flatten().collect(),
            failures,
        })
    }
}
