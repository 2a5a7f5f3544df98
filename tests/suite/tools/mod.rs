//! The tools, on real Ghidra. Expected values come from the fixtures' sources and from binutils.

mod annotations;
mod classes;
mod compact;
mod containers;
mod edits;
pub mod every_tool;
mod firmware;
mod graphs;
mod headers;
mod hex_records;
mod imports;
pub mod lab;
mod layouts;
mod limits;
mod overviews;
mod patches;
mod programs;
mod read_ahead;
mod reading;
pub mod scripts;
mod searching;
pub mod staleness;
mod stored_index;
mod types;
mod unicode;
mod uploads;
mod user_tools;
