//! Changing a program.

mod code;
pub mod edits;
pub mod script;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    [edits::tools(), vec![entry::<script::RunGhidraScript>()]].concat()
}
