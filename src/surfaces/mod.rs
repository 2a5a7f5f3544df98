//! The surfaces on which calls arrive. Each finds out who is calling, parses strictly, and hands
//! the call to the one [`Service`].

mod announce;
pub mod assembly;

mod code;
pub mod console;
mod dispatch;
pub mod hook;
pub mod http;
pub mod inbox;
pub mod mcp;

pub mod notice;

mod parked;

mod service;
mod signals;
mod teams;

pub use service::{Options, Service};
pub use signals::termination;
