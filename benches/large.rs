//! One large program from its import to an undo, and the longest time without a report of progress.
//! docs/reliability.md says how to run it.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::{Value, json};
use walkdir::WalkDir;

use self::support::{Client, World};

fn begin(client: &Client, tool: &str, args: Value) -> u64 {
    let meta = json!({"progressToken": tool});
    client.send("tools/call", json!({"name": tool, "arguments": args, "_meta": meta}))
}

fn timed(client: &Client, what: &str, tool: &str, args: Value) -> Value {
    let (began, call) = (Instant::now(), begin(client, tool, args));
    let (mut heard, mut silence) = (began, Duration::ZERO);
    while client.notification_before(call).is_some() {
        (heard, silence) = (Instant::now(), silence.max(heard.elapsed()));
    }
    let [took, silence] =
        [began.elapsed(), silence.max(heard.elapsed())].map(|it| it.as_secs_f64());
    let result = client.response(call).ok();
    let warnings =
        result["warnings"].as_array().into_iter().flatten().map(|it| it["code"].as_str().unwrap());
    println!("| {what} | {took:.2} | {silence:.1} | {} |", Vec::from_iter(warnings).join(", "));
    result
}

fn main() {
    let binary = env::args().skip(1).find(|word| !word.starts_with("--"));
    let binary = fs::canonicalize(binary.expect("name a binary")).unwrap();
    let world = World::new().env("ANALYZE_TIMEOUT_S", "14400");
    let client = world.serve(&[]);
    println!("| Call | Seconds | Longest silence | Warnings |\n|---|--:|--:|---|");
    let imported = timed(&client, "Import", "analyze_binary", json!({"binary_path": binary}));
    let on_it = |what, tool, mut args: Value| {
        args["program"] = imported["program"].clone();
        timed(&client, what, tool, args)
    };
    let listed =
        on_it("List the functions", "list_functions", json!({"pattern": "^FUN_", "offset": 100}));
    let address = &listed["functions"][0]["address"];
    let rename = |name| json!({"target": address, "new_name": name});
    on_it("Summarize", "summarize_program", json!({}));
    on_it("Decompile", "decompile_function", json!({"function": address}));
    on_it("Rename", "rename_function", rename("first"));
    on_it("Undo it", "undo", json!({}));
    let files = WalkDir::new(&world.workspace).into_iter().flatten();
    let snapshots =
        files.filter(|file| file.path().extension().is_some_and(|it| it == "gzf")).count();

    let search = json!({"program": imported["program"], "query": "malloc"});
    let searching = begin(&client, "search_code", search);
    while !client.notification_before(searching).unwrap().to_string().contains("Decompiling") {}
    let (other, began) = (world.serve(&[]), Instant::now());
    let mut args = rename("second");
    args["program"] = imported["program"].clone();
    timed(&other, "Rename during another client's first search", "rename_function", args);
    assert!(client.notification_before(searching).is_some(), "it ended in {:?}", began.elapsed());
    client.notify("notifications/cancelled", json!({"requestId": searching}));

    let (bytes, functions) =
        (binary.metadata().unwrap().len(), &imported["info"]["function_count"]);
    println!("\n{bytes} bytes, {functions} functions; snapshots after the undo: {snapshots}");
}
