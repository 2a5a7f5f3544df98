//! Nothing is removed or replaced without a way back.

use std::fs;

use rustix::process::Resource;
use serde_json::json;

use super::full_disk::limit;
use super::processes::{begin, is_running, jvm};
use super::repair::tiny;
use crate::tools::lab::{PROJECT, Server, eventually, projects, text, world_with_project};
use crate::tools::scripts::script;

#[test]
fn a_call_whose_snapshot_cannot_be_taken_changes_nothing() {
    let world = world_with_project();
    let server = Server::start(&world);
    let upload = |bytes, analyze| json!({"filename": "sample", "content_base64": bytes, "analyze": analyze, "overwrite": true});
    let stored = server.ok("upload_binary", upload("b2xk", false));
    let sample = server.program("sample");
    sample.rename("leaf", "twig");
    let history = sample.ok("list_history", json!({}));

    limit(jvm(&server), Resource::Fsize, Some(4096));
    let mut forced = tiny(&world, "sample");
    forced["force"] = json!(true);
    let edit = json!({"kind": "define_type", "c": "struct pair { int a; int b; };"});
    for refusal in [
        sample.fails("delete_program", json!({}), "ghidra_error"),
        sample.fails("reanalyze", json!({}), "ghidra_error"),
        sample.fails("undo", json!({}), "ghidra_error"),
        sample.fails("apply_edits", json!({"edits": [edit]}), "ghidra_error"),
        server.fails("analyze_binary", forced, "ghidra_error"),
        server.fails("upload_binary", upload("bmV3", true), "ghidra_error"),
    ] {
        refusal.saying("no snapshot").saying("File too large");
    }
    let mut writing = script(&world, "Writes", "currentProgram.setCompiler(\"other\");");
    writing["read_only"] = json!(false);
    sample.fails("run_ghidra_script", writing, "ghidra_error").saying("File too large");
    limit(jvm(&server), Resource::Fsize, None);

    assert_eq!(fs::read(text(&stored["path"])).unwrap(), b"old");
    assert_eq!(sample.ok("list_history", json!({})), history);
    assert!(sample.has_function("twig"));
}

#[test]
fn a_delete_or_a_forced_import_is_restored_after_a_crash_before_its_record() {
    let world = world_with_project();
    Server::start(&world).program("sample").rename("leaf", "twig");
    // Only the records are then past the limit, whose signal kills the owner as it adds to them.
    let most = 2 << 20;
    for folder in projects(&world).join(format!("{PROJECT}.history")).read_dir().unwrap() {
        let log = folder.unwrap().path().join("calls.jsonl");
        fs::write(&log, [vec![b' '; most], fs::read(&log).unwrap()].concat()).unwrap();
    }
    let mut forced = tiny(&world, "sample");
    forced["force"] = json!(true);
    for (tool, args) in
        [("delete_program", json!({"program": "sample"})), ("analyze_binary", forced)]
    {
        let server = Server::start(&world);
        server.program("sample").c("twig");
        let owner = server.client.owner();
        limit(owner, Resource::Core, Some(0));
        limit(owner, Resource::Fsize, Some(most as u64));
        begin(&server, tool, args);
        eventually("the owner has died", || !is_running(owner));
        drop(server);

        let server = Server::start(&world);
        let latest = server.program("sample").ok("list_history", json!({}))["calls"][0].take();
        assert_eq!(latest["tool"], tool);
        let restored = world.run(&["restore", "sample", "--call", text(&latest["call"])]);
        assert!(restored.status.success(), "{restored:?}");
        assert!(server.program("sample").has_function("twig"));
    }
}
