//! Checkpoints: the log's head, signed. `docs/audit-reference.md` has the format.

mod note;
mod signing;
mod stored;

pub use note::PublicKey;
pub(super) use signing::remove_up_to;
pub use signing::{public_key, sign, sign_or_report, start_signing};
pub use stored::Checkpoint;
