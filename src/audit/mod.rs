//! The log: JSON Lines, each chained to the one before by its hash. `docs/audit.md` has the format.

mod calls;
mod chain;
mod event;
mod export;
mod filter;
mod log;
mod masking;
mod otlp;
mod read;
pub mod report;
mod summary;
mod tail;
mod verify;
mod when;

pub use calls::{Call, Calls};
pub use chain::Head;
pub use event::{
    ApprovalEvent, DecisionEvent, Event, MalformedEvent, OutcomeEvent, PolicyEvent, Record,
};
pub use export::Format;
pub use filter::{Filter, Sieve};
pub use log::Log;
pub use masking::is_masked;
pub use otlp::{send_pending, start_reporting};
pub use read::{Line, Reader};
pub use summary::Summary;
pub use tail::head;
pub use verify::{archived, verify, verify_between};
pub use when::Period;

#[cfg(test)]
mod tests;
