//! What the guard knows of a tool: its effects, and the shape and role of each argument.

pub mod args;
mod check;
mod declared;
mod derive;
mod foreign;
mod habits;
mod ignored;
mod param;
mod scripted;

pub(crate) use check::MAX_CODE_BYTES;
pub use declared::{OWN_SERVER, Spares, Tool, Uploads};
pub use derive::argument;
pub use foreign::{Also, Form, Host, Published, program_name};
pub use param::{EditKind, Empty, Need, Param, Removes, Role, Shape};
pub use scripted::{Hints, Passing, Scripted};
