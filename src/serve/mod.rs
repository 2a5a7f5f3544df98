//! The surfaces on which calls arrive. Each finds out who is calling, parses strictly, and hands
//! the call to the one [`Service`].

mod announce;
pub mod assembly;
mod elicit;
pub mod http;
mod mcp;
mod methods;
pub mod notice;
mod order;
mod parked;
mod request;
mod running;
mod screen;
mod service;
mod signals;
pub mod stdio;

pub use service::{Options, Service};
pub use signals::termination;
