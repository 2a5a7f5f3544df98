//! The way of a call.

mod permit;

pub use permit::{Backend, Permit};
