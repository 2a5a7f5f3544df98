//! Tests of the built command, as its users run it. They share one binary, so that they link once
//! and can share analysed projects.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]
#![allow(clippy::string_slice, dead_code, unused_imports)]

mod approvals;
mod audit;
mod demo;
mod engine;
mod guard;
mod http;
mod manual;
mod proxy;
mod setup;
mod support;
mod tools;
