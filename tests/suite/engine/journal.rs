//! Edits that are acknowledged before Ghidra has saved them.

use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::json;
use walkdir::WalkDir;

use super::headless::analyze_headless;
use super::processes::{is_running, jvm, signal};
use crate::support::World;
use crate::tools::lab::{
    Server, assert_has, at, eventually, projects, warning, world_with_project,
};
use crate::tools::scripts::script;

fn files(world: &World, is_meant: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let files = WalkDir::new(projects(world)).sort_by_file_name().into_iter().flatten();
    files.map(|file| file.into_path()).filter(|path| is_meant(path.to_str().unwrap())).collect()
}

/// Each save makes a file of another name.
fn databases(world: &World) -> Vec<PathBuf> {
    files(world, |path| path.contains("/idata/") && path.contains("/db.") && path.ends_with(".gbf"))
}

/// Ends the owner and its JVM, with no time to save.
pub fn crash(server: &Server) {
    let (owner, java) = (server.client.owner(), jvm(server));
    signal(owner, Signal::STOP);
    [java, owner].into_iter().for_each(|process| signal(process, Signal::KILL));
    eventually("they have ended", || !is_running(owner) && !is_running(java));
}

/// Has plain Ghidra list the functions of `sample`, and then rename some.
pub fn in_plain_ghidra(world: &World, renames: &[(&str, &str)]) -> String {
    let rename = |(function, name): &(&str, &str)| {
        let source = "ghidra.program.model.symbol.SourceType.USER_DEFINED";
        format!(r#"getFunctionAt(toAddr("{}")).setName("{name}", {source});"#, at(function, 0))
    };
    let list = r#"currentProgram.getFunctionManager().getFunctions(true).forEach(it -> println("has " + it));"#;
    script(world, "Theirs", &(list.to_owned() + &String::from_iter(renames.iter().map(rename))));
    analyze_headless(world, &["-process", "sample", "-noanalysis", "-postScript", "Theirs.java"])
}

#[test]
fn after_a_crash_edits_are_made_again_once_and_not_over_later_work() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    let unsaved = databases(&world);
    sample.rename("answer", "saved");
    eventually("a pause lets Ghidra save", || databases(&world) != unsaved);

    // A call that does not end leaves no pause to save in.
    let body =
        r#"while (!monitor.isCancelled()) { monitor.setMessage("waiting"); Thread.sleep(20); }"#;
    let mut waits = script(&world, "Waits", body);
    waits["program"] = json!("crackme");
    super::processes::begin(&server, "run_ghidra_script", waits);
    super::processes::await_progress(&server, "waiting");
    sample.rename("leaf", "twig");
    sample.rename("left", "west");
    signal(server.client.owner(), Signal::KILL);
    eventually("its JVMs have ended", || crate::sharing::status(&world).is_null());
    drop(server);

    let log = in_plain_ghidra(&world, &[("answer", "answer"), ("left", "theirs")]);
    assert!(log.contains("has saved") && !log.contains("has twig"), "{log}");
    let server = Server::start(&world);
    let sample = server.program("sample");
    let first = sample.ok("list_functions", json!({}));
    assert_has(warning(&first, "edits_left_out").unwrap(), "`left` to `west`");
    let names = ["twig", "theirs", "answer", "west", "saved"];
    assert_eq!(names.map(|name| sample.has_function(name)), [true, true, true, false, false]);
    assert!(files(&world, |path| path.ends_with("/unsaved")).is_empty());
}

#[test]
fn edits_that_a_dead_jvm_had_are_saved_before_another_tool_gets_the_project() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").c("leaf");
    let java = jvm(&server);
    server.program("sample").rename("leaf", "twig");
    signal(java, Signal::KILL);
    eventually("the project is free", || {
        files(&world, |path| path.ends_with("-mcp.lock")).is_empty()
    });
    assert_has(&in_plain_ghidra(&world, &[]), "has twig");
}

#[test]
fn unsaved_edits_outlast_a_rollback_show_in_copies_and_leave_no_gap_in_the_history() {
    let world = world_with_project();
    let server = Server::start(&world);
    let sample = server.program("sample");
    let patch = json!({"kind": "patch_bytes", "address": at("answer", 1), "hex": "07"});
    sample.edit(json!([patch]));
    let rename = json!({"kind": "rename_function", "target": "right", "new_name": "east"});
    sample.rename("leaf", "twig");
    sample.ok("apply_edits", json!({"edits": [rename], "dry_run": true}));
    assert_eq!(sample.ok("get_function_at", json!({"address": at("leaf", 0)}))["name"], "twig");

    sample.rename("left", "west");
    let seen = sample.ok(
        "run_ghidra_script",
        script(&world, "Sees", r#"println("" + getGlobalFunctions("west"));"#),
    );
    assert_has(seen["stdout_tail"].as_str().unwrap(), "[west]");

    let prototype = "size_t answer(wchar_t *(*rows)[3])";
    sample.edit(json!([{"kind": "set_prototype", "target": "answer", "prototype": prototype}]));
    let typed = sample.c("answer");
    sample.rename("right", "east");
    crash(&server);
    assert!(sample.has_function("east"));
    sample.ok("clear_code_cache", json!({}));
    assert_eq!(sample.c("answer"), typed);
    for _ in 0..5 {
        assert_eq!(sample.ok("undo", json!({}))["conflicts"], json!([]));
    }
    assert_has(&sample.c("answer"), "0x2a");
    assert!(sample.has_function("leaf"));
}
