//! The JVMs that run Ghidra, and the project that they work on.
//!
//! Ghidra parses hostile files and runs callers' scripts, so a JVM is not trusted: it may write
//! its scratch folder and, if it is the resident one, Ghidra's database. The locks, the index and
//! everything else in the project folder are written from here. `docs/engine.md` has the protocol.

mod archive;
mod blocking;
mod cache;
mod classes;
mod folder;
mod frames;
mod index;
mod java;
mod jvm;
mod launch;
mod lease;
mod lock;
mod process;
mod resident;
mod scratch;
mod session;
mod turns;

pub use archive::CRACKME;
pub use blocking::blocking;
pub use cache::{Cache, Key};
pub use folder::ProjectFolder;
pub use index::Entry;
pub use jvm::{Answer, Jvm, Request};
pub use launch::Launcher;
pub use lease::Witness;
pub use process::CRASHED;
pub use resident::{IfAbsent, Resident};
pub use scratch::{Held, Lent, Scratch};
pub use session::Session;
pub use turns::{Turn, Turns};
