//! The JVMs and the project: crashes, deadlines, locks and other users of the same folder.

mod crashes;
#[cfg(target_os = "linux")]
mod full_disk;
pub mod headless;
mod installs;
mod interop;
pub mod journal;
mod limits;
mod long_work;
mod packages;
mod plain_ghidra;
pub mod processes;
pub mod repair;
#[cfg(target_os = "linux")]
mod snapshots;
mod stuck;
