//! A user's machine in a temporary folder, and a client for the server that runs on it.

mod client;
#[allow(dead_code, reason = "only benchmarks measure processor time")]
pub mod process;
mod waiting;
pub mod web;
mod world;

pub use client::{Client, Era, Refusal, Response};
pub use waiting::eventually;
pub use world::{World, fixture, stderr, stdout};
