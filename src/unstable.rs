//! What the benchmarks and tests need from inside. It is no part of the interface, and may change at
//! any time.

pub mod policy;

/// All that a tool can name.
pub mod in_a_tool {
    pub use guard::error::CallError;
    pub use guard::*;
    pub use serde_json::Value;

    pub use crate::project::*;
}

/// The queue, for simulated workers.
pub mod fleet {
    pub use crate::config::settings::fleet::{FleetSettings, Store};
    pub use crate::fleet::{Claim, Fleet, Haste, Job, Made, Post, Sieve};
}
