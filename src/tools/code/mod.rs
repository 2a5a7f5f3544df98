//! The tools that stand for all others. They need no Ghidra, so the guard's own process runs them,
//! also in front of another server.

mod declared;
mod describe;
mod run;
mod shown;
mod signature;

pub use declared::{includes, tool, tools};
pub use describe::DescribeTools;
pub use run::{CodeResult, RunCode};
pub use shown::Shown;
pub use signature::python_name;
