//! Where one value comes from, or where it goes.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::flow::{self, Direction, End, Start, Step};
use super::loading;
use crate::project::{Context, Program};
use crate::tools::args::count;
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

const MOST_ENDS_SHOWN: usize = 50;

/// Follows a `variable`, or an `argument` of the call at `address`, across functions.
///
/// A `variable` needs its `function`. Arguments are counted from 1, and 0 is the call's result. What
/// a pointer points to is followed too. `steps` are the lines that handle the value, the nearest
/// first, and `ends` say where each way stops and why. `depth` counts the calls and globals on one
/// way. The first call decompiles the whole program.
#[derive(Deserialize, JsonSchema)]
pub struct TraceValue {
    program: ProgramArg<Read>,
    function: Option<String>,
    variable: Option<String>,
    address: Option<String>,
    #[schemars(range(min = 0))]
    argument: Option<i64>,
    #[schemars(extend("enum" = ["back", "forward"], "default" = "back"), with = "String")]
    direction: Direction,
    #[schemars(extend("default" = 5), range(min = 0))]
    depth: i64,
    #[serde(flatten)]
    page: Page<100>,
}

#[derive(JsonSchema, Serialize)]
pub struct ValueTrace {
    program: String,
    total: usize,
    returned: usize,
    steps: Vec<Step>,
    ends_total: usize,
    /// The first 50.
    ends: Vec<End>,
}

impl Tool for TraceValue {
    type Output = ValueTrace;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let (function, start) = self.start(&program).await?;
        let graph = loading::graph(cx, &program).await?;
        let (direction, depth) = (self.direction, count(self.depth));
        let trace = cx
            .compute(move |budget| {
                flow::trace(&graph.value, (&function, start), direction, depth, budget)
            })
            .await?;
        let steps = self.page.of(&trace.steps);
        Ok(ValueTrace {
            program: program.name(),
            total: trace.steps.len(),
            returned: steps.len(),
            steps,
            ends_total: trace.ends.len(),
            ends: trace.ends.into_iter().take(MOST_ENDS_SHOWN).collect(),
        })
    }
}

impl TraceValue {
    /// The function's entry address, and what to follow in it.
    async fn start(&self, program: &Program) -> Result<(String, Start), CallError> {
        let is_variable = self.function.is_some() && self.variable.is_some();
        let is_argument = self.address.is_some() && self.argument.is_some();
        let has_both =
            self.variable.is_some() && (self.address.is_some() || self.argument.is_some());
        if has_both || !(is_variable || is_argument) {
            let message = "give either `function` and `variable`, or `address` and `argument`";
            return Err(CallError::bad_argument(message));
        }
        #[derive(Deserialize)]
        struct Found {
            function: String,
            address: Option<String>,
            places: Vec<flow::Place>,
        }
        let args =
            json!({"function": self.function, "variable": self.variable, "address": self.address});
        let Found { function, address, places } = program.ask("trace_start", args).await?;
        let argument =
            address.zip(self.argument).map(|(at, number)| Start::Argument(at, count(number)));
        Ok((function, argument.unwrap_or(Start::Variable(places))))
    }
}
