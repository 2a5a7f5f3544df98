//! Searches of 10 programs and of 1,000. A few are really analysed. The others are copies of those,
//! and a simulated worker gives each the result of its original.

use std::fs;
use std::path::Path;
use std::time::Instant;

use ghidra_guard::unstable::fleet::{Made, Post};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::services::{Postgres, fleet_in, overview, variant, worker, world_with};
use crate::support::{Client, World, fixture};

/// Only the first has what is sought, and it is not copied.
const ORIGINALS: [&str; 3] = ["sample", "/usr/bin/true", "/usr/bin/yes"];
const SIZES: [usize; 2] = [10, 1000];
const ROUNDS: usize = 21;

fn questions() -> [(&'static str, Value); 4] {
    [
        ("search_code_project", json!({"query": r"count_digits\("})),
        ("list_symbols_project", json!({"kind": "function", "pattern": "factorial"})),
        ("resolve_symbol", json!({"name": "factorial"})),
        ("find_similar_functions", json!({"program": "sample", "function": "three_locals"})),
    ]
}

pub fn measure() {
    let (postgres, runtime) = (Postgres::start(), Runtime::new().unwrap());
    let world = world_with(&postgres);
    let (real, client) = (worker(&world), world.serve(&[]));
    let originals = ORIGINALS.map(fixture);
    let mut known = Vec::new();
    for original in &originals {
        let copy = world.workspace.join(original.file_name().unwrap());
        variant(original, &copy, "");
        client.call("analyze_binary", json!({"binary_path": copy})).ok();
        let keys = postgres.sql("select key from analyses");
        known.push(keys.lines().find(|key| !known.iter().any(|it| it == key)).unwrap().to_owned());
    }
    let ghidra = overview(&world)["workers"][0]["ghidra"].as_str().unwrap().to_owned();
    drop((real, client));
    let fleet = runtime.block_on(async { fleet_in(&postgres, &world.root.join("store")) });
    let post = Post { fleet, name: "simulated".into(), ghidra };
    let results = Vec::from_iter(known[1..].iter().map(|key| Analysed::of(&postgres, key)));

    let mut count = originals.len();
    let medians = SIZES.map(|size| {
        let folder = format!("copies-{size}");
        for nth in count..size {
            let copy = world.workspace.join(&folder).join(format!("copy-{nth}"));
            variant(&originals[1 + nth % results.len()], &copy, &nth.to_string());
        }
        let (client, start) = (world.serve(&[]), Instant::now());
        let args = json!({"paths": folder, "recursive": true});
        let call =
            client.send("tools/call", json!({"name": "analyze_binaries", "arguments": args}));
        for nth in count..size {
            runtime.block_on(results[nth % results.len()].give(&post, &world));
        }
        assert!(client.response(call).is_ok());
        println!("\n{} files were taken in within {:.1?}", size - count, start.elapsed());
        drop(client);
        count = size;
        ask(&world.serve(&[]), size)
    });
    for (nth, (tool, _)) in questions().iter().enumerate() {
        println!("{tool}: {:.1} times", medians[1][nth] / medians[0][nth]);
    }
}

/// The median of each question, in milliseconds.
fn ask(client: &Client, size: usize) -> [f64; 4] {
    let medians = questions().map(|(tool, args)| {
        let timed = |_| {
            let start = Instant::now();
            let response = client.call(tool, args.clone());
            let (ms, found) = ((client.last_answered() - start).as_secs_f64() * 1e3, response.ok());
            assert!(found["programs_searched"].is_null() || found["programs_searched"] == size);
            assert!(
                found["failures"][0].is_null() && found.to_string().contains("sample"),
                "{found}"
            );
            ms
        };
        let mut times = Vec::from_iter((0..ROUNDS).map(timed));
        let first = times[0];
        times.sort_by(f64::total_cmp);
        println!(
            "{size} programs, {tool}: {:.1} ms, and {first:.0} ms at first",
            times[ROUNDS / 2]
        );
        times[ROUNDS / 2]
    });
    assert!(client.status()["engine"]["jvm_pid"].is_null());
    let megabytes: u64 = [client.pid(), client.owner()].into_iter().map(resident_megabytes).sum();
    println!("{size} programs: the guard's two processes hold {megabytes} MB");
    medians
}

fn resident_megabytes(process: u32) -> u64 {
    crate::support::process::memory(process, "VmRSS") >> 20
}

/// Of a real analysis.
struct Analysed {
    key: String,
    made: Made,
    terms: Vec<i32>,
}

impl Analysed {
    fn of(postgres: &Postgres, key: &str) -> Self {
        let field =
            |name| postgres.sql(&format!("select {name} from analyses where key = '{key}'"));
        let terms: Vec<_> = serde_json::from_str(&field("to_json(terms)")).unwrap();
        println!("an original has {} terms", terms.len());
        Self { key: key.to_owned(), made: serde_json::from_str(&field("outcome")).unwrap(), terms }
    }

    async fn give(&self, post: &Post, world: &World) {
        let claim = crate::simulated::next(post).await;
        let place =
            |key: &str, object: &str| world.root.join(Path::new("store").join(key).join(object));
        for object in [&self.made.program, &self.made.index] {
            fs::hard_link(place(&self.key, object), place(&claim.key, object)).unwrap();
        }
        post.finish(&claim, &self.made, Some(&self.terms)).await.unwrap();
    }
}
