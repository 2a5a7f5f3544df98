//! What `find_flows` takes on a large library, beside decompiling all of it.

use std::fs;
use std::time::Instant;

use serde_json::json;

use crate::workbench::Workbench;

/// Every Debian has it.
const LIBRARY: &str = "/usr/lib/x86_64-linux-gnu/libgnutls.so.30";

pub fn measure(bench: &Workbench, words: &[String]) {
    let file = words.first().map_or(LIBRARY, String::as_str);
    let copy = bench.world.write("ws/library", fs::read(file).unwrap());
    bench.client.call("analyze_binary", json!({"binary_path": copy})).ok();
    println!("\n| {file} | Seconds |\n|---|--:|");
    // Decompiling comes last, so it is the one to find the JVM warm.
    for (what, tool, mut args) in [
        ("`find_flows`", "find_flows", json!({})),
        ("The same again", "find_flows", json!({})),
        ("With other sinks", "find_flows", json!({"sinks": "malloc"})),
        ("Decompiling it all", "search_code", json!({"query": "memcpy", "refresh": true})),
    ] {
        args["program"] = json!("library");
        let start = Instant::now();
        bench.client.call(tool, args).ok();
        println!("| {what} | {:.2} |", start.elapsed().as_secs_f64());
    }
}
