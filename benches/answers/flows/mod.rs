//! `find_flows` against what running the programs shows. docs/accuracy.md has the method.
//!
//! The words are seeds, names of programs, or `held-out` or `tuned-on` for a whole set of those.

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

const USUAL: [&str; 4] = ["101", "102", "held-out", "tuned-on"];
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/answers/flows");
/// The name of each set of written programs, its word, and its folder.
const WRITTEN: [(&str, &str, &str); 2] =
    [("Held out", "held-out", "held_out"), ("Tuned on", "tuned-on", "tuned_on")];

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

/// By the name of a set or a program, and of a build.
type Scores = BTreeMap<(String, String), Score>;

pub fn measure(bench: &Workbench, words: &[String]) {
    let usual = USUAL.map(str::to_owned);
    let (mut sets, mut programs) = (Scores::new(), Scores::new());
    for word in if words.is_empty() { &usual } else { words } {
        let samples = match word.parse() {
            Ok(seed) => vec![("Generated", generator::generate(seed))],
            Err(_) => written(word),
        };
        for (set, sample) in samples {
            let source = bench.source(&format!("{}.c", sample.name), &sample.source);
            let truth = truth::observe(bench, &sample, &source);
            let hardening = HARDENING.iter().filter(|_| sample.is_hardened);
            let flags = Vec::from_iter(FLAGS.iter().chain(hardening).copied());
            for build in BUILDS {
                let subject = bench.import(&bench.compile(&source, build, &flags), build);
                let score = Score::of(build, &truth, &reported_lines(&subject, build));
                sets.entry((set.to_owned(), build.to_string())).or_default().add(&score);
                programs.insert((sample.name.clone(), build.to_string()), score);
            }
        }
    }
    print("Program", programs);
    print("Set", sets);
}

fn print(heading: &str, scores: Scores) {
    println!(
        "\n| {heading} | Build | Real | Innocent | Reported | Found | Of those reported, real |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for ((name, build), Score { real, innocent, reported, found }) in scores {
        let [recall, precision] = [real, reported].map(|all| 100.0 * found as f64 / all as f64);
        let shares = format!("{found} ({recall:.0}%) | {precision:.0}%");
        println!("| {name} | {build} | {real} | {innocent} | {reported} | {shares} |");
    }
}

/// The programs that a word names, each with the name of its set.
fn written(wanted: &str) -> Vec<(&'static str, Sample)> {
    let read = |file: &Path| {
        let source = fs::read_to_string(file).unwrap();
        let inputs = ["// first: ", "// second: "].map(|mark| {
            let lines = source.lines().filter_map(|line| line.strip_prefix(mark));
            lines.map(|line| line.replace("\\n", "\n")).collect()
        });
        let name = file.file_stem().unwrap().display().to_string();
        Sample { name, source, inputs, is_hardened: false }
    };
    let mut samples = Vec::new();
    for (set, word, folder) in WRITTEN {
        let files = fs::read_dir(Path::new(FOLDER).join(folder)).unwrap();
        let all = BTreeSet::from_iter(files.map(|entry| entry.unwrap().path()));
        let all = all.into_iter().map(|file| (set, read(&file)));
        samples.extend(all.filter(|(_, it)| it.name == wanted || word == wanted));
    }
    assert!(!samples.is_empty(), "no program is named {wanted}");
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
    fn of(build: Build, truth: &BTreeMap<String, bool>, reported: &BTreeSet<String>) -> Self {
        let real = BTreeSet::from_iter(truth.keys().filter(|line| truth[*line]).cloned());
        real.difference(reported).for_each(|line| println!("{build} missed {line}"));
        reported.difference(&real).for_each(|line| println!("{build} false {line}"));
        Self {
            real: real.len(),
            innocent: truth.len() - real.len(),
            reported: reported.len(),
            found: real.intersection(reported).count(),
        }
    }

    fn add(&mut self, other: &Self) {
        self.real += other.real;
        self.innocent += other.innocent;
        self.reported += other.reported;
        self.found += other.found;
    }
}
