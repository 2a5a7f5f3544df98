use super::{limit, offset, program, program_or_several};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Tool};

fn xrefs(name: &str, description: &str) -> Tool {
    let target =
        Param::texts("target", "An address, function or label, or a JSON array of several.");
    Tool::new(name, Effect::Read, description)
        .takes([program_or_several(), target, limit(100), offset()])
        .returns::<XrefList>()
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        xrefs(
            "list_xrefs_to",
            "Lists what calls, reads or writes a target, with the function that each reference \
             is in. This is the way from a string or an import to the code that uses it.",
        ),
        xrefs(
            "list_xrefs_from",
            "Lists what a target refers to: for a function's name the calls and data of its whole \
             body, for an address only those of that address.",
        ),
        Tool::new(
            "gen_callgraph",
            Effect::Read,
            "Returns the functions that one function calls, or is called by, over several levels, \
             as nodes and a Mermaid chart.",
        )
        .takes([
            program(),
            Param::text("function", "The root's name or entry address."),
            Param::text("direction", "`called` follows callees, `calling` callers.")
                .one_of(&["called", "calling"])
                .or("called"),
            Param::integer("depth", "Levels to follow, up to 10.").at_least(1).or(3),
            Param::integer("max_nodes", "The most functions, up to 300.").or(300),
        ])
        .returns::<CallGraph>(),
        Tool::new(
            "get_cfg",
            Effect::Read,
            "Returns the basic blocks of functions and the branches between them.",
        )
        .takes([
            program(),
            Param::texts("function", "A name or entry address, or a JSON array of several."),
        ])
        .returns::<CfgBatch>(),
        Tool::new(
            "find_call_paths",
            Effect::Read,
            "Finds chains of calls from one function to another, for instance from where input is \
             read to a dangerous call. Calls through pointers that analysis could not resolve are \
             not followed.",
        )
        .takes([
            program(),
            Param::text("source", "The first function's name or entry address."),
            Param::text("target", "The last function's name or entry address."),
            Param::integer("max_depth", "The most calls in a path.").at_least(1).or(8),
            Param::integer("max_paths", "The most paths to return.").at_least(1).or(20),
        ])
        .returns::<CallPaths>(),
    ]
}
