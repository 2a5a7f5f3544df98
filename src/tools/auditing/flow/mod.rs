//! Following data through a whole program.
//!
//! Ghidra gives a [`Summary`] of each function: which places its data moves between, and which
//! pointers it stores. `library` says the same of the functions of libc and Win32. `search` follows
//! data along these moves in either direction, and `flows` and `trace` are the questions put to it.
//! Where the program is small enough, `flows` also asks `memory`, which knows what pointers point
//! at.

mod aliases;
mod blocks;
mod computed_calls;
mod counting;
mod extents;
mod flows;
mod function;
mod graph;
mod library;
mod lists;
mod memory;
mod model;
mod place;
mod report;
mod search;
mod summary;
mod trace;
mod trail;

pub use flows::{Findings, Flow, Wanted, find_flows};
pub use graph::Graph;
pub use model::plain_name;
pub use place::{Direction, Place};
pub use report::{End, Step};
pub use summary::Summary;
pub use trace::{Start, trace};
