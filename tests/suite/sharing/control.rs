//! `status`, `stop`, `wait_s`, and clients that go away.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::status;
use crate::engine::processes::{jvm, signal};
use crate::guard::assert_ends;
use crate::support::{fixture, stdout};
use crate::tools::lab::{
    PROJECT, Server, assert_has, column, eventually, fields, projects, rows, text,
    world_with_project,
};

fn send_as(server: &Server, label: &str, tool: &str, args: Value) -> u64 {
    server.client.send(
        "tools/call",
        json!({"name": tool, "arguments": args, "_meta": {"ghidra-guard/client": label}}),
    )
}

#[test]
fn an_analysis_outlives_its_client_and_is_shown_rejoined_or_stopped() {
    let world = world_with_project();
    let (starter, other) = (Server::of(world.serve(&["--as", "alice"])), Server::start(&world));
    other.program("sample").c("leaf");
    let java = jvm(&other);
    signal(java, Signal::STOP);
    let files = ["impl.dll", "app.exe", "forwarder.dll"].map(fixture);
    let jobs = files.each_ref().map(|file| {
        let busy =
            starter.fails("analyze_binary", json!({"binary_path": file, "wait_s": 0}), "busy");
        text(&busy.saying("repeat that call").details["job"]).to_owned()
    });
    starter.client.kill();

    let busy = other.program("impl.dll").fails("list_functions", json!({}), "busy");
    assert_eq!(
        fields(&busy.details, ["holder", "client", "tool"]),
        json!(["alice", "suite", "analyze_binary"])
    );
    let shown = stdout(&world.run(&["status"]));
    assert_has(&shown, &format!("{} analyze_binary on impl.dll", jobs[0]));
    assert_has(&shown, "waiting for its turn");
    assert_ends(&world.run(&["stop", "--release"]), 1, "stop --job");
    assert_ends(&world.run(&["stop", "--job", "0123"]), 1, "no job `0123`");
    jobs[1..]
        .iter()
        .for_each(|job| assert_ends(&world.run(&["stop", "--job", job]), 0, "told to stop"));

    signal(java, Signal::CONT);
    assert!(other.import(&files[0]).has_function("vault_open"));
    eventually("the stopped jobs have ended", || {
        rows(&status(&world)["engine"]["jobs"]).is_empty()
    });
    assert_eq!(other.programs(), json!(["crackme", "impl.dll", "sample"]));

    let engine = status(&world)["engine"].take();
    assert_eq!(engine["jvm"]["open_programs"], json!(["impl.dll", "sample"]));
    assert!(engine["ghidra"].is_string() && engine["jvm_pid"] == java);
    let lock = projects(&world).join(format!("{PROJECT}.lock"));
    assert!(lock.exists());
    assert_ends(&world.run(&["stop", "--release"]), 0, "is free");
    assert!(!lock.exists() && other.program("sample").has_function("leaf") && jvm(&other) == java);
}

#[test]
fn a_caller_that_comes_back_after_the_end_gets_the_outcome_and_starts_nothing() {
    let world = world_with_project();
    let server = Server::start(&world);
    let crackme = server.program("crackme");
    crackme.fails("reanalyze", json!({"wait_s": 0}), "busy");
    eventually("the analysis has ended", || rows(&status(&world)["engine"]["jobs"]).is_empty());
    crackme.ok("reanalyze", json!({"wait_s": 0}));
    assert_eq!(
        crackme.ok("list_history", json!({"limit": 2}))["calls"][1]["tool"],
        "analyze_binaries"
    );
    crackme.fails("reanalyze", json!({"wait_s": 0}), "busy");
}

#[test]
fn a_cancel_is_scoped_to_its_label_and_a_disconnect_rolls_an_edit_back() {
    let world = world_with_project();
    let (shared, leaver) = (Server::start(&world), Server::start(&world));
    shared.program("sample").c("leaf");
    let java = jvm(&shared);
    signal(java, Signal::STOP);
    let search = json!({"program": "crackme", "query": "puts"});
    let [stopped, spared] =
        ["one", "two"].map(|label| send_as(&shared, label, "search_code", search.clone()));
    let rename = |nth: usize| json!({"kind": "rename_function", "target": "leaf", "new_name": if nth == 999 { "twig" } else { "leaf" }});
    let mut edits = Vec::from_iter((0..1000).map(rename));
    edits[0] = json!({"kind": "rename_function", "target": "left", "new_name": "west"});
    send_as(&leaver, "leaver", "apply_edits", json!({"program": "sample", "edits": edits}));
    let running = || column(&status(&world)["engine"]["calls"], "client");
    eventually("all three calls are running", || rows(&running()).len() == 3);
    assert_eq!(shared.client.request("ping", json!({})).0["result"], json!({}));

    assert_ends(&world.run(&["stop", "--client", "one"]), 0, "cancelled: 1");
    leaver.client.kill();
    // By the time that `status` has given up on the JVM, the owner has seen that.
    status(&world);
    signal(java, Signal::CONT);
    shared.client.response(stopped).fails("cancelled");
    shared.client.response(spared).ok();
    eventually("the edit has ended", || rows(&running()).is_empty());
    assert!(shared.program("sample").has_function("left"));
}

#[test]
fn a_call_that_the_jvm_keeps_dying_under_is_not_run_again() {
    let world = world_with_project();
    let server = Server::start(&world);
    let deadly = json!({"program": "sample", "address": "banner"});
    for _ in 0..3 {
        server.program("crackme").ok("read_bytes", json!({"address": "main"}));
        let java = jvm(&server);
        signal(java, Signal::STOP);
        let call = send_as(&server, "one", "read_bytes", deadly.clone());
        eventually("the call is running", || rows(&status(&world)["engine"]["calls"]).len() == 1);
        signal(java, Signal::KILL);
        server.client.response(call).fails("ghidra_error").saying("SIGKILL");
    }
    server.fails("read_bytes", deadly, "ghidra_error").saying("3 times in a row");
    server.program("sample").ok("read_bytes", json!({"address": "endpoint"}));
}

#[test]
fn every_stop_is_in_the_log() {
    let world = crate::support::World::without_ghidra();
    assert_ends(&world.run(&["stop", "--job", "0123"]), 1, "no job");
    for only in [&["--client", "codex"][..], &["--release"], &["--all"]] {
        assert_ends(&world.run(&[&["stop"], only].concat()), 0, "no engine");
    }
    let stops = Vec::from_iter(
        crate::guard::events(&world, "stop")
            .iter()
            .map(|stop| crate::tools::lab::fields(stop, ["who", "what", "subject"])),
    );
    let expected = json!([
        ["local", "job", "0123"],
        ["local", "client", "codex"],
        ["local", "release", null],
        ["local", "engine", null]
    ]);
    assert_eq!(json!(stops), expected);
    assert_ends(&world.run(&["audit", "show"]), 0, "codex in ");
}
