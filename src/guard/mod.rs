//! The guard itself: the one way of a call, and the permit at its end. Read `way.rs` first.

mod entrances;
mod gate;
mod grant;
mod limiter;
mod permit;
mod refusal;
mod way;

pub use entrances::{Forwarded, Owner};
pub use gate::{Guard, InForce, Policies, Reload, Setup};
pub use grant::{Access, Delete, Edit, Export, Grant, History, Import, ProgramArg, Read, Run};
pub use permit::{Backend, Permit};
pub use way::Visit;
