//! Real servers behind the proxy: our own engine, and one without a profile.

use super::*;

#[test]
fn our_own_engine_works_behind_a_second_guard() {
    let world = World::new();
    world.add_fixture("crackme");
    world.write("ws/.env", "A=1");
    let inner = world.write("inner.toml", ALLOW_ALL);
    let hiding = world.write("hiding.toml", "version = 1\n[[deny]]\nprogram = 'hidden'");
    let command = [
        env!("CARGO_BIN_EXE_ghidra-guard"),
        "serve",
        "--policy",
        inner.to_str().unwrap(),
        "--as",
        "inner",
    ];
    let flags = [
        "proxy",
        "--unattended",
        "--policy",
        "default",
        "--policy",
        hiding.to_str().unwrap(),
        "--",
    ];
    let client =
        Client::start(world.command(&[&flags[..], &command].concat()), Era::Stateless, None);
    assert_eq!(client.tools(), world.serve(&[]).tools());

    let secret = json!({"code": "analyze_binary(binary_path='.env')"});
    client.call("run_code", secret).fails("denied").saying("secret-paths");
    let imported = client.call("analyze_binary", json!({"binary_path": "crackme"})).ok();
    assert_eq!(imported["info"]["executable_path"], json!(world.workspace.join("crackme")));
    client
        .call(
            "rename_function",
            json!({"program": "crackme", "target": "check_password", "new_name": "verify"}),
        )
        .ok();
    let main =
        client.call("decompile_function", json!({"program": "crackme", "function": "main"})).ok();
    assert!(main["c"].as_str().unwrap().contains("verify("));
    assert_eq!(client.call("list_symbols_project", json!({})).ok()["programs_searched"], 1);
    client.call("get_program_info", json!({"program": "absent"})).fails("not_found");

    client.call("analyze_binary", json!({"binary_path": ".env"})).fails("denied");
    client.call("analyze_binary", json!({"binary_path": "crackme", "force": true})).fails("denied");
    client.call("get_program_info", json!({"program": "hidden"})).fails("denied");
    client
        .call("run_ghidra_script", json!({"program": "crackme", "script_name": "A"}))
        .fails("approval_required");
    let inner_calls =
        world.log().into_iter().filter(|r| r["event"] == "decision" && r["who"] == "inner");
    assert_eq!(inner_calls.filter(|record| record["tool"] != "list_programs").count(), 5);
}

#[test]
#[ignore = "needs the official filesystem server, named in MCP_FILESYSTEM_SERVER"]
fn the_filesystem_server_is_guarded_without_a_profile() {
    let world = World::without_ghidra();
    let (notes, secret) = (world.write("ws/notes.txt", "hello"), world.write("ws/.env", "A=1"));
    std::os::unix::fs::symlink(&secret, world.workspace.join("link")).unwrap();
    let server = std::env::var("MCP_FILESYSTEM_SERVER").unwrap();
    let approver = std::sync::Arc::new(|_: &Value| {
        Some(json!({"action": "accept", "content": {"decision": "once"}}))
    });
    let client = Client::start(
        world.command(&["proxy", "--", &server, "."]),
        Era::Stateless,
        Some(approver),
    );

    assert!(names(&client).contains(&"read_text_file".to_owned()));
    assert_eq!(
        client.call("read_text_file", json!({"path": notes})).0["result"]["content"][0]["text"],
        "hello"
    );
    client.call("read_text_file", json!({"path": "link"})).fails("denied");
    client.call("read_multiple_files", json!({"paths": [notes, secret]})).fails("denied");
    client
        .call("read_text_file", json!({"path": "absent"}))
        .fails("upstream_error")
        .saying("ENOENT");
    assert_eq!(world.log().iter().filter(|record| record["event"] == "approval").count(), 2);
}
