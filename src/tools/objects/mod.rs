//! C++ classes, and structs as values and in use.

pub mod classes;
pub mod data;
pub mod field_uses;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<classes::ListClasses>(),
        entry::<data::ReadData>(),
        entry::<field_uses::ListFieldUses>(),
    ]
}
