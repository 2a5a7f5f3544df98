//! The JVMs and the project: crashes, deadlines, locks and other users of the same folder.

mod crashes;
pub mod headless;
mod interop;
mod limits;
mod long_work;
mod packages;
pub mod processes;
