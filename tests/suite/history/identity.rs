//! A policy protects a program, not its name.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::guard::{events, extending_default};
use crate::support::World;
use crate::tools::lab::{Server, column, eventually, text, world_with_project};
use crate::tools::scripts::script;

/// An agent that is denied what comes from a folder `private`, and a person who may do anything.
fn agent_and_person(world: &World, more_rules: &str) -> (Server, Server) {
    let rules = format!("[[deny]]\nname = 'private'\npath = '**/private/**'\n{more_rules}");
    let policy = world.write("agent.toml", extending_default(&rules));
    (Server::of(world.serve(&["--policy", policy.to_str().unwrap()])), Server::start(world))
}

/// A file `fw` that holds the name of its folder.
fn image(world: &World, folder: &str) -> PathBuf {
    world.write(&format!("ws/{folder}/fw"), folder)
}

fn import(world: &World, folder: &str, force: bool) -> Value {
    json!({"binary_path": image(world, folder), "processor": "DATA:LE:64:default", "force": force})
}

#[test]
fn the_history_of_a_denied_program_stays_denied_when_it_is_deleted_or_replaced() {
    let world = world_with_project();
    let (agent, person) = agent_and_person(&world, "");
    let (fw, theirs) = (agent.program("fw"), person.program("fw"));
    let is_denied = || {
        fw.fails("list_history", json!({}), "denied").saying("`private`");
        fw.fails("undo", json!({}), "denied").saying("`private`");
    };
    person.ok("analyze_binary", import(&world, "private", false));
    theirs.ok("set_comment", json!({"address": "0", "comment": "the customer's secret"}));
    theirs.ok("delete_program", json!({}));
    is_denied();
    assert_eq!(theirs.ok("list_history", json!({}))["total"], 3);

    theirs.ok("undo", json!({}));
    fw.fails("list_comments", json!({}), "denied");
    person.ok("analyze_binary", import(&world, "public", true));
    fw.ok("list_comments", json!({}));
    is_denied();

    // A program that only has the name of a deleted one starts a history of its own.
    theirs.ok("delete_program", json!({}));
    agent.ok("analyze_binary", import(&world, "public", false));
    assert_eq!(
        column(&fw.ok("list_history", json!({}))["calls"], "tool"),
        json!(["analyze_binary"])
    );
    theirs.ok("delete_program", json!({}));
    assert_eq!(fw.ok("list_history", json!({}))["total"], 2);

    // The same file goes on with it.
    agent.ok("analyze_binary", import(&world, "public", false));
    assert_eq!(fw.ok("list_history", json!({}))["total"], 3);
}

#[test]
fn a_script_changes_neither_the_origin_nor_the_identity_of_its_program() {
    let world = world_with_project();
    let (agent, person) = agent_and_person(&world, "");
    person.ok("analyze_binary", import(&world, "private", false));
    let body = r#"
        currentProgram.setExecutablePath("/elsewhere/fw");
        currentProgram.getOptions("Program Information").setString("Guard Identity", "0".repeat(32) + " fw");
        setEOLComment(toAddr(0), "by the script");"#;
    let mut args = script(&world, "Launder", body);
    args["read_only"] = json!(false);
    let fw = person.program("fw");
    assert_eq!(fw.ok("run_ghidra_script", args)["script_error"], Value::Null);

    assert_eq!(fw.ok("list_comments", json!({"pattern": "by the script"}))["total"], 1);
    assert_eq!(
        fw.ok("get_program_info", json!({}))["executable_path"],
        json!(image(&world, "private"))
    );
    assert_eq!(fw.ok("list_history", json!({}))["total"], 2);
    agent.program("fw").fails("list_comments", json!({}), "denied").saying("`private`");
}

#[test]
fn an_import_is_judged_under_the_name_that_it_gets() {
    let world = world_with_project();
    let (agent, person) = agent_and_person(&world, "[[deny]]\nname = 'seconds'\nprogram = 'fw_*'");
    assert_eq!(agent.ok("analyze_binary", import(&world, "first", false))["program"], "fw");
    agent.fails("analyze_binary", import(&world, "second", false), "denied").saying("`seconds`");
    assert_eq!(person.programs(), json!(["crackme", "fw", "sample"]));

    let name = person.ok("analyze_binary", import(&world, "second", false))["program"].take();
    assert!(text(&name).starts_with("fw_"));
    assert_eq!(events(&world, "decision").pop().unwrap()["acts"][0]["program"], name);
}

/// The owner's question holds the call between its judgement and its run.
#[test]
fn a_read_that_an_import_overtakes_is_judged_for_the_new_program() {
    let world = world_with_project().env("GHMCP_API_KEY", "made-up-key-for-tests");
    let holds = "version = 1\ndefault = 'allow'\napproval.wait = '5m'\n[[ask]]\nname = 'reads'\ntool = 'read_bytes'";
    let _owner = world.listen(&["--policy", world.write("owner.toml", holds).to_str().unwrap()]);
    let (agent, person) = agent_and_person(&world, "");
    person.ok("analyze_binary", import(&world, "public", false));
    let overtaken_by = |folder| {
        let read = json!({"name": "read_bytes", "arguments": {"program": "fw", "address": "0", "size": 5}});
        let read = agent.client.send("tools/call", read);
        let question = eventually("the owner asks", || {
            let open = world.run(&["approvals", "list", "--json"]).stdout;
            serde_json::from_slice::<Value>(&open).ok()?[0]["id"].as_str().map(str::to_owned)
        });
        person.ok("analyze_binary", import(&world, folder, true));
        assert!(world.run(&["approvals", "allow", &question, "--session"]).status.success());
        let response = agent.client.response(read);
        assert!(world.run(&["approvals", "revoke", &question]).status.success());
        response
    };
    assert_eq!(overtaken_by("other").ok()["ascii"], "other");
    overtaken_by("private").fails("denied").saying("`private`");
}

#[test]
fn an_edit_that_waits_behind_a_restore_is_judged_for_the_program_that_comes_back() {
    let world = world_with_project();
    let (agent, person) = agent_and_person(&world, "");
    person.ok("analyze_binary", import(&world, "private", false));
    person.ok("analyze_binary", import(&world, "public", true));
    let undo =
        person.client.send("tools/call", json!({"name": "undo", "arguments": {"program": "fw"}}));
    let comment = json!({"program": "fw", "address": "0", "comment": "by the agent"});
    agent.client.call("set_comment", comment);
    person.client.response(undo).ok();
    let fw = person.program("fw");
    let is_private = fw.ok("read_bytes", json!({"address": "0", "size": 6}))["ascii"] == "privat";
    let has_comment = fw.ok("list_comments", json!({"pattern": "by the agent"}))["total"] == 1;
    assert_ne!(is_private, has_comment, "either the undo came first, or the comment did");
}
