//! An MCP server that gives agents all of Ghidra, behind a policy, a sandbox and an audit log.
//!
//! The product is the `ghidra-guard` command; `docs/architecture.md` maps the modules.

mod cli;
mod config;
mod engine;
mod fleet;
mod lines;
mod project;
mod proxy;
mod reports;
mod surfaces;
mod tools;
#[doc(hidden)]
pub mod unstable;

pub use cli::main;
