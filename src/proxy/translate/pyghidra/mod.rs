//! pyghidra-mcp, which has a project of many programs and answers in JSON.

mod bytes;
mod calls;
mod edits;
mod imports;
mod program;
mod project;
mod reading;
mod search;

pub use bytes::read_bytes;
pub use calls::gen_callgraph;
pub use imports::{analyze_binaries, analyze_binary};
pub use program::Program;
pub use project::{delete_program, get_program_info, list_programs};
pub use search::{search_code, search_code_project};

pub const OFFERED: &[&str] = &[
    "analyze_binary",
    "analyze_binaries",
    "list_programs",
    "get_program_info",
    "delete_program",
    "list_functions",
    "get_function_at",
    "decompile_function",
    "disassemble",
    "read_bytes",
    "list_strings",
    "list_symbols",
    "list_symbols_project",
    "list_xrefs_to",
    "list_xrefs_from",
    "gen_callgraph",
    "search_code",
    "search_code_project",
    "apply_edits",
    "rename_function",
    "rename_variable",
    "set_function_prototype",
    "set_variable_type",
    "set_comment",
];
