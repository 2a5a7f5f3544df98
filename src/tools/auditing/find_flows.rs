//! The ways from input to a dangerous call.

use guard::catalog::args::OneOr;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::flow::{self, End, Findings, Flow, Graph, Wanted};
use super::loading;
use crate::project::tables::{FunctionSummary, ProgramInfo};
use crate::project::{Answer, Context, Program};
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

const MOST_NAMES: usize = 100;
const MOST_GAPS_SHOWN: usize = 20;

/// Finds where input reaches a copy's length, `strcpy`, a format string or a command.
///
/// It follows data through calls, out-parameters, fields and globals. `sources` and `sinks` are
/// function names, which replace the usual ones of libc and Win32: `argv` is a source too, and
/// `malloc:1` means only the first argument. It does not judge whether a check makes a flow
/// harmless. `gave_up` says where data went out of sight, so finding nothing proves nothing. The
/// first call decompiles the whole program.
#[derive(Deserialize, JsonSchema)]
pub struct FindFlows {
    program: ProgramArg<Read>,
    sources: Option<OneOr<String>>,
    sinks: Option<OneOr<String>>,
    #[serde(flatten)]
    page: Page<20>,
}

#[derive(JsonSchema, Serialize)]
pub struct Flows {
    program: String,
    /// Those that the program uses.
    sources: Vec<String>,
    total: usize,
    returned: usize,
    /// The shortest first.
    flows: Vec<Flow>,
    gave_up_total: usize,
    /// The first 20.
    gave_up: Vec<End>,
}

impl Tool for FindFlows {
    type Output = Flows;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (sources, sinks) = (parse("sources", self.sources)?, parse("sinks", self.sinks)?);
        let program = cx.open(&self.program).await?;
        let question = format!("flows from {sources:?} to {sinks:?}");
        let search = async {
            let graph = loading::graph(cx, &program).await?;
            let sources = resolve(&program, &graph.value, sources).await?;
            let sinks = resolve(&program, &graph.value, sinks).await?;
            cx.compute(move |budget| {
                let value =
                    flow::find_flows(&graph.value, sources.as_deref(), sinks.as_deref(), budget)?;
                Ok(Answer { bytes: value.bytes(), warnings: graph.warnings.clone(), value })
            })
            .await
        };
        let findings = program.cached::<Findings>(question, search).await?;
        let Findings { sources, flows: all, gave_up, is_cut_short, lacks_pointers, lacks_main } =
            &findings.value;
        if *is_cut_short {
            let message = "in some functions not all places could be followed, as `gave_up` shows; \
                           `trace_value` can go on from there";
            cx.warn("search_incomplete", message);
        }
        if *lacks_pointers {
            let message = "the program is too large to work out what each pointer points at, so \
                           flows through lists, trees and hash tables may be missing";
            cx.warn("pointers_incomplete", message);
        }
        if *lacks_main && is_command(&program.info().await?) {
            let message = "`main` was not found, so `argv` is no source; give it that name";
            cx.warn("no_main", message);
        }
        if sources.is_empty() {
            cx.warn(
                "no_source",
                "no call of a source was found; name the functions that read input in `sources`",
            );
        } else if all.is_empty() {
            cx.warn("no_flow", "no flow was found, which does not show that there is none");
        }
        let flows = self.page.of(all);
        Ok(Flows {
            program: program.name(),
            sources: sources.clone(),
            total: all.len(),
            returned: flows.len(),
            flows,
            gave_up_total: gave_up.len(),
            gave_up: gave_up.iter().take(MOST_GAPS_SHOWN).cloned().collect(),
        })
    }
}

/// Whether it is started with a command line, as a library or a firmware is not.
fn is_command(info: &ProgramInfo) -> bool {
    let has_block = |name| info.memory_blocks.iter().any(|block| block.name == name);
    let format = info.executable_format.as_deref().unwrap_or_default();
    if format.contains("(ELF)") {
        return has_block(".interp") || !has_block(".dynamic");
    }
    let file = info.executable_path.as_deref().unwrap_or_default().to_lowercase();
    let is_library = [".dll", ".sys", ".dylib"].iter().any(|suffix| file.ends_with(suffix));
    (format.contains("(PE)") || format.contains("Mach-O")) && !is_library
}

fn parse(argument: &str, given: Option<OneOr<String>>) -> Result<Option<Vec<Wanted>>, CallError> {
    let Some(names) = given.as_ref().map(OneOr::as_slice).filter(|names| !names.is_empty()) else {
        return Ok(None);
    };
    if names.len() > MOST_NAMES {
        let count = names.len();
        return Err(CallError::bad_argument(format!(
            "`{argument}` has {count} names, and may have {MOST_NAMES}"
        )));
    }
    let wanted = |text: &String| {
        // The number in an address such as `code:0010` is longer.
        let numbered = text.rsplit_once(':').filter(|(_, number)| number.len() <= 2);
        match numbered.and_then(|(name, number)| Some((name, number.parse().ok()?))) {
            Some((_, 0)) => Err(CallError::bad_argument(format!(
                "{} in `{argument}`: arguments are counted from 1",
                quoted(text)
            ))),
            Some((name, number)) => Ok(Wanted { name: name.to_owned(), argument: Some(number) }),
            None => Ok(Wanted { name: text.clone(), argument: None }),
        }
    };
    names.iter().map(wanted).collect::<Result<_, _>>().map(Some)
}

/// A misspelt name must fail, and not pass for one that has no flows.
async fn resolve(
    program: &Program,
    graph: &Graph,
    given: Option<Vec<Wanted>>,
) -> Result<Option<Vec<Wanted>>, CallError> {
    let Some(mut all) = given else { return Ok(None) };
    for wanted in &mut all {
        if !wanted.is_known(graph) {
            let function = program.function(&wanted.name).await?;
            let FunctionSummary { name, address, is_thunk, .. } = &function.value;
            wanted.name.clone_from(if *is_thunk { name } else { address });
        }
    }
    Ok(Some(all))
}
