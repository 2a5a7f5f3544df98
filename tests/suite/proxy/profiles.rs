//! One policy fits every server, through its profile.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;

const DEFAULT: &str = "version = 1\nextends = 'default'\n";

/// With the tools by which pyghidra-mcp is detected.
fn like_pyghidra() -> Scripted {
    let string = || json!({"type": "string"});
    let on_program = |name| {
        tool(name, json!({"binary_name": string(), "new_name": string(), "dump_to": string()}))
    };
    let tools = [
        tool("import_binary", json!({"binary_path": string()})),
        tool("list_project_binaries", json!({})),
        tool("save", json!({})),
        on_program("rename_function"),
        on_program("list_exports"),
        on_program("list_imports"),
        on_program("delete_project_binary"),
    ];
    Scripted::offering(World::without_ghidra(), &tools)
}

#[test]
fn analysis_asks_nothing_and_is_saved_while_secrets_and_deletes_are_denied() {
    let server = like_pyghidra();
    let client = server.proxy(DEFAULT, &["--unattended"]);
    client
        .call("rename_function", json!({"binary_name": "/app-0a0b0c", "new_name": "~/.ssh/key"}))
        .ok();
    client
        .call("delete_project_binary", json!({"binary_name": "app-0a0b0c"}))
        .fails("denied")
        .saying("deletes");
    client
        .call("import_binary", json!({"binary_path": "~/.ssh/key"}))
        .fails("denied")
        .saying("secret-paths");
    client
        .call("list_exports", json!({"binary_name": "app", "dump_to": "~/.ssh/key"}))
        .fails("denied");
    client
        .call("list_exports", json!({"binary_name": "app", "extra": 1}))
        .fails("invalid_arguments");
    client.wait_for_stderr("--no-symbols");
    drop(client);
    let calls: Vec<_> =
        server.calls().into_iter().filter(|name| name != "list_project_binaries").collect();
    assert_eq!(calls, ["rename_function", "save", "save"]);
}

#[test]
fn rules_in_our_terms_meet_the_upstreams_tools_and_programs() {
    for hiding in ["program = 'secret'", "path = '/srv'"] {
        let server = like_pyghidra();
        let client = server.proxy(
            &format!("{ALLOW_ALL}[[deny]]\ntool = 'delete_program'\n[[deny]]\n{hiding}"),
            &[],
        );
        client.call("delete_project_binary", json!({"binary_name": "/app-0a0b0c"})).fails("denied");
        for spelling in ["/lib/secret-1a1b1c", "secret-1a1b1c", "secret"] {
            client.call("list_exports", json!({"binary_name": spelling})).fails("denied");
        }
        client.call("list_exports", json!({"binary_name": "/app-0a0b0c"})).ok();
        for tool_and_args in
            [("list_project_binaries", json!({})), ("list_imports", json!({"binary_name": "x"}))]
        {
            let whole = client.call(tool_and_args.0, tool_and_args.1).0.to_string();
            assert!(
                !whole.contains("secret")
                    && (whole.contains("/app-0a0b0c") || whole.contains("not found")),
                "{whole}"
            );
        }
    }
}

#[test]
fn a_child_imports_private_copies_of_the_permitted_files() {
    let server = like_pyghidra();
    let (world, workspace) = (&server.world, server.world.workspace.display());
    world.write("ws/in/a.bin", "a");
    world.write("ws/in/lib/b.bin", "b");
    world.write("ws/in/.env", "A=1");
    symlink(world.write("home/.ssh/key", "made up"), world.workspace.join("in/link")).unwrap();
    let client = server.proxy(DEFAULT, &[]);

    let imported = client.call("import_binary", json!({"binary_path": "in"}));
    let originals = json!([format!("{workspace}/in/a.bin"), format!("{workspace}/in/lib/b.bin")]);
    assert_eq!(imported.ok()["queued_paths"], originals);
    assert!(
        imported.0["result"]["structuredContent"]["warnings"][0]["message"]
            .as_str()
            .unwrap()
            .starts_with("2 of")
    );

    client.call("import_binary", json!({"binary_path": "in/lib/../a.bin"})).ok();
    world.write("ws/in/a.bin", "swapped");
    let copy = server
        .received()
        .iter()
        .rev()
        .find_map(|m| m["copies"][0].as_str().map(PathBuf::from))
        .unwrap();
    assert_eq!(
        (copy.file_name(), fs::read_to_string(&copy).unwrap()),
        (Path::new("a.bin").file_name(), "a".into())
    );
    drop(client);
    assert!(!copy.exists());
}

#[test]
fn a_remote_servers_paths_are_judged_by_their_text() {
    let server = like_pyghidra();
    let client = server.proxy(DEFAULT, &["--remote", "--unattended"]);
    client.call("import_binary", json!({"binary_path": "/opt/x/../.env"})).fails("denied");
    client.call("import_binary", json!({"binary_path": "/opt/app"})).fails("approval_required");
    client.call("import_binary", json!({"binary_path": "not/../here"})).ok();
    assert_eq!(
        server.got("tools/call")[0]["arguments"]["binary_path"],
        json!(server.world.workspace.join("here"))
    );
}

#[test]
fn a_users_own_profile_describes_another_server() {
    let tools = [
        tool("export", json!({"to": {"type": "string"}})),
        tool("eval", json!({"code": {"type": "string"}})),
    ];
    let server = Scripted::offering(World::without_ghidra(), &tools);
    let profile = "version = 1\nname = 'mine'\nroles = { to = 'destination', code = 'code' }\n\
                   effects = { export = ['export'], script = ['eval'] }";
    let profile = server.world.write("mine.toml", profile);
    server.world.write("ws/old.c", "");
    symlink(&server.world.home, server.world.workspace.join("link")).unwrap();
    let client = server.proxy(DEFAULT, &["--unattended", "--profile", profile.to_str().unwrap()]);

    assert_eq!(
        client.call("export", json!({"to": "new.c"})).ok()["got"]["to"],
        json!(server.world.workspace.join("new.c"))
    );
    client.call("export", json!({"to": "old.c"})).fails("denied").saying("deletes");
    client
        .call("export", json!({"to": "link/new.c"}))
        .fails("approval_required")
        .saying("outside-workspace");
    client.call("export", json!({"to": "link/.ssh/authorized_keys"})).fails("denied");
    client.call("eval", json!({"code": "print(1)"})).fails("approval_required").saying("scripts");
}

#[test]
fn a_session_grant_covers_one_named_script_and_nameless_code_only_as_it_was_shown() {
    let string = || json!({"type": "string"});
    let tools = [
        tool("run-script", json!({"scriptName": string()})),
        tool("edit-script", json!({"new_string": string()})),
    ];
    let server = Scripted::offering(World::without_ghidra(), &tools);
    let client = server.proxy(DEFAULT, &["--unattended", "--profile", "reva"]);
    for (tool, argument) in [("run-script", "scriptName"), ("edit-script", "new_string")] {
        let call = |text: &str| client.call(tool, json!({argument: text}));
        let question = call("Shown.py").fails("approval_required").details["id"].clone();
        let allow = ["approvals", "allow", "--session", question.as_str().unwrap()];
        assert!(server.world.run(&allow).status.success());
        call("Shown.py").ok();
        call("Shown.py").ok();
        call("Other.py").fails("approval_required");
    }
}

#[test]
fn reva_checks_in_only_when_the_call_says_so_and_is_then_judged_for_the_network() {
    let persist = json!({"type": "string", "default": "auto"});
    let tools = [
        tool("analyze-program", json!({"programPath": {"type": "string"}, "persist": persist})),
        tool("import-file", json!({"path": {}, "enableVersionControl": {"type": "boolean"}})),
    ];
    let server = Scripted::offering(World::without_ghidra(), &tools);
    server.world.add_fixture("crackme");
    let client = server.proxy(DEFAULT, &["--unattended", "--profile", "reva"]);
    assert_eq!(client.tools()[0]["inputSchema"]["properties"]["persist"]["default"], "save");
    for (tool, mut args, switch, off, on) in [
        ("analyze-program", json!({"programPath": "/a"}), "persist", json!("save"), json!("auto")),
        (
            "import-file",
            json!({"path": "crackme"}),
            "enableVersionControl",
            json!(false),
            json!("yes"),
        ),
    ] {
        assert_eq!(client.call(tool, args.clone()).ok()["got"][switch], off);
        args[switch] = Value::Null;
        assert_eq!(client.call(tool, args.clone()).ok()["got"][switch], off);
        args[switch] = on;
        client.call(tool, args).fails("approval_required");
        let decision = server.world.log().into_iter().rfind(|it| it["event"] == "decision");
        crate::tools::lab::assert_has(
            &decision.unwrap()["acts"].to_string(),
            r#""effect":"network""#,
        );
    }
}

#[test]
fn a_tool_that_deletes_is_never_handed_a_copy() {
    let path = json!({"path": {"type": "string"}});
    let server = Scripted::offering(World::without_ghidra(), &[tool("remove", path)]);
    server.world.write("ws/todo.txt", "milk");
    let remove = |role: &str| {
        let profile = format!(
            "version = 1\nname = 'files'\neffects.delete = ['remove']\nroles.path = '{role}'"
        );
        server.world.write("ws/files.toml", profile);
        let client = server.proxy("version = 1\ndefault = 'allow'", &["--profile", "files.toml"]);
        client.call("remove", json!({"path": "todo.txt"}))
    };
    remove("file").fails("unsupported").saying("`guessed`");
    assert!(server.calls().is_empty());
    assert!(remove("guessed").is_ok());
    assert_eq!(server.got("tools/call")[0]["arguments"]["path"], "todo.txt");
}
