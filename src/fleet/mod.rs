//! What a guard and its workers share: a queue in PostgreSQL, and files in an object store. It knows
//! nothing of Ghidra, policies or projects.

mod claims;
mod connection;
mod job;
mod objects;
mod orders;
mod outage;
mod overview;
mod sieve;

pub use claims::{Claim, Post};
pub use connection::Fleet;
pub use job::{Job, Made};
pub use objects::{hash, is_damaged};
pub use orders::{Haste, Standing};
pub use outage::{Outage, away, is_away};
pub use overview::{Overview, TeamsJobs, Worker};
pub use sieve::{Sieve, Term};
