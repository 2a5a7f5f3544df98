//! Whose policy and sandbox hold for an attached client.

use rustix::process::Signal;
use serde_json::json;

use super::status;
use crate::engine::processes::signal;
use crate::guard::{assert_ends, extending_default};
use crate::support::{Client, Era, World};
use crate::tools::lab::{Server, fields, text, world_with_project};

fn policy(world: &World, name: &str, rules: &str) -> String {
    world.write(name, extending_default(rules)).to_str().unwrap().to_owned()
}

#[test]
fn each_client_keeps_its_own_verdicts_and_a_stricter_sandbox_is_refused() {
    let world = world_with_project();
    world.write("home/symbols/a.pdb", "");
    let roomy = policy(&world, "roomy.toml", "[sandbox]\nread = '~/symbols'");
    let first = Server::of(world.serve(&["--policy", &roomy]));
    first.program("sample").rename("leaf", "twig");
    let reader = Server::of(world.serve(&["--policy", &roomy, "--policy", "read-only"]));
    reader
        .program("sample")
        .fails("rename_function", json!({"target": "twig", "new_name": "x"}), "denied")
        .saying("read-only");
    assert!(reader.program("sample").has_function("twig"));

    let stricter = Server::of(world.serve(&[]));
    stricter
        .program("sample")
        .fails("get_program_info", json!({}), "denied")
        .saying("sandbox is looser");
    drop((first, reader));
    assert!(stricter.program("sample").has_function("twig"));
    assert!(Server::of(world.serve(&["--policy", &roomy])).program("sample").has_function("twig"));
    assert_eq!(status(&world)["sandbox_read"], json!([]));
}

#[test]
fn a_client_judges_by_where_a_program_comes_from_now_whoever_replaced_it() {
    let world = world_with_project();
    let rules =
        policy(&world, "private.toml", "[[deny]]\nname = 'private'\npath = '**/private/**'");
    let (client, other) = (Server::of(world.serve(&["--policy", &rules])), Server::start(&world));
    let sample = client.program("sample");
    let replace = |by: &Server, folder: &str| {
        let file = world.write(&format!("ws/{folder}/sample"), folder);
        let raw = json!({"binary_path": file, "force": true, "processor": "DATA:LE:64:default"});
        by.ok("analyze_binary", raw);
    };
    let is_read = || (0..2).for_each(|_| _ = sample.ok("get_program_info", json!({})));
    let is_denied =
        || _ = sample.fails("get_program_info", json!({}), "denied").saying("`private`");
    is_read();
    replace(&other, "private");
    is_denied();

    // While nothing changes, it need not ask the owner.
    let owner = client.client.owner();
    signal(owner, Signal::STOP);
    is_denied();
    signal(owner, Signal::CONT);

    replace(&other, "public");
    is_read();
    assert_ends(&world.run(&["stop", "--release"]), 0, "");
    let mut stranger = world.command(&["serve", "--policy", "../allow-all.toml"]);
    stranger.env("GHIDRA_GUARD_HOME", world.root.join("other-state"));
    let stranger = Server::of(Client::start(stranger, Era::Legacy, None));
    replace(&stranger, "private");
    drop(stranger);
    is_denied();
}

#[test]
fn the_policy_of_an_http_server_applies_on_top() {
    let world = world_with_project().env("GHMCP_API_KEY", "made-up-key-for-tests");
    let client = Server::start(&world);
    client.program("crackme").c("main");
    let rules = "[[deny]]\nname = 'hidden'\nprogram = 'crackme'\n[[ask]]\nname = 'edits'\neffect = 'edit'\n[approval]\nwait = '0s'";
    let daemon = world.listen(&["--policy", &policy(&world, "team.toml", rules)]);
    assert_eq!(client.programs(), json!(["sample"]));
    assert_eq!(fields(&status(&world), ["is_http_server"]), json!([true]));
    client.program("crackme").fails("get_program_info", json!({}), "denied").saying("`hidden`");
    assert_eq!(client.ok("list_symbols_project", json!({}))["programs_searched"], 1);

    let rename = json!({"target": "leaf", "new_name": "twig"});
    let asked =
        client.program("sample").fails("rename_function", rename.clone(), "approval_required");
    assert_ends(&world.run(&["approvals", "allow", text(&asked.details["id"])]), 0, "");
    client.program("sample").ok("rename_function", rename);

    let replacement =
        world.write("ws/new/sample", std::fs::read(crate::support::fixture("impl.dll")).unwrap());
    let batch = client.ok(
        "analyze_binaries",
        json!({"paths": replacement.parent(), "recursive": true, "force": true}),
    );
    assert_eq!(batch["imported"], 0, "the server's policy denies deletes");
    let metrics = daemon.visitor("made-up-key-for-tests").get("/metrics").body;
    assert!(metrics.contains("calls_in_flight 0"), "{metrics}");

    drop(daemon);
    assert_eq!(client.programs(), json!(["crackme", "sample"]));
    assert!(client.program("sample").has_function("twig"));
}
