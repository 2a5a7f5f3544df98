use super::*;
use crate::support::fixture;
use crate::tools::lab::{Program, rows, symbol};

fn data(value: Value) -> Value {
    json!({"content": [{"type": "text", "text": value.to_string()}], "structuredContent": value})
}

#[test]
fn what_pyghidra_mcp_reports_as_a_success_may_be_an_error() {
    let scripted = scripted_as("pyghidra-mcp");
    let listed =
        |name, is_done| json!({"name": name, "file_path": "/bin/x", "analysis_complete": is_done});
    let function = |name, address| {
        json!({"name": name, "address": address, "type": "Function", "namespace": "Global",
               "source": "IMPORTED", "external": false})
    };
    let code = |code, signature: Option<&str>, error: Option<&str>| {
        data(
            json!({"result": [{"name": "f-0", "code": code, "signature": signature, "error": error}]}),
        )
    };
    let programs = [listed("/app-0a0b0c", true), listed("/slow-1a1b1c", false)];
    let functions =
        [function("main", "00401000"), function("odd", "00401100"), function("long", "00401200")];
    scripted.answer(&[
        ("list_project_binaries", "", data(json!({"programs": programs}))),
        ("search_symbols_by_name", "", data(json!({"symbols": functions}))),
        ("decompile_function", "00401000", code("int main() {}", Some("int main();"), None)),
        ("decompile_function", "00401100", code("Low-level error", None, None)),
        ("decompile_function", "", code("", None, Some("Decompilation timed out"))),
        ("rename_function", "", data(json!({"new_name": "start"}))),
        (
            "import_binary",
            "",
            data(json!({"queued_count": 0, "skipped": [{"reason": "no loader"}]})),
        ),
        ("list_exports", "", data(json!({"renamed": []}))),
    ]);
    scripted.world.write("ws/notes.txt", "no program");
    let server = Server::of(scripted.proxy(DEFAULT, &["--translate"]));
    let program = server.program("app");

    assert_eq!(server.programs(), json!(["app", "slow"]));
    let batch =
        program.ok("decompile_function", json!({"function": ["main", "odd", "long", "no"]}));
    let kinds = json!([null, "ghidra_error", "timeout", "not_found"]);
    assert_eq!(column(&batch["results"], "error_kind"), kinds);
    server.program("slow").fails("list_functions", json!({}), "busy");
    program.fails("list_symbols", json!({"kind": "export"}), "upstream_error").saying("translated");
    let notes = json!({"binary_path": "notes.txt"});
    server.fails("analyze_binary", notes, "bad_argument").saying("no loader");
    let raw = json!({"binary_path": "notes.txt", "processor": "ARM:LE:32:Cortex"});
    server.fails("analyze_binary", raw, "unsupported");
    program.fails("delete_program", json!({}), "denied");

    let edits = json!([{"kind": "rename_function", "target": "main", "new_name": "start"}]);
    let dry_run = json!({"edits": edits, "dry_run": true});
    program.fails("apply_edits", dry_run, "unsupported").saying("`dry_run`");
    assert!(!scripted.calls().contains(&"rename_function".into()));
    assert_eq!(program.ok("apply_edits", json!({"edits": edits, "dry_run": false}))["applied"], 1);

    program.rename("main", "start");
    assert!(scripted.calls().ends_with(&["rename_function".into(), "save".into()]));
    let sent =
        scripted.got("tools/call").into_iter().find(|call| call["name"] == "rename_function");
    let sent = fields(&sent.unwrap()["arguments"], ["binary_name", "name_or_address"]);
    assert_eq!(sent, json!(["/app-0a0b0c", "00401000"]));
}

const ONLY_WITH_A_WINDOW: [&str; 5] =
    ["get_gui_context", "goto", "list_open_programs", "open_program_in_gui", "set_current_program"];

#[test]
#[ignore = "needs Ghidra 12, and pyghidra-mcp in PYGHIDRA_MCP with its embedding model at hand"]
fn the_real_pyghidra_mcp_is_guarded_and_translated() {
    // It finds its model in the real home folder.
    let world = World::new();
    let home = format!("HOME={}", variable("HOME"));
    let project = tempfile::Builder::new().prefix("pyghidra").tempdir().unwrap();
    let command = variable("PYGHIDRA_MCP");
    let command = [
        "--",
        "env",
        &home,
        &command,
        "--no-symbols",
        "--project-path",
        project.path().to_str().unwrap(),
    ];
    let proxy = |flags: &[&str]| {
        let args = [&["proxy", "--unattended"], flags, &command].concat();
        Client::start(world.command(&args), Era::Legacy, None)
    };
    world.write("ws/.env", "A=1");

    let server = Server::of(proxy(&["--translate"]));
    let program = server.import(&fixture("crackme"));
    assert_eq!(server.programs(), json!(["crackme"]));
    let again = server.ok("analyze_binaries", json!({"paths": [fixture("crackme")]}));
    assert_eq!(fields(&again, ["imported", "skipped"]), json!([0, 1]));
    reads(&program);
    searches(&server, &program);
    edits(&program);
    server.fails("analyze_binary", json!({"binary_path": ".env"}), "denied");
    drop(server);

    let plain = proxy(&[]);
    assert_profile_fits("pyghidra-mcp", &plain, &ONLY_WITH_A_WINDOW);
    let name = plain.call("list_project_binaries", json!({})).ok()["programs"][0]["name"].take();
    let saved = json!({"binary_name": name, "name_or_address": "verify"});
    eventually("the edit is there after a restart", || {
        let result = plain.call("decompile_function", saved.clone()).0;
        result.to_string().contains("verify(char *guess)")
    });
    plain.call("delete_project_binary", json!({"binary_name": name})).fails("denied");
    plain.call("import_binary", json!({"binary_path": ".env"})).fails("denied");
    drop(plain);

    let anything = world.write("anything.toml", ALLOW_ALL);
    let server = Server::of(proxy(&["--translate", "--policy", anything.to_str().unwrap()]));
    server.ok("delete_program", json!({"program": "crackme"}));
    assert_eq!(server.programs(), json!([]));
}

fn reads(program: &Program) {
    let info = program.ok("get_program_info", json!({}));
    assert_eq!(fields(&info, ["language_id", "image_base"]), json!(["x86:LE:64:default", null]));
    let check = program.ok("list_functions", json!({"pattern": "^check_"}))["functions"][0].take();
    let entry = u64::from_str_radix(text(&check["address"]), 16).unwrap();
    assert_eq!(entry & 0xfff, symbol("crackme", "check_password").0 & 0xfff);

    assert_has(&program.c("main"), "check_password(");
    let inside = program.ok("get_function_at", json!({"address": format!("{:x}", entry + 1)}));
    assert_eq!(fields(&inside, ["name", "is_entry_point"]), json!(["check_password", false]));
    let listing = program.ok("disassemble", json!({"target": "check_password", "count": 3}));
    assert_eq!(fields(&listing, ["instruction_count", "truncated"]), json!([3, true]));
    assert_eq!(
        program.ok("read_bytes", json!({"address": "scrambled", "size": 4}))["ascii"],
        "EZOD"
    );
    let imports = program.ok("list_symbols", json!({"kind": "import", "pattern": "^puts$"}));
    assert_eq!(imports["total"], 1);

    let callers = program.ok("list_xrefs_to", json!({"target": "check_password"}));
    assert!(
        rows(&column(&callers["results"][0]["xrefs"], "from_function")).contains(&json!("main"))
    );
    let chart = program.ok("gen_callgraph", json!({"function": "main", "direction": "called"}));
    assert_has(&chart.to_string(), "strlen");
}

fn searches(server: &Server, program: &Program) {
    eventually("the index is built", || {
        let strings = server.client.call("list_strings", json!({"program": "crackme"}));
        strings.0["result"]["isError"] != true
    });
    let strings = program.ok("list_strings", json!({"pattern": "^Access"}));
    assert_eq!(column(&strings["strings"], "value"), json!(["Access granted."]));
    let used = program.ok("list_xrefs_from", json!({"target": "main"}));
    let used = column(&used["results"][0]["xrefs"], "to_address");
    assert!(rows(&used).contains(&strings["strings"][0]["address"]));

    let found = program.ok("search_code", json!({"query": "Wrong pass\\w+", "mode": "literal"}));
    assert_eq!(column(&found["matches"], "function"), json!(["main"]));
    let ranked = json!({"query": "password", "mode": "semantic", "limit": 2});
    assert_eq!(server.ok("search_code_project", ranked)["total_matches"], 2);
    let exported = json!({"kind": "function", "pattern": "^main$"});
    assert_eq!(server.ok("list_symbols_project", exported)["total"], 1);
}

fn edits(program: &Program) {
    program.rename("check_password", "verify");
    program.edit(json!([
        {"kind": "set_prototype", "target": "verify", "prototype": "int verify(long attempt);"},
        {"kind": "rename_variable", "function": "verify", "variable": "attempt", "new_name": "guess"},
        {"kind": "set_variable_type", "function": "verify", "variable": "guess", "type": "char *"},
        {"kind": "set_comment", "address": "verify", "comment": "Compares.", "comment_type": "plate"},
    ]));
    let c = program.c("verify");
    assert_has(&c, "verify(char *guess)");
    assert_has(&c, "Compares.");
    let absent = json!({"function": "verify", "variable": "absent", "new_name": "a"});
    program.fails("rename_variable", absent, "not_found");
}
