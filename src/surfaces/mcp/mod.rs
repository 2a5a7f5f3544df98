//! The Model Context Protocol, on standard input and output or under HTTP.

pub mod batch;
mod elicit;
pub mod handler;
mod labels;
mod methods;
mod order;
mod quirks;
pub mod request;
mod running;
pub mod screen;
pub mod stdio;
mod watching;
