//! An MCP server that gives agents all of Ghidra, behind a policy, a sandbox and an audit log.
//!
//! The product is the `ghidra-guard` command; `docs/architecture.md` maps the modules.

mod approval;
mod audit;
mod call;
mod catalog;
mod cli;
mod console;
mod credentials;
mod engine;
mod error;
#[cfg(test)]
mod fuzz;
mod guard;

mod hook;
mod install;
mod json;
mod lines;
mod output;
mod policy;
mod post;
mod profile;
mod project;
mod resolve;
mod rulebook;
mod sandbox;
mod serve;
mod settings;

mod store;
mod text;
mod tokens;
mod tools;
#[doc(hidden)]
pub mod unstable;
mod upstream;
mod user_tools;

pub use cli::main;
