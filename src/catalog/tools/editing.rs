use super::{dry_run, program};
use crate::catalog::models::*;
use crate::catalog::{EDIT_KINDS, Effect, Param, Role, Shape, Tool};

pub(super) fn tools() -> Vec<Tool> {
    let single_edits = EDIT_KINDS.iter().filter_map(|kind| {
        let description =
            format!("{} For more than one change, use `apply_edits`.", kind.description);
        let tool = Tool::new(kind.single_tool?, Effect::Edit, &description);
        Some(tool.takes([program()]).takes(kind.fields.clone()).returns::<EditResult>())
    });
    [apply_edits()].into_iter().chain(single_edits).chain([run_script()]).collect()
}

fn apply_edits() -> Tool {
    Tool::new(
        "apply_edits",
        Effect::Edit,
        "Makes many renames, comments and type changes in one call, and saves them. Edits run in \
         order, and one that fails leaves the others standing: check `ok` in each row. Variables \
         are named as in the code that you last saw.",
    )
    .takes([
        program(),
        Param::new("edits", Shape::Edits, Role::Edits, "Each has a `kind` and that kind's fields.")
            .non_empty(),
        Param::flag("atomic", "If one edit fails, make none."),
        dry_run(),
    ])
    .returns::<EditBatchResult>()
}

fn run_script() -> Tool {
    Tool::new(
        "run_ghidra_script",
        Effect::Script,
        "Runs a Ghidra script on a copy of one program, in a sandbox, and returns the end of its \
         output and the files that it wrote. The default policy asks a person first, so prefer \
         another tool where one does the job.",
    )
    .takes([
        program(),
        Param::text("script_name", "A file in the server's script folder, or one of Ghidra's own.")
            .role(Role::ScriptName),
        Param::new("script_args", Shape::Strings, Role::Guessed, "The script's arguments.")
            .optional(),
        Param::text("stage", "No analysis runs, so both stages see the same program.")
            .enumeration(&["post", "pre"])
            .or("post"),
        Param::flag("read_only", "False keeps the script's changes.").role(Role::ReadOnly).or(true),
    ])
    .returns::<ScriptResult>()
}
