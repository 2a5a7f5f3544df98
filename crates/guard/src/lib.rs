//! The guard of ghidra-guard: the one way of a call, and the [`Permit`] at its end.
//!
//! This crate and the policy's are the trusted core. Neither knows MCP, HTTP, a command line or
//! Ghidra. Read `way.rs` first. They are parts of the `ghidra-guard` command, and their interfaces
//! change with it.

pub mod approval;
pub mod audit;
pub mod call;
pub mod catalog;
pub mod credentials;
mod entrances;
pub mod error;
mod gate;
mod grant;
pub mod json;
mod limiter;
pub mod memory;
mod objection;
pub mod output;
mod permit;
mod production;
mod refusal;
pub mod resolve;
pub mod stamps;
pub mod store;
mod way;

pub use entrances::{Forwarded, Owner};
pub use gate::{Guard, InForce, Policies, Reload, Setup};
pub use grant::{Access, Delete, Edit, Export, Grant, History, Import, ProgramArg, Read, Run};
pub use permit::{Backend, Permit};
pub use way::Visit;
