//! How often the tools that give answers are right. The truth comes from running each program
//! natively, and the tools see only its stripped builds.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod builds;
mod classes;
mod cost;
mod emulation;
mod flows;
#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod workbench;

use std::env;

use self::workbench::Workbench;

/// A name, and what takes the words that follow it on the command line.
type Part = (&'static str, fn(&Workbench, &[String]));

const PARTS: &[Part] = &[
    ("classes", classes::measure),
    ("emulation", emulation::measure),
    ("instructions", emulation::measure_instructions),
    ("flows", flows::measure),
    ("flows-cost", flows::cost::measure),
];

fn main() {
    let given: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let bench = Workbench::new();
    match given.split_first() {
        None => PARTS.iter().for_each(|(_, measure)| measure(&bench, &[])),
        Some((wanted, words)) => {
            let part = PARTS.iter().find(|(name, _)| name == wanted);
            part.unwrap_or_else(|| panic!("no part is named {wanted}")).1(&bench, words);
        }
    }
}
