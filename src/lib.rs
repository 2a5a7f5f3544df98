//! An MCP server that gives agents all of Ghidra, behind a policy, a sandbox and an audit log.
//!
//! The product is the `ghidra-guard` command; `docs/architecture.md` maps the modules.
#![allow(dead_code, unused_imports)]

mod call;
mod catalog;
mod cli;
mod engine;
mod error;
mod guard;
mod install;
mod resolve;
mod sandbox;
mod settings;
mod store;
mod text;
mod tools;

pub use cli::main;
