//! The declarations of our own tools, and the arguments that several of them share.

mod editing;
mod graphs;
mod history;
mod overviews;
mod programs;
mod reading;
mod searching;
mod uploads;

pub(super) use self::history::restore;
use super::{Param, Role, Tool};

type Group = (&'static str, fn() -> Vec<Tool>);

pub(super) const GROUPS: [Group; 8] = [
    ("Programs", programs::tools),
    ("Overviews", overviews::tools),
    ("Reading", reading::tools),
    ("References and graphs", graphs::tools),
    ("Searching", searching::tools),
    ("Editing and scripts", editing::tools),
    ("History", history::tools),
    ("Uploads", uploads::tools),
];

fn program() -> Param {
    Param::text("program", "A name from `list_programs`.").role(Role::Program)
}

fn program_or_several() -> Param {
    Param::texts("program", "A program, a JSON array of several, or `*` for all.")
        .role(Role::Programs)
}

fn programs() -> Param {
    Param::texts("programs", "Omit for every program.").role(Role::Programs).optional()
}

fn pattern(of: &str) -> Param {
    Param::text("pattern", &format!("A regex to find in {of}, in any case.")).optional()
}

fn limit(default: i64) -> Param {
    Param::integer("limit", "The most rows to return.").or(default)
}

fn wait() -> Param {
    let description = "Fail as `busy` after this many seconds; the analysis goes on.";
    Param::integer("wait_s", description).at_least(0).optional()
}

fn dry_run() -> Param {
    Param::flag("dry_run", "Say what would happen, and change nothing.")
}

fn offset() -> Param {
    Param::integer("offset", "Rows to skip.").or(0)
}
