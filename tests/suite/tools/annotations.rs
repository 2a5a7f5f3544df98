//! References and named constants, and what comes back of edits: code, single steps, a report.

use serde_json::{Value, json};

use super::lab::{Server, assert_has, at, column, lab, rows, text, warning, world_with_project};

#[test]
fn a_named_constant_shows_in_the_c_until_it_is_undone() {
    let sample = lab().own("sample", "equates");
    let name =
        |address: &str, name: &str| json!({"kind": "set_equate", "address": address, "name": name});
    let before = sample.c("answer");
    sample.edit(json!([name("answer", "ANSWER"), name("magic", "MASK")]));
    assert_has(&sample.c("answer"), "return ANSWER;");
    assert_has(&sample.c("magic"), "^ MASK");

    sample.edit(json!([name("answer", "")]));
    assert_eq!(sample.c("answer"), before);
    sample.ok("undo", json!({}));
    assert_has(&sample.c("answer"), "return ANSWER;");

    let refusal = |edit: Value| text(&sample.attempt(edit)["error"]).to_owned();
    let with_value = |value: Value| json!({"kind": "set_equate", "address": "magic+6", "name": "LEET", "value": value});
    assert_has(&refusal(name("magic+6", "ANSWER")), "already stands for 0x2a");
    assert_has(&refusal(name("counter", "X")), "no instruction");
    assert_has(&refusal(name("answer+5", "X")), "no constant");
    assert_has(&refusal(name("answer", "two words")), "invalid char");
    assert_has(&refusal(with_value(json!(7))), "no constant 7");
    assert_has(&refusal(with_value(json!("seven"))), "must be a decimal");
    sample.edit(json!([with_value(json!("0x1337"))]));
    assert_has(&sample.c("magic"), "LEET");

    for _ in 0..2 {
        sample.ok("undo", json!({}));
    }
    assert_eq!(sample.c("answer"), before);
}

#[test]
fn an_added_call_is_followed_and_leaves_the_c_alone() {
    let sample = lab().own("sample", "references");
    let paths = || sample.ok("find_call_paths", json!({"source": "left", "target": "answer"}));
    let call = |from: &str| json!({"kind": "add_reference", "address": from, "target": "answer", "ref_type": "call"});
    let before = sample.c("left");
    sample.edit(json!([call("left+4")]));
    assert_eq!(column(&paths()["paths"][0], "name"), json!(["left", "answer"]));
    assert_eq!(sample.c("left"), before);

    assert_has(text(&sample.attempt(call("left+4"))["error"]), "already refers to");
    assert_has(text(&sample.attempt(call("counter"))["error"]), "only an instruction can call");
    sample.ok("undo", json!({}));
    assert_eq!(paths()["path_count"], 0);

    sample.edit(json!([{"kind": "add_reference", "address": "counter", "target": "never_called"}]));
    let found = sample.ok("list_xrefs_from", json!({"target": at("counter", 0)}));
    assert_eq!(column(&found["results"][0]["xrefs"], "ref_type"), json!(["DATA"]));
}

#[test]
fn edits_return_their_code_and_are_undone_one_by_one() {
    let sample = lab().own("sample", "steps");
    let rename =
        |from: &str, to: &str| json!({"kind": "rename_function", "target": from, "new_name": to});
    let edits = json!([
        rename("nothing", "fails"),
        rename("left", "west"),
        {"kind": "define_type", "c": "struct spare { int a; }"},
        rename("right", "east"),
        {"kind": "set_comment", "address": at("left", 4), "comment": "downwards"},
    ]);
    let batch = sample.ok("apply_edits", json!({"edits": edits, "return_code": true}));
    assert_eq!(column(&batch["code"], "c"), json!([sample.c("west"), sample.c("east")]));
    let dry = json!({"edits": edits, "return_code": true, "dry_run": true});
    sample.fails("apply_edits", dry, "bad_argument");

    let history = sample.ok("list_history", json!({"limit": 1}));
    assert_eq!(column(&history["calls"][0]["steps"], "step"), json!([1, 2, 3, 4]));
    sample.fails("undo", json!({"step": 0}), "not_found").saying("[1, 2, 3, 4]");
    for step in [1, 2] {
        assert_eq!(rows(&sample.ok("undo", json!({"step": step}))["restored"]).len(), 1);
    }
    assert_has(&sample.c("left"), "downwards");
    assert!(sample.has_function("east") && sample.described("spare").is_null());
    sample.fails("undo", json!({"step": 1}), "not_found").saying("[3, 4]");

    let variable =
        json!({"function": "leaf", "variable": "param_1", "new_name": "seed", "return_code": true});
    assert_has(text(&sample.ok("rename_variable", variable)["c"]), "seed");
    let label = json!({"address": "counter", "new_name": "tally", "return_code": true});
    assert!(warning(&sample.ok("rename_data", label), "code_missing").is_some());
}

#[test]
fn who_may_not_read_gets_no_code_from_an_edit() {
    let world = world_with_project();
    let policy = "version = 1\ndefault = 'allow'\n[[deny]]\nname = 'blind'\neffect = 'read'\n";
    let policy = world.write("blind.toml", policy);
    let server = Server::of(world.serve(&["--policy", policy.to_str().unwrap()]));
    let rename = |code: bool| json!({"target": "leaf", "new_name": "twig", "return_code": code});
    server.program("sample").fails("rename_function", rename(true), "denied");
    assert!(server.program("sample").ok("rename_function", rename(false)).get("c").is_none());
}

#[test]
fn a_line_of_c_has_the_address_of_its_instruction() {
    let sample = lab().shared("sample");
    let plain = sample.ok("decompile_function", json!({"function": "left"}));
    assert!(plain.get("lines").is_none());
    let line = |part| text(&plain["c"]).lines().position(|line| line.contains(part)).unwrap() + 1;
    let call = json!({"line": line("leaf("), "address": at("left", 4)});
    let end = json!({"line": line("return"), "address": at("left", 13)});

    let one = sample.ok("decompile_function", json!({"function": "left", "addresses": true}));
    assert_eq!((&one["c"], &one["lines"]), (&plain["c"], &json!([call, end])));
    let rest = json!({"function": ["left"], "addresses": true, "start_line": end["line"]});
    assert_eq!(sample.ok("decompile_function", rest)["results"][0]["lines"], json!([end]));
}

#[test]
fn a_report_has_the_names_and_comments_as_text() {
    let sample = lab().own("sample", "reported");
    sample.edit(json!([
        {"kind": "rename_function", "target": "leaf", "new_name": "<b>twig"},
        {"kind": "rename_data", "address": "counter", "new_name": "tally"},
        {"kind": "set_comment", "address": "left", "comment": "`![a](b)\n# c\u{1b}"},
    ]));
    let path = lab().world.workspace.join("sample.report.md");
    sample.ok("export_program", json!({"path": path, "format": "report"}));
    let report = std::fs::read_to_string(path).unwrap();
    assert!(report.starts_with("# `reported`\n"), "{report}");
    assert_has(&report, &format!("a name\n\n- `<b>twig` at `{}`: `", at("leaf", 0)));
    assert_has(&report, &format!("a name\n\n- `tally` at `{}`\n", at("counter", 0)));
    assert_has(&report, "in `left`: `\\u{60}![a](b)`\\\n  `# c\\u{1b}`\n");
    assert_has(&report, "- unchecked copies (1): `strcpy`\n");
}
