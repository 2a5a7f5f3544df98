//! Tests of the built command, as its users run it. They share one binary, so that they link once
//! and can share analysed projects.
#![recursion_limit = "256"]
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]
#![allow(clippy::string_slice)]

mod approvals;
mod audit;
mod code;
mod confinement;
mod demo;
mod engine;
#[cfg(target_os = "linux")]
mod faults;
mod fleet;
mod guard;
mod history;
mod http;
mod layers;
mod manual;
#[cfg(target_os = "linux")]
mod mix;
mod proxy;
mod released;
mod setup;
mod sharing;
mod support;
mod teams;
mod tools;
