//! What has changed a program, and taking it back.

pub mod list;
pub mod undo;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![entry::<list::ListHistory>(), entry::<undo::Undo>()]
}
