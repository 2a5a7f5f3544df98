//! The Model Context Protocol, on standard input and output or under HTTP.

mod elicit;
pub mod handler;
mod methods;
mod order;
pub mod request;
mod running;
pub mod screen;
pub mod stdio;
