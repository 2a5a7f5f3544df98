//! Taking calls back.

mod performing;
mod restorer;
mod reverting;
mod taking_back;

pub use restorer::{RestoreResult, RestoredStep};
