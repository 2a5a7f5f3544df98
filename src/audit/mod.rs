//! The log: JSON Lines, each chained to the one before by its hash. `docs/audit.md` has the format.

mod chain;
mod event;
mod log;
mod verify;

pub use chain::segments;
pub use event::{
    ApprovalEvent, DecisionEvent, Event, MalformedEvent, OutcomeEvent, PolicyEvent, Record,
};
pub use log::Log;
pub use verify::verify;

/// Starts whatever a running guard sends its records to.
pub fn start_reporting(_settings: &crate::settings::Settings) {}
