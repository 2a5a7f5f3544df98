//! Searching code, bytes and instructions.

pub mod code;
pub mod instructions;
pub mod memory;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<code::SearchCode>(),
        entry::<code::SearchCodeProject>(),
        entry::<code::ClearCodeCache>(),
        entry::<memory::SearchMemory>(),
        entry::<instructions::SearchConstants>(),
        entry::<instructions::SearchInstructions>(),
    ]
}
