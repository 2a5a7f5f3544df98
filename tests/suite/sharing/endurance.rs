//! Killing everything at random while two clients work. `KILLS` lengthens it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, thread};

use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::status;
use crate::engine::headless::analyze_headless;
use crate::engine::processes::{children, is_running};
use crate::guard::assert_ends;
use crate::support::{Client, World, fixture};
use crate::tools::lab::{Server, assert_has, eventually, setting, world_with_project};

/// A program that differs from every other in a byte or two at its end.
fn variant(world: &World, nth: usize) -> Value {
    json!({"binary_path": world.write(&format!("ws/p{nth}"), [fs::read(fixture("crackme")).unwrap(), nth.to_string().into()].concat())})
}

fn call(client: &Client, tool: &str, args: Value) -> Option<bool> {
    client
        .response_if_any(client.send("tools/call", json!({"name": tool, "arguments": args})))
        .map(|response| response.is_ok())
}

#[test]
fn no_kill_loses_an_acknowledged_edit_or_leaves_a_process() {
    let (world, kills) = (world_with_project(), setting("KILLS", 6));
    let clients = [0, 1].map(|_| Mutex::new(Arc::new(world.serve(&[]))));
    let (labels, imports) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    let (is_over, acknowledged, mut seen) =
        (AtomicBool::new(false), AtomicUsize::new(0), BTreeSet::new());
    let work = |client: &Mutex<Arc<Client>>,
                step: &(dyn Fn(&Client, usize) -> Option<bool> + Sync)| {
        for nth in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            let current = Arc::clone(&client.lock());
            match step(&current, nth) {
                None => *client.lock() = Arc::new(world.serve(&[])),
                Some(is_ok) => _ = acknowledged.fetch_add(is_ok.into(), Ordering::Relaxed),
            }
        }
    };
    let edit = |client: &Client, nth: usize| {
        // Each in a place of its own, so that a later edit cannot hide the loss of an earlier one.
        let definition = json!({"kind": "define_type", "c": format!("typedef int kept_{nth};")});
        let comment = json!({"kind": "set_comment", "address": "leaf", "comment": nth.to_string()});
        let is_ok = call(
            client,
            "apply_edits",
            json!({"program": "sample", "edits": [definition, comment]}),
        )?;
        labels.lock().extend(is_ok.then(|| format!("kept_{nth}")));
        Some(is_ok)
    };
    let import = |client: &Client, nth: usize| {
        let is_ok = call(client, "analyze_binary", variant(&world, nth))?;
        imports.lock().extend(is_ok.then(|| format!("p{nth}")));
        Some(is_ok)
    };
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    thread::scope(|scope| {
        scope.spawn(|| work(&clients[0], &edit));
        scope.spawn(|| work(&clients[1], &import));
        for kill in 0..kills {
            let before = acknowledged.load(Ordering::Relaxed);
            eventually("work goes on", || acknowledged.load(Ordering::Relaxed) > before + 1);
            thread::sleep(Duration::from_millis(
                (0..1500u64).new_tree(&mut runner).unwrap().current(),
            ));
            let status = status(&world);
            let [owner, java] = [&status["pid"], &status["engine"]["jvm_pid"]]
                .map(|pid| pid.as_u64().map(|pid| pid as u32));
            seen.extend(owner.into_iter().chain(java).chain(java.into_iter().flat_map(children)));
            let client = Some(clients[kill / 3 % 2].lock().pid());
            if let Some(victim) = [java, owner, client][kill % 3] {
                let _ = kill_process(Pid::from_raw(victim as i32).unwrap(), Signal::KILL);
            }
        }
        is_over.store(true, Ordering::Relaxed);
    });
    drop(clients);
    eventually("no process is left", || {
        status(&world).is_null() && !seen.iter().any(|process| is_running(*process))
    });

    let log = analyze_headless(&world, &["-process", "-noanalysis", "-readOnly"]);
    assert_has(&log, "/sample");
    assert!(!log.contains("ERROR"), "{log}");
    let (server, labels, imports) =
        (Server::start(&world), labels.into_inner(), imports.into_inner());
    for names in labels.chunks(100) {
        assert_eq!(server.program("sample").ok("get_type", json!({"name": names}))["failed"], 0);
    }
    assert!(imports.iter().all(|name| server.program(name).has_function("check_password")));
    assert_ends(&world.run(&["audit", "verify"]), 0, "ok: ");
    println!(
        "{kills} kills: all of {} edits and {} imports are there",
        labels.len(),
        imports.len()
    );
}
