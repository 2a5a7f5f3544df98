//! Our tools: a folder for each subject, and in it a file for each tool or close family.
//!
//! Ghidra does lookups, analysis, decompiling and edits. Patterns, paging, ranking and graph walks
//! are done here, on tables that are kept until their program changes.

pub mod args;
mod catalog;
pub mod filter;
mod listing;
mod outline;
pub mod paging;
mod reference;
mod schema;
pub mod tool;

pub mod auditing;
pub mod code;
pub mod comparing;
pub mod editing;
pub mod emulation;
pub mod graphs;
pub mod history;
pub mod objects;
pub mod overviews;
pub mod programs;
pub mod reading;
pub mod searching;
pub mod uploads;

pub use catalog::{
    GUARD_INSTRUCTIONS, TOOL_INSTRUCTIONS, own_tool, own_tools, restore_tool, toolset,
};
pub use listing::Listing;
pub use reference::reference;
pub use schema::{Dialect, Schemas};

#[cfg(test)]
mod tests;
