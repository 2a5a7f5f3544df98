//! Comparing recovered strings with those that the program prints.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::cost::Cost;
use crate::workbench::{Subject, Workbench, output_of};

/// A string counts only if all of it is found, and nothing more.
fn score(printed: &str, found: &BTreeSet<&str>) -> String {
    let (hits, missed): (Vec<_>, Vec<_>) = printed.lines().partition(|line| found.contains(line));
    let (all, others) = (hits.len() + missed.len(), found.len() - hits.len());
    format!("{} of {all}, and {others} others; missed {missed:?}", hits.len())
}

fn texts<'a>(rows: &'a Value, field: &'a str) -> impl Iterator<Item = &'a str> {
    rows.as_array().unwrap().iter().map(move |row| row[field].as_str().unwrap())
}

pub fn report(bench: &Workbench, subject: &Subject, printed: &str, analysis: Cost) {
    let (result, time) =
        Cost::of(&bench.client, || subject.ask("recover_strings", json!({"limit": 0})));
    let score = score(printed, &texts(&result["strings"], "value").collect());
    println!("  strings in {time}, after {analysis} of import and analysis: {score}");
}

/// Runs the FLOSS that the variable `FLOSS` names, if any.
pub fn report_floss(program: &Path, printed: &str) {
    let Some(floss) = env::var_os("FLOSS") else { return };
    let mut floss = Command::new(floss);
    floss.args(["--json", "--only", "stack", "tight", "decoded", "--"]).arg(program);
    let (output, time) = Cost::of_commands(|| output_of(&mut floss));
    let result: Value = serde_json::from_str(&output).unwrap();
    let kinds = ["stack_strings", "tight_strings", "decoded_strings"];
    let found = kinds.iter().flat_map(|kind| texts(&result["strings"][kind], "string"));
    println!("  FLOSS in {time}: {}", score(printed, &found.collect()));
}
