//! What each call changed in a program, and how some of that can be taken back while the rest
//! stays. `docs/stored-files.md` has the format.
//!
//! A name, a comment or a variable is simply set to its old value. Anything else is undone by going
//! back to a snapshot and making the edits that are to stay again.

mod ledger;
mod ownership;
mod plan;
mod record;
mod snapshot;

pub(super) use ledger::Ledger;
pub(super) use ownership::own_types;
pub use plan::{At, History, Plan};
pub use record::{Base, Record, Step, file_of, undo_of};
pub(super) use record::{Intent, Written};
pub(super) use snapshot::Snapshot;
