//! The project on disk, and while it is open. The resident JVM writes Ghidra's database.
//! The locks, the index and all else in the project's folder are written from here.

mod aspect;
mod cache;
mod folder;
mod ghidra;
mod index;
mod journal;
mod lease;
mod lock;
mod recovery;
mod remote;
mod resident;
mod running;
mod seats;
mod session;
mod shelf;
mod turns;

pub use aspect::Aspect;
pub use cache::{Cache, Keeping, Key};
pub use folder::ProjectFolder;
pub use ghidra::Ghidra;
pub use index::{Entry, Origins};
pub use journal::Journal;
pub use lease::Witness;
pub use remote::{RemoteProgram, RemotePrograms};
pub use resident::{IfAbsent, Resident};
pub use seats::Seats;
pub use session::{Session, saved_all_the_same};
pub use shelf::Row;
pub use turns::{Turn, Turns};
