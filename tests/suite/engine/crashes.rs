//! Killing the JVM, and killing the server.

use rustix::process::Signal;
use serde_json::json;

use super::processes::{begin, children, home_of, is_running, jvm, signal};
use crate::support::fixture;
use crate::tools::lab::{Server, assert_has, eventually, world_with_project};

#[test]
fn a_dead_jvm_fails_the_call_in_flight_and_the_next_call_starts_another() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.rename("leaf", "twig");
    let (first, home) = (jvm(&server), home_of(jvm(&server)));

    signal(first, Signal::STOP);
    let import = begin(&server, "analyze_binary", json!({"binary_path": fixture("large")}));
    eventually("the file is handed to Ghidra", || {
        let folders = home.read_dir().unwrap();
        folders.flatten().any(|folder| folder.path().join("large").exists())
    });
    signal(first, Signal::KILL);
    let crashed = server.client.response(import);
    crashed.fails("ghidra_error").saying("SIGKILL");
    assert!(!crashed.0.to_string().contains("last words"), "{}", crashed.0);

    assert_has(&sample.c("left"), "twig(");
    assert_eq!(server.programs(), json!(["crackme", "sample"]));
    assert_ne!(jvm(&server), first);
    eventually("the first JVM's scratch folder is gone", || !home.exists());
}

#[test]
fn a_killed_server_leaves_every_acknowledged_edit_and_no_process() {
    let world = world_with_project();
    let server = Server::start(&world);
    let batch = server.program("sample").ok(
        "apply_edits",
        json!({"edits": [
            {"kind": "rename_variable", "function": "three_locals", "variable": "iVar1", "new_name": "first"},
            {"kind": "rename_function", "target": "left", "new_name": "not a name"},
            {"kind": "rename_function", "target": "right", "new_name": "east"},
        ]}),
    );
    assert_eq!(batch["applied"], 2);
    let java = jvm(&server);
    let (decompilers, home) = (children(java), home_of(java));
    assert!(!decompilers.is_empty());
    server.client.kill();
    for process in decompilers.into_iter().chain([java]) {
        eventually("the server's processes have ended", || !is_running(process));
    }

    let server = Server::start(&world);
    let c = server.program("sample").c("three_locals");
    assert_has(&c, "first = left(");
    assert_has(&c, "east(");
    eventually("the abandoned scratch folder is swept", || !home.exists());

    let java = jvm(&server);
    let home = home_of(java);
    drop(server);
    assert!(!is_running(java) && !home.exists());
}
