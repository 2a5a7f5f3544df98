//! MCP on stdio, and bad input to it.

use std::fs;

use super::*;

#[test]
fn both_eras_list_and_call_without_ghidra() {
    for era in ERAS {
        let world = World::without_ghidra();
        let client = serve_in(&world, era);
        assert_eq!(client.tools().len(), 63);
        let listed = list_uploads(&client);
        assert_eq!(listed.ok(), listed.0["result"]["structuredContent"]);

        world.add_fixture("crackme");
        let failed = client.call("analyze_binary", json!({"binary_path": "crackme"})).0;
        assert_eq!(failed["result"]["isError"], true);
        assert!(failed.to_string().contains("ghidra-guard setup"), "{failed}");
    }
}

#[test]
fn a_refusal_names_rule_argument_reason_and_way_on() {
    for era in ERAS {
        let world = World::without_ghidra();
        let client = serve_in(&world, era);
        let import = || client.call("analyze_binary", json!({"binary_path": "~/.ssh/key"}));
        let missing = import().fails("denied");
        assert_eq!(
            missing.message,
            "denied by rule `secret-paths` (policies/default.toml:11): import of `~/.ssh/key` \
             (argument `binary_path`). Credentials stay out of the analysis. Use another file, or \
             ask the user."
        );
        assert_eq!(missing.details["rule"], "secret-paths");
        world.write("home/.ssh/key", "made up");
        assert_eq!(import().fails("denied").message, missing.message);
        assert_eq!(events(&world, "decision")[0]["verdict"], "deny");
    }
}

#[test]
fn keys_that_two_parsers_would_read_differently_are_rejected_and_logged() {
    let world = World::without_ghidra();
    let client = world.serve_allowing_all();
    upload(&client, "kept").ok();
    let delete = r#""name":"delete_upload","arguments":{"filename":"kept"}"#;
    let ambiguous = [
        format!(r#""params":{{{delete},"Name":"list_uploads"}}"#),
        format!(r#""params":{{"name":"list_uploads",{delete}}}"#),
        format!(r#""params":{{{delete}}},"paramſ":{{"name":"list_uploads"}}"#),
        r#""params":{"name":"delete_upload","arguments":{"filename":"a","filename":"kept"}}"#
            .into(),
        r#""params":{"name":"delete_upload","arguments":{"filename":"kept","filename\u0000":1}}"#
            .into(),
        r#""params":{"name":"delete_upload","arguments":{"filename":"kept","FileName":1}}"#.into(),
    ];
    for params in &ambiguous {
        client.send_line(format!(r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call",{params}}}"#));
        client.response("x").fails("invalid_arguments");
    }
    assert!(world.workspace.join("projects/samples/kept").exists());
    assert_eq!(events(&world, "malformed").len(), ambiguous.len());
    client.call("delete_upload", json!({"filename": "kept"})).ok();
}

#[test]
fn batches_unknown_methods_and_unknown_tools_go_nowhere() {
    for era in ERAS {
        let world = world_with("[[allow]]\nname = 'deletes'\neffect = 'delete'");
        let client = serve_in(&world, era);
        upload(&client, "kept").ok();
        let params = json!({"name": "delete_upload", "arguments": {"filename": "kept"}});

        let call = json!({"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": params});
        client.send_line(json!([call]).to_string());
        assert_eq!(client.response(Value::Null).0["error"]["code"], -32600);
        client.notify("tools/call", params.clone());
        assert_eq!(client.request("tools/run", params).0["error"]["code"], -32601);
        // The handshake claims no prompts.
        assert_eq!(client.request("prompts/list", json!({})).0["error"]["code"], -32601);
        let unknown = client.call("Delete_Upload", json!({"filename": "kept"})).0;
        assert_eq!(unknown["error"]["code"], -32602);
        assert!(unknown.to_string().contains("did you mean `delete_upload`"), "{unknown}");

        assert!(world.workspace.join("projects/samples/kept").exists());
        assert_eq!(events(&world, "malformed").len(), 3);
    }
}

#[test]
fn a_request_whose_id_is_no_string_or_whole_number_is_refused() {
    for era in ERAS {
        let world = World::without_ghidra();
        let client = serve_in(&world, era);
        for id in [Value::Null, json!(1.5), json!(true), json!({})] {
            let params = json!({"name": "list_uploads"});
            let call =
                json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
            client.send_line(call.to_string());
            assert_eq!(client.response(Value::Null).0["error"]["code"], -32600);
        }
        assert_eq!((events(&world, "malformed").len(), events(&world, "decision").len()), (4, 0));
    }
}

#[test]
fn the_server_outlives_lines_that_are_no_messages() {
    for era in ERAS {
        let world = World::without_ghidra();
        let client = serve_in(&world, era);
        for (line, code) in [(&b"hello"[..], -32700), (b"\"\xff\"", -32700), (b"{}", -32600)] {
            client.send_line(line);
            assert_eq!(client.response(Value::Null).0["error"]["code"], code);
        }
        client.send_line("\r");
        client.send_line(r#"{"jsonrpc":"2.0","id":7,"result":{}}"#);
        client.notify("notifications/cancelled", json!({"requestId": 7}));
        list_uploads(&client).ok();
    }
}

#[test]
fn the_server_outlives_a_call_before_the_handshake() {
    let world = World::without_ghidra();
    let client = serve_in(&world, Era::Stateless);
    client.send_line(
        r#"{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"list_uploads"}}"#,
    );
    assert!(client.response("x").0["error"].is_object());
    list_uploads(&client).ok();
}

#[test]
fn wrong_arguments_are_named_and_logged() {
    let world = World::without_ghidra();
    let client = world.serve(&[]);
    for (args, saying) in [
        (json!({}), "`binary_path` is required"),
        (json!({"binary_path": ["a"]}), "must be a string"),
        (json!({"binary_path": "a", "forse": true}), "did you mean `force`?"),
        (json!({"binary_path": "a", "cwd": "~"}), "`cwd` is not an argument"),
    ] {
        client.call("analyze_binary", args).fails("invalid_arguments").saying(saying);
    }
    assert_eq!(events(&world, "malformed").len(), 4);
}

#[test]
fn what_is_no_file_is_named_without_a_question() {
    let world = World::without_ghidra();
    fs::create_dir(world.home.join("folder")).unwrap();
    assert!(Command::new("mkfifo").arg(world.home.join("fifo")).status().unwrap().success());
    let client = serve_asking(&world, Era::Legacy, |_| decision("deny"));
    for (path, saying) in
        [("~/missing", "not found"), ("~/folder", "is a directory"), ("~/fifo", "is a pipe")]
    {
        let refusal = client.call("analyze_binary", json!({"binary_path": path}));
        refusal.fails("not_found").saying(saying);
    }
}

#[test]
fn no_call_runs_while_the_log_cannot_be_written() {
    let world = World::without_ghidra();
    let in_the_way = world.write("state/audit", "a file where the log's folder belongs");
    let client = world.serve(&[]);
    list_uploads(&client).fails("error").saying("audit log");
    upload(&client, "a").fails("error").saying("no call runs unrecorded");
    assert!(!world.workspace.join("projects/samples/a").exists());

    fs::remove_file(in_the_way).unwrap();
    upload(&client, "a").ok();
}

#[test]
fn observing_lets_a_denied_call_through_and_logs_the_verdict() {
    let world = World::without_ghidra();
    let client = world.serve(&["--policy", "observe"]);
    upload(&client, "a").ok();
    client.call("delete_upload", json!({"filename": "a"})).ok();
    let logged = &events(&world, "decision")[1];
    assert_eq!((&logged["verdict"], &logged["observed"]), (&json!("allow"), &json!("deny")));
}

#[test]
fn a_call_that_cannot_be_judged_is_logged_as_refused() {
    let world = World::without_ghidra();
    let client = world.serve_allowing_all();
    let script = json!({"program": "p", "script_name": "../../.ssh/key"});
    client.call("run_ghidra_script", script).fails("bad_argument").saying("bare file name");
    list_uploads(&client).ok();
    let said = events(&world, "decision").into_iter().map(|d| json!([d["verdict"], d["rule"]]));
    assert!(said.eq([json!(["deny", "malformed"]), json!(["allow", "default"])]));
    assert_ends(&world.run(&["audit", "report"]), 0, "1 allowed, 0 approved, 1 refused");
    assert!(!stdout(&world.run(&["policy", "replay"])).contains("run_ghidra_script"));
}
