//! The project on disk, and while the resident JVM has it open. That JVM writes Ghidra's database.
//! The locks, the index and all else in the project's folder are written from here.

mod cache;
mod folder;
mod index;
mod lease;
mod lock;
mod resident;
mod session;
mod turns;

pub use cache::{Cache, Key};
pub use folder::ProjectFolder;
pub use index::{Entry, Origins};
pub use lease::Witness;
pub use resident::{IfAbsent, Resident};
pub use session::Session;
pub use turns::{Turn, Turns};
