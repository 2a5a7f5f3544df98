//! How well and how fast `match_functions` pairs the functions of stripped builds, beside ghidriff.
//! docs/accuracy.md says how to run it.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../answers/cost.rs"]
mod cost;
mod libraries;
mod naming;
#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod truth;

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use serde::Deserialize;
use serde_json::{Value, json};

use self::cost::Cost;
use self::libraries::{Build, LIBRARIES, Library, output};
use self::support::{Client, World};
use self::truth::{Score, Symbols, Truth};

/// How many functions of each pair are looked for with `find_similar_functions`.
const SEARCHES: usize = 40;

fn main() {
    let given: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("matching");
    fs::create_dir_all(&folder).unwrap();
    let (part, names): (fn(&World, &Library, &Path), _) = match given.split_first() {
        Some((first, names)) if first == "static" => (naming::measure, names),
        _ => (measure, &given[..]),
    };
    let ghidra = if env::var_os("GHIDRA_INSTALL_DIR").is_some() { "own" } else { "maven" };
    let is_wanted = |it: &&Library| names.is_empty() || names.iter().any(|name| name == it.name);
    for library in LIBRARIES.iter().filter(is_wanted) {
        let world = World::new().env("PROJECT_LOCATION", folder.join(ghidra).join(library.name));
        part(&world, library, &folder);
    }
}

fn measure(world: &World, library: &Library, folder: &Path) {
    let (new, olds) = library.builds(folder);
    let importer = world.serve_allowing_all();
    for build in olds.iter().map(|(_, old)| old).chain([&new]) {
        call(&importer, "analyze_binary", json!({"binary_path": build.stripped}));
    }
    drop(importer);

    let peer = ghidriff(folder, &new, olds.iter().map(|(_, old)| old));
    for (difference, old) in &olds {
        let truth = Truth { old: &Symbols::of(old), new: &Symbols::of(&new) };
        println!("\n{}, {difference}: {} functions in both", library.name, truth.in_both());
        ours(&world.serve_allowing_all(), old, &new, &truth);
        if let Some(peer) = peer.as_ref().map(|all| Peer::of(&all[&old.name])) {
            let Peer { seconds, cpu_seconds, pairs } = peer;
            let score = shown(&truth.score(pairs), &truth);
            println!("  ghidriff  {score}, {cpu_seconds:.1} CPU-s ({seconds:.1}s)");
        }
    }
}

fn ours(client: &Client, old: &Build, new: &Build, truth: &Truth) {
    // The peer is timed with Ghidra running and the programs open too.
    for build in [old, new] {
        call(client, "read_bytes", json!({"program": build.name, "address": "entry", "size": 1}));
    }
    // What Ghidra has been asked ahead of time is to count.
    while client.status()["engine"]["reading_ahead"] != json!([]) {
        thread::sleep(Duration::from_millis(100));
    }
    for build in [old, new] {
        call(client, "clear_code_cache", json!({"program": build.name}));
    }
    let timed = || {
        let args = json!({"program": old.name, "other": new.name, "limit": 1});
        Cost::of(client, || call(client, "match_functions", args))
    };
    let (memory, ((first, cost), (_, again))) = (peak_megabytes(client), (timed(), timed()));
    let memory = peak_megabytes(client) - memory;

    let mut matches = Vec::new();
    while matches.len() < first["total"].as_u64().unwrap() as usize {
        let args =
            json!({"program": old.name, "other": new.name, "limit": 0, "offset": matches.len()});
        matches.append(call(client, "match_functions", args)["matches"].as_array_mut().unwrap());
    }
    let pair = |found: &Value| (address(&found["old"]), address(&found["new"]));
    println!("  ours      {}, {cost}", shown(&truth.score(matches.iter().map(pair)), truth));
    for (old, new) in matches.iter().map(pair).filter(|&pair| truth.is_wrong(pair)) {
        println!("            wrong: {} as {}", truth.old.name(old), truth.new.name(new));
    }
    println!("            {again} with the tables at hand, and {memory} MB more at the peak");
    for range in [0.9..1.1, 0.0..0.9] {
        let within = |it: &&Value| range.contains(&it["confidence"].as_f64().unwrap());
        let Score { claimed, right, .. } = truth.score(matches.iter().filter(within).map(pair));
        println!(
            "            at a confidence from {}, {right} of {claimed} are right",
            range.start
        );
    }

    let likest = |&from: &u64| {
        let function = format!("{from:x}");
        let args =
            json!({"program": old.name, "function": function, "programs": new.name, "limit": 1});
        let found = &client.call("find_similar_functions", args).0["result"]["structuredContent"];
        // Where Ghidra has found no function, the search has missed.
        (from, found.pointer("/matches/0").map_or(0, address))
    };
    let sought = truth.matchable();
    let sought = sought.iter().step_by(sought.len().div_ceil(SEARCHES));
    let Score { claimed, right, .. } = truth.score(sought.map(likest));
    println!("            the most similar function is the right one in {right} of {claimed}");
}

fn shown(Score { claimed, right, found }: &Score, truth: &Truth) -> String {
    let percent = |part: &usize, whole: usize| 100.0 * *part as f64 / whole as f64;
    let (precision, recall) = (percent(right, *claimed), percent(found, truth.in_both()));
    format!("{found} found, precision {precision:.1}% ({right} of {claimed}), recall {recall:.1}%")
}

#[derive(Deserialize)]
struct Peer {
    seconds: f64,
    cpu_seconds: f64,
    pairs: Vec<(u64, u64)>,
}

impl Peer {
    fn of(result: &Value) -> Self {
        Self::deserialize(result).unwrap()
    }
}

/// Its results are kept, as it takes long.
fn ghidriff<'a>(
    folder: &Path,
    new: &Build,
    olds: impl Iterator<Item = &'a Build>,
) -> Option<Value> {
    let result = folder.join(format!("{}.ghidriff.json", new.name));
    if !result.exists() {
        let mut python = Command::new(env::var_os("GHIDRIFF_PYTHON")?);
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/matching/ghidriff_matches.py"));
        let project = tempfile::TempDir::with_prefix("ghidriff").unwrap();
        python.args([project.path(), &result, &new.stripped]).args(olds.map(|old| &old.stripped));
        output(&mut python);
    }
    Some(serde_json::from_slice(&fs::read(result).unwrap()).unwrap())
}

/// Of the process that owns the project, where tools run. Ghidra's is apart.
fn peak_megabytes(client: &Client) -> u64 {
    support::process::memory(client.owner(), "VmHWM") >> 20
}

fn address(function: &Value) -> u64 {
    u64::from_str_radix(function["address"].as_str().unwrap(), 16).unwrap()
}

fn call(client: &Client, tool: &str, args: Value) -> Value {
    let mut response = client.call(tool, args).0;
    assert!(response["result"]["isError"] != true, "{response:#}");
    response["result"]["structuredContent"].take()
}
