//! Following a file or a program through the log: who brought it, who read it, and where it went.

mod lineage;
mod programs;
mod step;
mod steps;

pub use lineage::{Subject, Trace};
pub use step::{Step, Thing};
