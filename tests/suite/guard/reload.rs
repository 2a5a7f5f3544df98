//! Policies that change under a running server, and the layers that make one up.

use std::fs;

use super::*;

const NO_LISTING: &str = "[[deny]]\nname = 'no-listing'\ntool = 'list_uploads'";

#[test]
fn a_change_counts_from_the_next_call_however_it_is_saved() {
    let world = world_with("");
    let client = world.serve(&[]);
    list_uploads(&client).ok();
    world.write(POLICY, extending_default(NO_LISTING));
    list_uploads(&client).fails("denied");

    let unrelated = extending_default(&format!("output.max_chars = 9000\n{NO_LISTING}"));
    world.write(POLICY, unrelated);
    list_uploads(&client).fails("denied");
    client.call("delete_upload", json!({"filename": "a"})).fails("denied");

    fs::rename(world.write("swap", extending_default("")), world.root.join(POLICY)).unwrap();
    list_uploads(&client).ok();
}

#[test]
fn a_bad_policy_keeps_the_old_one_loudly() {
    let world = world_with(NO_LISTING);
    let client = world.serve(&[]);
    let failing_test = extending_default("[[test]]\ntool = 'list_uploads'\nexpect = 'deny'");
    for bad in ["", "version = 1\ndefault = 'allow'\n[[deny]\n", &failing_test] {
        world.write(POLICY, bad);
        list_uploads(&client).fails("denied");
        assert_eq!(warning_codes(&upload(&client, "a").ok()), ["policy_not_reloaded"]);
    }
    client.wait_for_stderr("the old policy stays in force");
    assert!(events(&world, "policy").last().unwrap()["error"].is_string());

    world.write(POLICY, extending_default(""));
    assert!(warning_codes(&list_uploads(&client).ok()).is_empty());
}

#[test]
fn a_policy_that_appears_counts_and_its_loss_loosens_nothing() {
    let world = World::without_ghidra();
    let client = world.serve(&[]);
    let file = world.write(POLICY, extending_default(NO_LISTING));
    list_uploads(&client).fails("denied");
    fs::remove_file(file).unwrap();
    list_uploads(&client).fails("denied");
}

#[test]
fn an_extended_file_and_the_workspace_layer_are_followed_too() {
    let world = World::without_ghidra();
    world.write("team/parent.toml", extending_default(""));
    world.write("team/child.toml", "version = 1\nextends = 'parent.toml'");
    let client = world.serve(&["--policy", "../team/child.toml"]);
    world.write("team/parent.toml", extending_default(NO_LISTING));
    list_uploads(&client).fails("denied").saying("parent.toml:3");

    upload(&client, "a").ok();
    world.write("ws/ghidra-guard.policy.toml", "version = 1\n[[deny]]\npath = '*.exe'");
    upload(&client, "a.exe").fails("denied").saying("ghidra-guard.policy.toml:2");
}

#[test]
fn a_broken_workspace_layer_keeps_its_old_rules_and_holds_up_no_other_layer() {
    let world = world_with("");
    world.write("ws/ghidra-guard.policy.toml", "version = 1\n[[deny]]\npath = '*.exe'");
    let client = world.serve(&[]);
    world.write("ws/ghidra-guard.policy.toml", "oops");
    assert_eq!(warning_codes(&list_uploads(&client).ok()), ["policy_not_reloaded"]);

    world.write(POLICY, extending_default(NO_LISTING));
    list_uploads(&client).fails("denied");
    upload(&client, "a.exe").fails("denied");
    assert_eq!(warning_codes(&upload(&client, "a").ok()), ["policy_not_reloaded"]);
}

#[test]
fn the_strictest_layer_stands_in_either_order() {
    let world = World::without_ghidra();
    world.write("ws/all.toml", "version = 1\ndefault = 'allow'");
    for [base, layer] in [["all.toml", "read-only"], ["read-only", "all.toml"]] {
        let client = world.serve(&["--policy", base, "--policy", layer]);
        upload(&client, "a").fails("denied").saying("rule `read-only`");
        list_uploads(&client).ok();
    }
    let client = world.serve(&["--policy", "all.toml"]);
    let own = client.call("analyze_binary", json!({"binary_path": "all.toml"}));
    own.fails("denied").saying("guard-files");
}

#[test]
fn denied_tools_are_hidden_on_request_and_the_client_hears_of_changes() {
    let world = world_with("[[deny]]\nwho = 'guest'\neffect = 'edit'\n[[deny]]\nprogram = 'x'");
    let offers = |client: &Client, name: &str| client.tools().iter().any(|t| t["name"] == name);
    assert!(offers(&world.serve(&[]), "delete_program"));
    assert!(!offers(&world.serve(&["--hide-denied", "--as", "guest"]), "rename_function"));

    let client = world.serve(&["--hide-denied"]);
    assert_eq!(client.tools().len(), 61, "all but the two that delete");
    client.call("delete_program", json!({"program": "a"})).fails("denied");
    world.write(POLICY, extending_default(NO_LISTING));
    client.notification("notifications/tools/list_changed");
    assert!(!offers(&client, "list_uploads"));

    let client = Client::start(world.command(&["serve", "--hide-denied"]), Era::Stateless, None);
    let listening =
        client.send("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    client.notification("notifications/subscriptions/acknowledged");
    assert!(!offers(&client, "list_uploads"));
    world.write(POLICY, extending_default(""));
    client.notification("notifications/tools/list_changed");
    assert!(offers(&client, "list_uploads"));
    client.notify("notifications/cancelled", json!({"requestId": listening}));
}
