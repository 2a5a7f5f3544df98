//! Running a program's code, as p-code inside the engine.

pub mod function;
pub mod strings;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![entry::<function::EmulateFunction>(), entry::<strings::RecoverStrings>()]
}
