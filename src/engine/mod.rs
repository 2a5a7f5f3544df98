//! Finding Ghidra, confining and starting its JVMs, and talking to them. `python` does the same
//! for the interpreter of `run_code`.
//!
//! Ghidra parses hostile files and runs callers' scripts, so a JVM is not trusted: it may write
//! its scratch folder and, if it is the resident one, Ghidra's database. `docs/engine.md` has the
//! protocol.

mod archive;
mod blocking;
mod classes;
mod disks;
mod frames;
pub mod install;
mod java;
mod jvm;
mod launch;
mod process;
pub mod python;
pub mod sandbox;
mod scratch;
mod signatures;
mod trial;

pub use blocking::blocking;
pub use jvm::{Answer, GRACE, Jvm, Request};
pub use launch::Launcher;
pub use process::CRASHED;
pub use scratch::{Held, Lent, Scratch};
pub use trial::{CRACKME, Trial};
