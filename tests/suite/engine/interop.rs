//! Other users of the same project folder.

use std::fs::{self, File};
use std::thread;

use serde_json::json;

use super::headless::analyze_headless;
use super::processes::jvm;
use crate::support::{World, fixture};
use crate::tools::lab::{PROJECT, Server, assert_has, eventually, projects, world_with_project};
use crate::tools::scripts::script;

fn file(world: &World, ending: &str) -> std::path::PathBuf {
    projects(world).join(format!("{PROJECT}.{ending}"))
}

#[test]
fn a_project_made_by_plain_ghidra_opens_here() {
    let world = World::new();
    let log = analyze_headless(&world, &["-import", fixture("crackme").to_str().unwrap()]);
    assert_has(&log, "Import succeeded");
    let server = Server::start(&world);
    assert_eq!(server.programs(), json!(["crackme"]));
    assert_has(&server.program("crackme").c("main"), "Access granted.");
    let again = server.ok("analyze_binary", json!({"binary_path": fixture("crackme")}));
    assert_eq!(again["already_analyzed"], true);
}

#[test]
fn plain_ghidra_gets_an_idle_project_and_its_changes_show_here() {
    let world = world_with_project().env("GHIDRA_GUARD_RELEASE_S", "0");
    let world = world.env("PROJECT_LOCK_WAIT_S", "0");
    let server = Server::start(&world);
    let crackme = server.program("crackme");
    crackme.rename("check_password", "ours");
    assert_has(&crackme.c("main"), "ours(");
    let java = jvm(&server);
    eventually("the project is released", || !file(&world, "lock").exists());

    let (holding, done) = (world.root.join("holding"), world.root.join("done"));
    let body = format!(
        r#"getGlobalFunctions("ours").get(0).setName(
               "theirs", ghidra.program.model.symbol.SourceType.USER_DEFINED);
           Files.createFile(Path.of({holding:?}));
           for (int i = 0; i < 6000 && !Files.exists(Path.of({done:?})); i++) Thread.sleep(50);"#
    );
    script(&world, "Theirs", &body);
    thread::scope(|scope| {
        let args = ["-process", "crackme", "-noanalysis", "-postScript", "Theirs.java"];
        let world = &world;
        let plain = scope.spawn(move || analyze_headless(world, &args));
        eventually("plain Ghidra has the project", || holding.exists() || plain.is_finished());
        let answer = server.client.call("get_program_info", json!({"program": "crackme"}));
        File::create(done).unwrap();
        assert_has(&plain.join().unwrap(), "Save succeeded");
        answer.fails("busy").saying("held by Ghidra (process");
    });
    assert_has(&crackme.c("main"), "theirs(");
    assert_eq!(jvm(&server), java);
}

#[test]
fn while_we_hold_the_project_everyone_else_is_told_so() {
    let world = world_with_project().env("PROJECT_LOCK_WAIT_S", "0");
    let world = world.env("GHIDRA_GUARD_RELEASE_S", "3600");
    let first = Server::start(&world);
    first.program("crackme").rename("check_password", "first");

    // A guard with another home cannot attach.
    let home = world.root.join("other-state");
    let world = world.env("GHIDRA_GUARD_HOME", home);
    let second = Server::start(&world);
    let busy = second.program("crackme").fails("get_program_info", json!({}), "busy");
    assert_eq!(busy.saying("another ghidra-guard").details["pid"], first.client.owner());
    let shared_lock = projects(&world).join(format!(".{PROJECT}.ghmcp.lock"));
    assert!(File::open(&shared_lock).unwrap().try_lock().is_err());
    assert_has(&analyze_headless(&world, &["-process", "-noanalysis"]), "Unable to lock project");

    first.program("crackme").rename("first", "last");
    drop(first);
    let reference = File::open(&shared_lock).unwrap();
    reference.lock().unwrap();
    second.program("crackme").fails("get_program_info", json!({}), "busy").saying("headless-mcp");
    reference.unlock().unwrap();
    assert!(second.program("crackme").has_function("last"));
}

#[test]
fn a_current_index_lists_without_ghidra_and_a_damaged_one_is_rebuilt() {
    let world = world_with_project();
    let index = file(&world, "index.json");
    fs::write(&index, "{").unwrap();
    assert_eq!(Server::start(&world).programs(), json!(["crackme", "sample"]));

    let nowhere = world.root.join("no-ghidra");
    let world = world.env("GHIDRA_INSTALL_DIR", nowhere);
    let server = Server::start(&world);
    assert_eq!(server.programs(), json!(["crackme", "sample"]));
    server.program("sample").fails("get_program_info", json!({}), "error").saying("setup");

    fs::write(&index, r#"{"v": 2}"#).unwrap();
    server.fails("list_programs", json!({}), "error").saying("newer ghidra-guard");
    assert_eq!(fs::read_to_string(&index).unwrap(), r#"{"v": 2}"#);
}
