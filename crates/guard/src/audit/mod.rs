//! Writing the log: JSON Lines, each chained to the one before by its hash. `docs/audit-reference.md` has the
//! format.

pub mod chain;
mod event;
mod log;
mod masking;
pub mod tail;

pub use chain::Head;
pub use event::{
    ApprovalEvent, DecisionEvent, Event, JudgedAct, MalformedEvent, OutcomeEvent, PolicyEvent,
    Record, WrittenFile,
};
pub use log::Log;
pub(crate) use log::{SEGMENT_BYTES, lock};
pub use masking::is_masked;
pub use tail::head;
