//! One process owns a project's engine, and every guard that works on the project attaches to it.
//!
//! Each guard judges, asks about and records its own calls, and so gives the same verdicts attached
//! or alone. Only permits go to the owner. `docs/sharing.md` has the protocol.

mod address;
mod attached;
mod guest;
mod link;
mod owner;
mod protocol;
mod spawn;
mod wire;

pub use address::{Address, Claim};
pub use attached::Attached;
pub use link::Link;
pub use owner::Owner;
pub use protocol::{Ask, Client, Status};
pub use spawn::{detach, take_over};
