//! Finding and installing Ghidra and a JDK that suits it.

mod find;
mod ghidra;
mod installer;
mod jdk;
mod maven;
mod package;
mod probe;
mod release;
pub mod shortfall;
mod unpack;

pub use find::{Installation, NotFound, find, find_ghidra, find_jdk};
pub use ghidra::{Ghidra, Layout, Version};
pub use installer::{Source, install};
pub use jdk::Jdk;
