//! A warm decompile through the real server on stdio, with the default policy, log and sandbox,
//! against the same question put to a cold `analyzeHeadless`.
//!
//! `cargo bench --bench engine [-- BINARY]`; the binary defaults to the `sample` fixture.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

#[path = "../tests/suite/engine/headless.rs"]
mod headless;
#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{World, fixture};

const COLD_RUNS: usize = 5;
const CACHED_ROUNDS: usize = 20;
const MOST_FUNCTIONS: usize = 300;
const SCRIPT: &str = r#"
public class Decompile extends ghidra.app.script.GhidraScript {
  protected void run() throws Exception {
    var decompiler = new ghidra.app.decompiler.DecompInterface();
    decompiler.openProgram(currentProgram);
    var function = getFunctionAt(toAddr(getScriptArgs()[0]));
    var code = decompiler.decompileFunction(function, 60, monitor).getDecompiledFunction();
    println("decompiled " + function.getName() + " to " + code.getC().length());
  }
}
"#;

fn main() {
    let given = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let binary = given.map_or_else(|| fixture("sample"), PathBuf::from).canonicalize().unwrap();
    let world = World::new();
    world.write("home/ghidra_scripts/Decompile.java", SCRIPT);

    let server = world.serve(&[]);
    let imported = server.call("analyze_binary", json!({"binary_path": binary})).ok();
    let program = imported["program"].as_str().unwrap();
    let listing = json!({"program": program, "limit": MOST_FUNCTIONS});
    let listed = server.call("list_functions", listing).ok();
    let functions = listed["functions"].as_array().unwrap();
    let decompile = |function: &Value| {
        let args = json!({"program": program, "function": function["address"]});
        let (time, response) = timed(|| server.call("decompile_function", args));
        let result = response.ok();
        assert!(result["name"] == function["name"] && result["c"].as_str().unwrap().contains('{'));
        time
    };
    // The first one also starts the decompiler, so it is not a warm one.
    let (opener, rest) = functions.split_first().unwrap();
    decompile(opener);
    let first_time = Times::of(rest.iter().map(decompile));
    let cached = Times::of((0..CACHED_ROUNDS).flat_map(|_| rest).map(decompile));
    drop(server);

    let (name, address) = (opener["name"].as_str().unwrap(), opener["address"].as_str().unwrap());
    let query =
        ["-process", program, "-noanalysis", "-readOnly", "-postScript", "Decompile.java", address];
    let ask_cold = || {
        let (time, log) = timed(|| headless::analyze_headless(&world, &query));
        assert!(log.contains(&format!("decompiled {name} to ")), "{log}");
        time
    };
    // Its first run also compiles the script, which a user pays for only once.
    ask_cold();
    let cold = Times::of((0..COLD_RUNS).map(|_| ask_cold()));

    println!("{program}, {} functions\n", functions.len());
    println!("{:26}{:>7}{:>12}{:>12}{:>14}", "", "calls", "median ms", "p99 ms", "times faster");
    let rows = [
        ("cold analyzeHeadless", &cold),
        ("warm, first time", &first_time),
        ("warm, cached", &cached),
    ];
    for (what, times) in rows {
        let (median, p99) = (times.millis_at(0.5), times.millis_at(0.99));
        let ratio = cold.millis_at(0.5) / median;
        println!("{what:26}{:>7}{median:>12.3}{p99:>12.3}{ratio:>14.0}", times.0.len());
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

/// Sorted.
struct Times(Vec<Duration>);

impl Times {
    fn of(times: impl Iterator<Item = Duration>) -> Self {
        let mut times: Vec<_> = times.collect();
        times.sort();
        Self(times)
    }

    fn millis_at(&self, quantile: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * quantile).round() as usize].as_secs_f64() * 1000.0
    }
}
