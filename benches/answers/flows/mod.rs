//! `find_flows` against what running the programs shows. docs/auditing.md has the method.
//!
//! The words are seeds, names of held-out programs, or `held-out` for all of those.

pub mod cost;
mod generator;
mod links;
mod truth;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::builds::{BUILDS, Build};
use crate::workbench::{Subject, Workbench, number, output_of};

const USUAL: [&str; 3] = ["101", "102", "held-out"];
const HELD_OUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/answers/flows/held_out");

/// Merging equal functions would leave a call with the line of another.
const FLAGS: [&str; 3] = ["-w", "-g", "-fno-ipa-icf"];
const HARDENING: [&str; 2] = ["-D_FORTIFY_SOURCE=2", "-fstack-protector-strong"];

struct Sample {
    name: String,
    source: String,
    /// Two sets that take the same ways through the program, with different contents.
    inputs: [Vec<String>; 2],
    is_hardened: bool,
}

#[derive(Default)]
struct Score {
    real: usize,
    innocent: usize,
    reported: usize,
    found: usize,
}

pub fn measure(bench: &Workbench, words: &[String]) {
    let usual = USUAL.map(str::to_owned);
    let mut scores = BTreeMap::<_, Score>::new();
    for word in if words.is_empty() { &usual } else { words } {
        let (set, samples) = match word.parse() {
            Ok(seed) => ("Generated", vec![generator::generate(seed)]),
            Err(_) => ("Held out", held_out(word)),
        };
        for sample in samples {
            let source = bench.source(&format!("{}.c", sample.name), &sample.source);
            let truth = truth::observe(bench, &sample, &source);
            let hardening = HARDENING.iter().filter(|_| sample.is_hardened);
            let flags = Vec::from_iter(FLAGS.iter().chain(hardening).copied());
            for build in BUILDS {
                let subject = bench.import(&bench.compile(&source, build, &flags), build);
                let score = scores.entry((set, build.to_string())).or_default();
                score.add(build, &truth, &reported_lines(&subject, build));
            }
        }
    }
    println!("\n| Set | Build | Real | Innocent | Reported | Found | Of those reported, real |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for ((set, build), Score { real, innocent, reported, found }) in scores {
        let [recall, precision] = [real, reported].map(|all| 100.0 * found as f64 / all as f64);
        let shares = format!("{found} ({recall:.0}%) | {precision:.0}%");
        println!("| {set} | {build} | {real} | {innocent} | {reported} | {shares} |");
    }
}

fn held_out(wanted: &str) -> Vec<Sample> {
    let files = fs::read_dir(HELD_OUT).unwrap().map(|entry| entry.unwrap().path());
    let read = |file: &Path| {
        let source = fs::read_to_string(file).unwrap();
        let inputs = ["// first: ", "// second: "].map(|mark| {
            let lines = source.lines().filter_map(|line| line.strip_prefix(mark));
            lines.map(|line| line.replace("\\n", "\n")).collect()
        });
        let name = file.file_stem().unwrap().display().to_string();
        Sample { name, source, inputs, is_hardened: false }
    };
    let all = BTreeSet::from_iter(files).into_iter().map(|file| read(&file));
    let samples = Vec::from_iter(all.filter(|it| [&it.name, "held-out"].contains(&wanted)));
    assert!(!samples.is_empty(), "no held-out program is named {wanted}");
    samples
}

/// The `file:line` of each call that `find_flows` reports, by the unstripped build.
fn reported_lines(subject: &Subject, build: Build) -> BTreeSet<String> {
    let binutil = |name, args: &[&str]| {
        output_of(Command::new(build.tool(name)).args(args).arg(&subject.unstripped))
    };
    let listing = binutil("objdump", &["-d", "--no-show-raw-insn"]);
    let line_of = |address: u64| {
        let frames = binutil("addr2line", &[&format!("{address:x}"), "-i", "-e"]);
        // A fortified call is made from a wrapper in one of libc's headers.
        let own = frames.lines().find(|frame| !frame.contains("/bits/")).unwrap();
        own.split(' ').next().unwrap().to_owned()
    };
    let (mut lines, mut offset) = (BTreeSet::new(), json!(0));
    while !offset.is_null() {
        let mut page = subject.ask("find_flows", json!({"offset": offset}));
        for flow in page["flows"].as_array().unwrap() {
            let address = number(flow["address"].as_str().unwrap()) - subject.shift;
            lines.insert(line_of(call_of_import(&listing, address)));
        }
        offset = page["next_offset"].take();
    }
    lines
}

/// Ghidra takes a function that only jumps to an import for that import.
fn call_of_import(listing: &str, address: u64) -> u64 {
    let label = format!("{address:x}:");
    let instruction = listing.lines().find(|line| line.trim_start().starts_with(&label)).unwrap();
    match Vec::from_iter(instruction.split_whitespace()).as_slice() {
        [_, _, target, name] if name.starts_with('<') && !name.contains("@plt") => {
            call_of_import(listing, number(target))
        }
        _ => address,
    }
}

impl Score {
    /// A reported call that the runs did not reach counts as false.
    fn add(&mut self, build: Build, truth: &BTreeMap<String, bool>, reported: &BTreeSet<String>) {
        let real = BTreeSet::from_iter(truth.keys().filter(|line| truth[*line]).cloned());
        real.difference(reported).for_each(|line| println!("{build} missed {line}"));
        reported.difference(&real).for_each(|line| println!("{build} false {line}"));
        self.real += real.len();
        self.innocent += truth.len() - real.len();
        self.reported += reported.len();
        self.found += real.intersection(reported).count();
    }
}
