//! What the tools return. Output schemas are derived from these types, so a result always fits its
//! schema. Every field is always sent, in the order written.

mod code;
mod edits;
mod graphs;
mod history;
mod overviews;
mod programs;
mod search;
mod symbols;
mod types;
mod uploads;

pub use code::*;
pub use edits::*;
pub use graphs::*;
pub use history::*;
pub use overviews::*;
pub use programs::*;
pub use search::*;
pub use symbols::*;
pub use types::*;
pub use uploads::*;
