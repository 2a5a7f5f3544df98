//! The Python of ghidra-guard's `run_code`. It has no files, network, clock or processes: all that
//! it can reach is a [`Host`].
//!
//! The interpreter is `monty`, which lacks parts of Python that reverse engineers use daily. So the
//! code is first *lowered*: such parts become calls of a *prelude*, which is written in Python and
//! leaves hashes, compression and patterns to `native`. This crate is a part of the `ghidra-guard`
//! command, and its interface changes with it.

mod failure;
mod lower;
mod native;
mod prelude;
mod run;
mod values;

pub use failure::{Cause, Failure};
pub use run::{Answer, Call, Host, Limits, run};
