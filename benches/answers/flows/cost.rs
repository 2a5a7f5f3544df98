//! What `find_flows` takes on a large library, beside decompiling all of it.

use std::env;
use std::path::Path;

use serde_json::json;

use crate::cost::Cost;
use crate::support::World;
use crate::workbench::Workbench;

/// Every Debian has it.
const LIBRARY: &str = "/usr/lib/x86_64-linux-gnu/libgnutls.so.30";

/// The analysis is kept in `target/tmp/flows-cost`, as it takes longest.
pub fn measure(_: &Workbench, words: &[String]) {
    let file = words.first().map_or(LIBRARY, String::as_str);
    let ghidra = if env::var_os("GHIDRA_INSTALL_DIR").is_some() { "own" } else { "maven" };
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("flows-cost").join(ghidra);
    let world = World::new().env("PROJECT_LOCATION", project);
    let client = world.serve_allowing_all();
    let program =
        client.call("analyze_binary", json!({"binary_path": file})).ok()["program"].take();
    client.call("clear_code_cache", json!({"program": program})).ok();
    let info = client.call("get_program_info", json!({"program": program})).ok();
    println!("\n| {file}, {} functions | Time |\n|---|--:|", info["function_count"]);
    // Decompiling comes last, so it is the one to find the JVM warm.
    for (what, tool, mut args) in [
        ("`find_flows`", "find_flows", json!({})),
        ("The same again", "find_flows", json!({})),
        ("With other sinks", "find_flows", json!({"sinks": "malloc"})),
        ("Decompiling it all", "search_code", json!({"query": "memcpy", "refresh": true})),
    ] {
        args["program"] = program.clone();
        let (_, cost) = Cost::of(&client, || client.call(tool, args).ok());
        println!("| {what} | {cost} |");
    }
}
