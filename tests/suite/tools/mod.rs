//! The tools, on real Ghidra. Expected values come from the fixtures' sources and from binutils.

mod edits;
pub mod every_tool;
mod graphs;
mod imports;
pub mod lab;
mod programs;
mod reading;
pub mod scripts;
mod searching;
mod staleness;
mod types;
mod uploads;
