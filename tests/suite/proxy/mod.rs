//! The guard in front of other servers.

mod real;
