//! Nothing is removed or replaced without a way back.

use std::fs;
use std::path::PathBuf;

use rustix::process::Resource;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::full_disk::limit;
use super::journal::{crash, in_plain_ghidra};
use super::processes::{begin, is_running, jvm};
use super::repair::tiny;
use crate::support::World;
use crate::tools::lab::{
    PROJECT, Server, assert_has, eventually, projects, text, world_with_project,
};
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

fn history_files(world: &World, ending: &str) -> Vec<PathBuf> {
    let files = WalkDir::new(projects(world).join(format!("{PROJECT}.history"))).into_iter();
    let paths = files.map(|file| file.unwrap().into_path());
    paths.filter(|path| path.to_string_lossy().ends_with(ending)).collect()
}

/// Only the records are past the limit, whose signal kills the owner as it adds to them.
fn crash_before_the_record(world: &World, tool: &str, args: Value) {
    let most = 2 << 20;
    for log in history_files(world, "calls.jsonl") {
        fs::write(&log, [vec![b' '; most], fs::read(&log).unwrap()].concat()).unwrap();
    }
    let server = Server::start(world);
    server.program("sample").c("main");
    let owner = server.client.owner();
    limit(owner, Resource::Core, Some(0));
    limit(owner, Resource::Fsize, Some(most as u64));
    begin(&server, tool, args);
    eventually("the owner has died", || !is_running(owner));
}

fn patch(hex: &str) -> Value {
    json!([{"kind": "patch_bytes", "address": "answer+1", "hex": hex}])
}

#[test]
fn a_crash_between_a_save_and_its_record_leaves_earlier_patches_to_be_undone() {
    let world = world_with_project();
    Server::start(&world).program("sample").edit(patch("07"));
    let typed = json!([{"kind": "define_type", "c": "typedef int late;"}]);
    crash_before_the_record(&world, "apply_edits", json!({"program": "sample", "edits": typed}));

    let server = Server::start(&world);
    let sample = server.program("sample");
    let calls = sample.ok("list_history", json!({}))["calls"].take();
    assert_eq!(calls[0]["steps"][0]["kind"], "define_type");
    let restored = world.run(&["restore", "sample", "--call", text(&calls[1]["call"])]);
    assert!(restored.status.success(), "{restored:?}");
    assert!(!sample.c("answer").contains("return 7;") && !sample.described("late").is_null());
}

#[test]
fn what_another_tool_saves_after_a_crash_is_not_put_down_to_the_interrupted_call() {
    let in_an_analysis = |world: &World| {
        let server = Server::start(world);
        begin(&server, "reanalyze", json!({"program": "sample"}));
        eventually("it has begun", || !history_files(world, "pending.json").is_empty());
        crash(&server);
    };
    let after_a_script = |world: &World| {
        let mut args = script(world, "Writes", "currentProgram.setCompiler(\"other\");");
        (args["program"], args["read_only"]) = (json!("sample"), json!(false));
        crash_before_the_record(world, "run_ghidra_script", args);
    };
    for interrupt in [in_an_analysis as fn(&World), after_a_script] {
        let world = world_with_project();
        Server::start(&world).program("sample").rename("left", "west");
        let began = jiff::Timestamp::now().to_string();
        interrupt(&world);
        assert_has(&in_plain_ghidra(&world, &[("leaf", "by_hand")]), "Save succeeded");
        world.run(&["restore", "sample", "--since", &began]);
        assert!(Server::start(&world).program("sample").has_function("by_hand"));
    }
}

#[test]
fn undos_push_out_no_snapshot_that_an_earlier_call_needs() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    let before = sample.c("answer");
    sample.edit(patch("07"));
    let first = history_files(&world, ".gzf");
    let comment = |nth: u8| json!({"address": "leaf", "comment": nth.to_string()});
    (0..55).for_each(|nth| _ = sample.ok("set_comment", comment(nth)));
    sample
        .ok("rename_variable", json!({"function": "leaf", "variable": "param_1", "new_name": "x"}));
    (0..56).for_each(|_| _ = sample.ok("undo", json!({})));
    assert_eq!(history_files(&world, ".gzf"), first);

    for hex in ["08", "09", "0a"] {
        sample.edit(patch(hex));
        sample.ok("undo", json!({}));
    }
    assert_eq!(history_files(&world, ".gzf").len(), 2);
    sample.ok("undo", json!({}));
    assert_eq!(sample.c("answer"), before);
}

#[test]
fn a_snapshot_or_a_database_that_is_cut_off_is_named() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    sample.edit(patch("07"));
    let halve = |file: &PathBuf| {
        let whole = fs::read(file).unwrap();
        fs::write(file, &whole[..whole.len() / 2]).unwrap();
        whole
    };
    let [snapshot] = &history_files(&world, ".gzf")[..] else { panic!() };
    let whole = halve(snapshot);
    let refusal = sample.fails("undo", json!({}), "ghidra_error");
    refusal.saying(snapshot.to_str().unwrap()).saying("damaged or cut off");
    fs::write(snapshot, whole).unwrap();
    sample.ok("undo", json!({}));

    assert!(world.run(&["stop", "--release"]).status.success());
    let stored = WalkDir::new(projects(&world).join(format!("{PROJECT}.rep/idata"))).into_iter();
    let stored = stored.map(|file| file.unwrap().into_path());
    stored
        .filter(|it| it.extension().is_some_and(|end| end == "gbf"))
        .for_each(|it| _ = halve(&it));
    let refusal = sample.fails("read_bytes", json!({"address": "answer"}), "ghidra_error");
    refusal.saying(&format!("{PROJECT}.rep/idata/00/~")).saying("damaged or cut off");
}

#[test]
fn a_delete_or_a_forced_import_is_restored_after_a_crash_before_its_record() {
    let world = world_with_project();
    Server::start(&world).program("sample").rename("leaf", "twig");
    let mut forced = tiny(&world, "sample");
    forced["force"] = json!(true);
    for (tool, args) in
        [("delete_program", json!({"program": "sample"})), ("analyze_binary", forced)]
    {
        crash_before_the_record(&world, tool, args);
        let server = Server::start(&world);
        let latest = server.program("sample").ok("list_history", json!({}))["calls"][0].take();
        assert_eq!(latest["tool"], tool);
        let restored = world.run(&["restore", "sample", "--call", text(&latest["call"])]);
        assert!(restored.status.success(), "{restored:?}");
        assert!(server.program("sample").has_function("twig"));
    }
}
