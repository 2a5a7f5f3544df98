//! What `run_code` costs, against the same server's plain calls.

use serde_json::{Value, json};

use crate::support::{Client, World, fixture};
use crate::times::Samples;

const ROUNDS: usize = 30;
const CALLS: usize = 200;

pub fn measure() {
    let world = World::new();
    let client = world.serve(&[]);
    client.call("analyze_binary", json!({"binary_path": fixture("crackme")})).ok();
    let read = json!({"program": "crackme", "function": "main"});
    let c = client.call("decompile_function", read.clone()).ok()["c"].take();
    let looping = format!("[decompile_function(**{read})['c'] for _ in range({CALLS})][-1]");
    let run = |code: &str, expected: &Value| {
        time(&client, "run_code", json!({"code": code}), "result", expected)
    };

    let first = run("1+1", &json!(2));
    let (mut kept, mut sums, mut inner) = (Vec::new(), Vec::new(), Vec::new());
    // Taking turns spreads the machine's moods evenly.
    for _ in 0..ROUNDS {
        kept.extend((0..CALLS).map(|_| time(&client, "decompile_function", read.clone(), "c", &c)));
        sums.extend((0..CALLS).map(|_| run("1+1", &json!(2))));
        inner.push(run(&looping, &c) / CALLS as f64);
    }
    let median = |times: Vec<f64>| times.into_iter().collect::<Samples>().at(0.5);
    let kept = median(kept);
    println!("\n| Against a kept read over stdio ({kept:.3} ms) | ms | Ratio |\n|---|--:|--:|");
    let rows = [
        ("`1+1`", median(sums)),
        ("`1+1`, with the start of the interpreter's process", first),
        ("The same read as an inner call", median(inner)),
    ];
    for (name, time) in rows {
        println!("| {name} | {time:.3} | {:.2} |", time / kept);
    }
}

fn time(client: &Client, tool: &str, args: Value, field: &str, expected: &Value) -> f64 {
    let started = std::time::Instant::now();
    let response = client.call(tool, args);
    let time = client.last_answered().duration_since(started).as_secs_f64() * 1000.0;
    assert_eq!(response.ok()[field], *expected);
    time
}
