//! One worker against two, each held to a core of its own.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use regex::Regex;
use serde_json::json;

use crate::services::{Minio, Postgres, Process, variant, world_with};
use crate::support::World;

const BINARIES: [&str; 8] = ["cat", "cut", "env", "head", "id", "nl", "tee", "wc"];
const TO_WARM_UP: &str = "/usr/bin/true";

pub fn measure() {
    let [one, two] = [1, 2].map(seconds_with);
    println!("two workers are {:.2} times as fast as one", one / two);
}

fn seconds_with(count: usize) -> f64 {
    let (postgres, minio) = (Postgres::start(), Minio::start());
    let world = minio.offer_to(world_with(&postgres));
    let mut workers = Vec::from_iter((0..count).map(|core| pinned_worker(&world, core)));
    workers.iter_mut().for_each(|worker| worker.await_saying("takes jobs", 1));
    for nth in (0..count).map(|nth| nth.to_string()) {
        variant(TO_WARM_UP.as_ref(), &world.workspace.join("warm").join(&nth), &nth);
    }
    for name in BINARIES {
        variant(&Path::new("/usr/bin").join(name), &world.workspace.join("set").join(name), "");
    }
    let client = world.serve(&[]);
    let import =
        |folder| client.call("analyze_binaries", json!({"paths": folder, "recursive": true})).ok();
    import("warm");
    let start = Instant::now();
    assert_eq!(import("set")["imported"], BINARIES.len());
    let seconds = start.elapsed().as_secs_f64();

    println!("{count} of them: {seconds:.1} s for {} binaries", BINARIES.len());
    if let [only] = &workers[..] {
        let (said, report) = (only.said(), Regex::new(r"done in (\S+) s, (\S+) s of").unwrap());
        let parse = |text: &str| text.parse::<f64>().unwrap();
        let jobs = report.captures_iter(&said).skip(1).map(|it| parse(&it[1]) - parse(&it[2]));
        let work: f64 = jobs.sum();
        let added = 100.0 * (seconds - work) / work;
        println!(
            "  {work:.1} s were analysis and indexing; the queue and the store add {added:.1}%"
        );
    }
    seconds
}

fn pinned_worker(world: &World, core: usize) -> Process {
    let (worker, mut pinned) = (world.command(&["worker"]), Command::new("taskset"));
    pinned.args(["-c", &core.to_string()]).arg(worker.get_program()).args(worker.get_args());
    let variables = worker.get_envs().filter_map(|(name, value)| Some((name, value?)));
    Process::start(pinned.env_clear().envs(variables).current_dir(&world.workspace))
}
