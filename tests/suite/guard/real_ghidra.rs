//! The guard in front of a real Ghidra.

use std::fs;

use super::*;
use crate::support::fixture;

#[test]
fn refused_calls_never_start_ghidra() {
    // It has Ghidra, and any use of that would leave a project behind.
    let world = World::new();
    world.write("home/.ssh/key", fs::read(fixture("crackme")).unwrap());
    world.write("home/firmware", "not an executable");
    world.write("ws/innocent.bin", "AKIA0000MADE0000UP00");
    world.write("home/ghidra_scripts/Mine.java", "");
    for (call, saying) in [
        (&["analyze_binary", "binary_path=~/.ssh/key"][..], "secret-paths"),
        (&["analyze_binary", "binary_path=innocent.bin"], "secret-content"),
        (&["analyze_binary", "binary_path=~/firmware"], "approval_required"),
        (&["run_ghidra_script", "program=a", "script_name=Mine"], "approval_required"),
        (&["delete_program", "program=a"], "deletes"),
    ] {
        assert_ends(&world.run(&[&["call", "--unattended"], call].concat()), 1, saying);
    }
    assert!(!world.workspace.join("projects").exists());
}

/// One test, so that there is one JVM.
#[test]
fn the_guard_stands_between_an_agent_and_a_project() {
    let world = World::new();
    world.write(POLICY, extending_default(""));
    let client = world.serve(&[]);
    world.add_fixture("sample");
    world.write("ws/customers/router", fs::read(fixture("crackme")).unwrap());
    world.write("ws/customers/.env", "A=1");

    let both = json!({"paths": ["sample", "customers"], "recursive": true});
    let imported = client.call("analyze_binaries", both).ok();
    assert_eq!(imported["imported"], 2);
    assert!(warning_codes(&imported).contains(&"skipped_by_policy"));
    assert!(!imported.to_string().contains(".env"));

    refused_calls_change_nothing(&client);
    planted_text_is_flagged(&client);
    a_long_result_is_cut_and_can_be_continued(&world, &client);
    a_denied_program_is_absent(&world, &client);
}

fn refused_calls_change_nothing(client: &Client) {
    let rename = |new| json!({"kind": "rename_function", "target": "leaf", "new_name": new});
    let edits = [rename("refused"), json!({"kind": "delete_type", "type": "int"})];
    client.call("apply_edits", json!({"program": "sample", "edits": edits})).fails("denied");
    client.call("apply_edits", json!({"program": "sample", "edits": [rename("kept")]})).ok();
    client.call("delete_program", json!({"program": "sample"})).fails("denied");
    client.call("analyze_binary", json!({"binary_path": "sample", "force": true})).fails("denied");
    let named = json!({"program": "sample", "pattern": "^(kept|refused|leaf)$"});
    assert_eq!(client.call("list_functions", named).ok()["functions"][0]["name"], "kept");
}

fn planted_text_is_flagged(client: &Client) {
    let strings = client.call("list_strings", json!({"program": "sample"})).ok();
    assert!(warning_codes(&strings).contains(&"planted_instructions"));
    assert!(
        warning_codes(&client.call("list_strings", json!({"program": "router"})).ok()).is_empty()
    );
}

fn a_long_result_is_cut_and_can_be_continued(world: &World, client: &Client) {
    let page =
        |offset| client.call("list_functions", json!({"program": "sample", "offset": offset}));
    let whole = page(0).ok()["functions"].clone();
    world.write(POLICY, extending_default("output.max_chars = 2000"));
    let mut rows = Vec::new();
    loop {
        let cut = page(rows.len()).ok();
        assert!(cut.to_string().chars().count() <= 2000);
        rows.extend_from_slice(cut["functions"].as_array().unwrap());
        let Some(advice) = cut["warnings"][0]["message"].as_str() else { break };
        assert!(advice.ends_with(&format!("offset={}", rows.len())), "{advice}");
        assert_eq!(cut["next_offset"], rows.len());
    }
    assert!(whole.to_string().len() > 2000 && json!(rows) == whole);

    let comment =
        json!({"program": "sample", "address": "main", "comment": "AKIA0000MADE0000UP00"});
    client.call("set_comment", comment).ok();
    let main =
        || client.call("decompile_function", json!({"program": "sample", "function": "main"}));
    assert!(main().0.to_string().contains("AKIA0000"));
    world.write(POLICY, extending_default("output.redact = true"));
    let masked = main();
    assert!(!masked.0.to_string().contains("AKIA0000"), "in neither form of the result");
    assert_eq!(warning_codes(&masked.ok()), ["redacted"]);
}

fn a_denied_program_is_absent(world: &World, client: &Client) {
    world.write(POLICY, extending_default("deny.path = './customers'"));
    assert_eq!(client.call("list_programs", json!({})).ok()["programs"], json!(["sample"]));
    client.call("get_program_info", json!({"program": "router"})).fails("denied");
    for spelling in ["/router", "ROUTER", "route", "rou*", "./router"] {
        let refusal = client.call("get_program_info", json!({"program": spelling}));
        assert!(!refusal.fails("not_found").message.replace(spelling, "").contains("router"));
    }
    let everywhere = client.call("list_symbols_project", json!({})).ok();
    assert!(!everywhere.to_string().contains("router"));
    assert_eq!(warning_codes(&everywhere), ["skipped_by_policy"]);
}
