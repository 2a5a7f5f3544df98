//! The guard in this process, in front of a fake backend. The clock is paused, so no test waits.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod bench;
mod delivery;
mod forwarding;
mod grants;
mod limits;
mod memory;
mod products;
mod quotas;
mod way;
