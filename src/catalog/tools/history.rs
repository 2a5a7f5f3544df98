use super::{dry_run, limit, offset, program};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Tool};

fn selection() -> [Param; 2] {
    [
        Param::text("who", "Only the calls of this caller or client.").optional(),
        Param::text("since", "Only from this time on, such as `2h` or `yesterday`.").optional(),
    ]
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "list_history",
            Effect::Read,
            "Lists the calls that changed a program, newest first: who made each, and every value \
             before and after.",
        )
        .takes([program()])
        .takes(selection())
        .takes([limit(50), offset()])
        .returns::<HistoryList>(),
        Tool::new(
            "undo",
            Effect::Edit,
            "Takes back your own last call that changed a program; again for the one before. \
             Other people's later work stays, and what it has built on is listed in `conflicts`.",
        )
        .takes([
            program(),
            Param::text("call", "An earlier call of yours, from `list_history`.").optional(),
            dry_run(),
        ])
        .returns::<RestoreResult>(),
    ]
}

pub fn restore() -> Tool {
    Tool::new("restore", Effect::Edit, "Takes back one call, or a caller's calls since some time.")
        .takes([program(), Param::text("call", "The call's id.").optional()])
        .takes(selection())
        .takes([dry_run()])
        .returns::<RestoreResult>()
}
