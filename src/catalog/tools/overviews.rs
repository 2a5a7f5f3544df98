use super::{limit, program};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Role, Tool};

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "summarize_program",
            Effect::Read,
            "Returns a first look at a program in one call: its format, entry points, notable \
             imports and strings, and its largest and most-called functions.",
        )
        .takes([
            program(),
            Param::integer("limit", "The most rows in each list.").at_least(1).or(10),
        ])
        .returns::<ProgramSummary>(),
        Tool::new(
            "describe_function",
            Effect::Read,
            "Returns a function's C together with its callers, callees, strings and comments.",
        )
        .takes([
            program(),
            Param::text("function", "A name or entry address.").non_empty(),
            Param::integer("start_line", "Where to start, to read on in a result that was cut.")
                .at_least(1)
                .or(1),
        ])
        .returns::<FunctionDescription>(),
        Tool::new(
            "diff_programs",
            Effect::Read,
            "Compares two builds, stripped ones too, and lists the functions that were added, \
             removed or changed. Code that has only moved counts as unchanged.",
        )
        .takes([
            program(),
            Param::text("other", "The newer build's program.").role(Role::Program),
            limit(100),
        ])
        .returns::<ProgramDiff>(),
    ]
}
