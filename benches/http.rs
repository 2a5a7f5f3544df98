//! 64 connections on cached reads through `serve --http`, with the default policy, log and sandbox;
//! then `/healthz` during an analysis. It fails on a wrong answer or a log that does not verify.
//!
//! `cargo bench --bench http [-- SECONDS]`; the default is 60. Linux only, for the memory figures.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::process::memory;
use crate::support::web::{Daemon, Visitor};
use crate::support::{World, fixture, stderr, stdout};

const CONNECTIONS: usize = 64;
const MEMORY_SAMPLES: u32 = 6;
const IDLE_PROBES: usize = 200;

/// A request, and the answer that it got the first time.
type Read = (Vec<u8>, String);

fn main() {
    let given = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let length = Duration::from_secs(given.map_or(60, |seconds| seconds.parse().unwrap()));
    let world = World::new();
    let token = world.token(&["bench"]);
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(&token);
    import(&visitor, "sample");
    let reads = warm_reads(&visitor);

    println!("{:30}{:>9}{:>10}{:>12}{:>10}", "", "requests", "a second", "median ms", "p99 ms");
    let (alone, _) = load(&daemon, &visitor, &reads, 1, length / 10);
    report("cached reads, 1 connection", alone, Some(length / 10));
    let (together, memory) = load(&daemon, &visitor, &reads, CONNECTIONS, length);
    report(&format!("cached reads, {CONNECTIONS} connections"), together, Some(length));

    let idle = (0..IDLE_PROBES).map(|_| probe(&visitor)).collect();
    let idle = report("/healthz, idle", idle, None);
    let busy = thread::scope(|scope| {
        let analysis = scope.spawn(|| import(&visitor, "large"));
        std::iter::from_fn(|| (!analysis.is_finished()).then(|| probe(&visitor))).collect()
    });
    let busy = report("/healthz, during an analysis", busy, None);
    println!("\n/healthz takes {:.1} times as long during an analysis", busy / idle);

    let megabytes = memory.iter().map(|&bytes| format!("{:.1}", bytes as f64 / 1e6));
    let growth = memory[memory.len() - 1] as f64 / memory[0] as f64;
    println!(
        "resident MB under load: {}; last to first {growth:.2}",
        Vec::from_iter(megabytes).join(" ")
    );
    drop(daemon);
    let verified = world.run(&["audit", "verify"]);
    assert!(verified.status.success(), "{}", stdout(&verified) + &stderr(&verified));
    print!("the log: {}", stdout(&verified));
}

fn import(visitor: &Visitor, name: &str) {
    visitor.post("/api/analyze_binary", json!({"binary_path": fixture(name)}).to_string()).is(200);
}

fn warm_reads(visitor: &Visitor) -> Vec<Read> {
    let listed = visitor.post("/api/list_functions", r#"{"program": "sample"}"#).is(200);
    let decompiles = listed["functions"].as_array().unwrap().iter().map(|function| {
        ("decompile_function", json!({"program": "sample", "function": function["address"]}))
    });
    let listings =
        ["list_functions", "list_strings"].map(|tool| (tool, json!({"program": "sample"})));
    let reads = decompiles.chain(listings).map(|(tool, args)| {
        let (path, args) = (format!("/api/{tool}"), args.to_string());
        let first = visitor.post(&path, &args);
        first.is(200);
        (visitor.request("POST", &path, args), first.body)
    });
    reads.collect()
}

/// The time of each request, and the server's memory at even steps.
fn load(
    daemon: &Daemon,
    visitor: &Visitor,
    reads: &[Read],
    connections: usize,
    length: Duration,
) -> (Vec<Duration>, Vec<u64>) {
    let end = Instant::now() + length;
    let keep_reading = |first: usize| {
        let mut connection = visitor.connect();
        let turns = reads.iter().cycle().skip(first).take_while(|_| Instant::now() < end);
        Vec::from_iter(turns.map(|(request, expected)| {
            let start = Instant::now();
            connection.send(request);
            assert_eq!(&connection.answer().body, expected);
            start.elapsed()
        }))
    };
    thread::scope(|scope| {
        let readers =
            Vec::from_iter((0..connections).map(|n| scope.spawn(move || keep_reading(n))));
        let memory = Vec::from_iter((0..MEMORY_SAMPLES).map(|_| {
            thread::sleep(length / (MEMORY_SAMPLES + 1));
            memory(daemon.pid(), "VmRSS")
        }));
        (readers.into_iter().flat_map(|reader| reader.join().unwrap()).collect(), memory)
    })
}

/// On a new connection, as a health check is.
fn probe(visitor: &Visitor) -> Duration {
    thread::sleep(Duration::from_millis(10));
    let start = Instant::now();
    visitor.get("/healthz").is(200);
    start.elapsed()
}

/// Prints a row, and returns its median.
fn report(what: &str, mut times: Vec<Duration>, within: Option<Duration>) -> f64 {
    times.sort();
    let millis_at = |percent: usize| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1e3;
    let (count, median, p99) = (times.len(), millis_at(50), millis_at(99));
    let rate = within.map(|length| format!("{:.0}", count as f64 / length.as_secs_f64()));
    println!("{what:30}{count:>9}{:>10}{median:>12.3}{p99:>10.3}", rate.unwrap_or_default());
    median
}
