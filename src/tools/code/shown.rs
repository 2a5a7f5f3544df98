//! Which tools a model is shown. Every tool can be called, whether it is listed or not.

use std::sync::Arc;

use guard::catalog::Tool;

use super::declared::includes;

/// `apply_edits` alone would take two fifths of the room.
const EVERYDAY: [&str; 13] = [
    "analyze_binary",
    "decompile_function",
    "describe_function",
    "list_functions",
    "list_programs",
    "list_strings",
    "list_xrefs_to",
    "rename_function",
    "rename_variable",
    "search_code",
    "set_comment",
    "summarize_program",
    "undo",
];

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum Shown {
    /// Every tool
    #[default]
    All,
    /// A dozen everyday tools and your own, with run_code and describe_tools for the rest
    Core,
    /// Only run_code and describe_tools
    Code,
}

impl Shown {
    pub fn shows(self, tool: &Arc<Tool>) -> bool {
        let mut names = tool.aliases.iter().chain([&tool.name]);
        match self {
            Self::All => true,
            _ if includes(tool) => true,
            Self::Core => tool.scripted.is_some() || names.any(|name| EVERYDAY.contains(&&**name)),
            Self::Code => false,
        }
    }
}
