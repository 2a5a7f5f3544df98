//! Finding and installing Ghidra and a JDK that suits it.

mod find;
mod ghidra;
mod installer;
mod jdk;
mod maven;
mod probe;
mod release;
pub mod shortfall;
mod unpack;

use std::path::Path;

pub use find::{Installation, NotFound, find, find_ghidra, find_jdk};
pub use ghidra::{Ghidra, Layout, Version};
pub use installer::{Source, install};
pub use jdk::Jdk;

/// A path as an error message shows it.
fn shown(path: &Path) -> String {
    crate::text::quoted(path.to_string_lossy())
}
