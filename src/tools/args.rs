//! Arguments that many tools share.

use guard::catalog::args::{OneOr, ProgramsArg};
use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::project::{Context, Program};

/// A number as a count: a negative one is none.
pub fn count(number: i64) -> usize {
    usize::try_from(number).unwrap_or(0)
}

/// Opens the `program` of an edit or an export. It is denied unless the call was judged as a read too.
pub async fn open_too(cx: &Context) -> Result<Program, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: ProgramArg<Read>,
    }

    cx.open(&cx.permit().parse::<Args>()?.program).await
}

#[derive(Deserialize, JsonSchema)]
pub struct ProgramOrSeveral {
    /// A program, a JSON array of several, or `*` for all.
    pub program: ProgramsArg,
}

impl ProgramOrSeveral {
    pub fn is_one(&self) -> bool {
        matches!(&self.program.0, OneOr::One(name) if name != "*")
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct AnyPrograms {
    /// Omit for every program.
    #[expect(dead_code, reason = "the guard acts on it")]
    programs: Option<ProgramsArg>,
}

#[derive(Deserialize, JsonSchema)]
pub struct FromLine {
    /// Where to start, to read on in a result that was cut.
    #[schemars(extend("default" = 1), range(min = 1))]
    pub start_line: i64,
}
