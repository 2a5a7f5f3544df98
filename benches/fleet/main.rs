//! How analysis, searches and the queue scale. docs/fleet-scaling.md says how to run it.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod corpus;
#[allow(dead_code)]
#[path = "../../tests/suite/fleet/services.rs"]
mod services;
mod simulated;
#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod workers;

const PARTS: [(&str, fn()); 3] =
    [("workers", workers::measure), ("corpus", corpus::measure), ("queue", simulated::measure)];

fn main() {
    let given: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let is_wanted = |name: &str| given.is_empty() || given.iter().any(|wanted| wanted == name);
    PARTS.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, measure)| measure());
}
