//! The history of a program, and taking calls back.

mod identity;
mod ownership;
mod properties;

use serde_json::{Value, json};

use crate::guard::{assert_ends, events};
use crate::support::{World, fixture, stdout};
use crate::tools::lab::{
    Program, Server, assert_has, column, fields, rows, text, world_with_project,
};
use crate::tools::scripts::script;

fn serve_as(world: &World, who: &str) -> Server {
    let policy = world.write("allow-all.toml", "version = 1\ndefault = 'allow'\n");
    Server::of(world.serve(&["--as", who, "--policy", policy.to_str().unwrap()]))
}

fn last_call(program: &Program) -> String {
    text(&program.ok("list_history", json!({"limit": 1}))["calls"][0]["call"]).to_owned()
}

#[track_caller]
fn restore(world: &World, args: &[&str]) -> Value {
    let output = world.run(&[&["restore", "sample", "--json"], args].concat());
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), rows(&result["conflicts"]).is_empty(), "{result:#}");
    result
}

fn variable(function: &str, variable: &str, new_name: &str) -> Value {
    json!({"kind": "rename_variable", "function": function, "variable": variable, "new_name": new_name})
}

#[test]
fn one_callers_work_is_taken_back_and_the_others_stays() {
    let world = world_with_project();
    let (alice, bob) = (serve_as(&world, "alice"), serve_as(&world, "bob"));
    let (hers, his) = (alice.program("sample"), bob.program("sample"));
    hers.rename("leaf", "twig");
    hers.rename("left", "west");
    hers.edit(json!([
        variable("three_locals", "iVar1", "hers"),
        variable("fill_packet", "param_1", "packet")
    ]));
    hers.edit(json!([{"kind": "define_type", "c": "struct unused { int a; }"}]));
    hers.edit(json!([{"kind": "define_type", "c": "struct used { int a; }"}]));
    his.rename("west", "port");
    his.edit(json!([
        variable("fill_packet", "param_2", "size"),
        variable("three_locals", "iVar1", "his")
    ]));
    his.edit(json!([{"kind": "set_prototype", "target": "twig", "prototype": "int f(used *u)"}]));

    let shown = stdout(&world.run(&["history", "sample", "--who", "alice", "--since", "1h"]));
    assert_has(&shown, "name: `leaf` -> `twig`");
    assert!(!shown.contains("port"), "{shown}");

    let selection = ["--who", "alice", "--since", "1h"];
    let rehearsed = restore(&world, &[&selection[..], &["--dry-run"]].concat());
    assert!(hers.has_function("twig") && events(&world, "restore").is_empty());
    let restored = restore(&world, &selection);
    assert_eq!(
        fields(&restored, ["restored", "conflicts"]),
        fields(&rehearsed, ["restored", "conflicts"])
    );
    let conflicts = column(&restored["conflicts"], "conflict");
    assert_eq!(rows(&conflicts).len(), 2, "{restored:#}");
    assert_has(text(&conflicts[0]), "`set_prototype` of `bob`");
    assert_has(text(&conflicts[1]), "changed again by the `rename_function` of `bob`");

    assert_has(&his.c("leaf"), "int leaf(used *u)");
    assert_has(&his.c("fill_packet"), " size)");
    assert!(!his.c("fill_packet").contains("*packet") && !his.c("three_locals").contains("hers"));
    assert_has(&his.c("three_locals"), "his = right(");
    assert_has(&his.c("three_locals"), "port(");
    assert_eq!(his.ok("get_type", json!({"name": "unused"}))["failed"], 1);
    assert_eq!(
        fields(&events(&world, "restore")[0], ["program", "conflicts"]),
        json!(["sample", 2])
    );

    restore(&world, &["--call", &last_call(&his)]);
    assert!(his.has_function("twig"));
}

#[test]
fn undo_takes_back_only_the_callers_own_calls_one_by_one() {
    let world = world_with_project();
    let (mine, twin) = (serve_as(&world, "local"), serve_as(&world, "local"));
    let (sample, other) = (mine.program("sample"), twin.program("sample"));
    let before = sample.c("answer");
    sample.fails("undo", json!({}), "not_found");
    sample.edit(json!([{"kind": "patch_bytes", "address": "answer+1", "hex": "07"}]));
    sample.ok("set_comment", json!({"address": "answer", "comment": "seven"}));
    other.rename("leaf", "twig");

    sample.ok("undo", json!({}));
    assert!(sample.c("answer").contains("return 7;") && !sample.c("answer").contains("seven"));
    sample.ok("undo", json!({}));
    assert_eq!(sample.c("answer"), before);
    sample.fails("undo", json!({}), "not_found");
    assert!(sample.has_function("twig"));
    mine.fails("list_history", json!({"program": "nothing"}), "not_found");
    assert!(mine.client.call("restore", json!({"program": "sample"})).0["error"].is_object());
    assert_ends(
        &world.run(&["restore", "sample", "--since", "1h", "--policy", "read-only"]),
        1,
        "denied",
    );
}

#[test]
fn what_a_later_name_leans_on_stays_and_does_not_block_earlier_undos() {
    let world = world_with_project();
    let (alice, bob) = (serve_as(&world, "alice"), serve_as(&world, "bob"));
    let (hers, his) = (alice.program("sample"), bob.program("sample"));
    hers.rename("leaf", "twig");
    let first = last_call(&hers);
    hers.edit(json!([
        {"kind": "rename_data", "address": "scratch+8", "new_name": "label"},
        {"kind": "set_variable_type", "function": "three_locals", "variable": "iVar1", "type": "uint"},
    ]));
    let retyped =
        his.c("three_locals").split("uint ").nth(1).unwrap().split(';').next().unwrap().to_owned();
    his.edit(json!([{"kind": "set_namespace", "target": "label", "namespace": "space"}, variable("three_locals", &retyped, "his")]));
    let stuck = hers.ok("undo", json!({}));
    assert_eq!(
        [&stuck["restored"], &stuck["conflicts"]].map(|list| rows(list).len()),
        [0, 2],
        "{stuck:#}"
    );
    assert_has(&his.c("three_locals"), "uint his;");
    his.fails("undo", json!({"call": first}), "not_found");
    hers.ok("undo", json!({"call": first}));
    assert!(his.has_function("leaf"));
}

#[test]
fn an_undo_without_a_snapshot_loses_no_comment_on_a_variable() {
    let world = world_with_project();
    let server = serve_as(&world, "alice");
    let sample = server.program("sample");
    let run = |name, on_leaf: &str| {
        let body = format!(r#"var leaf = getGlobalFunctions("leaf").get(0); {on_leaf}"#);
        let mut args = script(&world, name, &body);
        args["read_only"] = json!(false);
        sample.ok("run_ghidra_script", args)
    };
    let set = |prototype| {
        sample.edit(json!([{"kind": "set_prototype", "target": "leaf", "prototype": prototype}]))
    };
    set("int leaf(int a, int b)");
    run("Notes", r#"leaf.getParameter(1).setComment("in bytes");"#);
    set("int leaf(void)");
    let emptied = last_call(&sample);
    // No snapshot will do, since the guard cannot repeat a script.
    run("Later", r#"leaf.setComment("stays");"#);
    assert_eq!(restore(&world, &["--call", &emptied])["conflicts"], json!([]));
    let shown = run("Shows", r#"println(leaf.getParameter(1).getComment() + leaf.getComment());"#);
    assert_has(&shown.to_string(), "in bytesstays");

    // A comment keeps its variable, even if the edit that stored the variable goes.
    sample.edit(json!([variable("three_locals", "iVar1", "first")]));
    let stored = last_call(&sample);
    let local = r#"getGlobalFunctions("three_locals").get(0).getLocalVariables(null)"#;
    run("Local", &format!(r#"for (var it : {local}) it.setComment("on " + it.getName());"#));
    assert_eq!(restore(&world, &["--call", &stored])["conflicts"], json!([]));
    let shown = run("Locals", &format!("for (var it : {local}) println(it.getComment());"));
    assert_has(&shown.to_string(), "on first");
}

#[test]
fn scripts_analyses_replacements_and_deletes_can_be_taken_back() {
    let world = world_with_project();
    let server = serve_as(&world, "alice");
    let sample = server.program("sample");
    sample.edit(json!([{"kind": "define_type", "c": "struct early { int a; }"}]));
    let early = last_call(&sample);
    let mut args = script(&world, "Wipes", r#"removeFunction(getGlobalFunctions("leaf").get(0));"#);
    args["read_only"] = json!(false);
    sample.ok("run_ghidra_script", args);
    let scripted = last_call(&sample);
    sample.rename("left", "later");
    assert_has(
        text(&restore(&world, &["--call", &early])["conflicts"][0]["conflict"]),
        "would lose the `script`",
    );
    restore(&world, &["--call", &scripted]);
    assert!(sample.has_function("leaf") && sample.has_function("later"));

    let other = world.write("ws/sample", std::fs::read(fixture("crackme")).unwrap());
    let drastic = [
        (
            "reanalyze",
            json!({"program": "sample", "analyzer_options": {"Decompiler Parameter ID": true}}),
        ),
        ("analyze_binary", json!({"binary_path": other, "force": true})),
        ("delete_program", json!({"program": "sample"})),
    ];
    server.ok("delete_program", json!({"program": "crackme"}));
    let functions = sample.ok("list_functions", json!({}));
    for (tool, args) in drastic {
        server.ok(tool, args);
        assert_ne!(
            server.client.call("list_functions", json!({"program": "sample"})).0["result"]["structuredContent"],
            functions
        );
        restore(&world, &["--call", &last_call(&sample)]);
        assert_eq!(sample.ok("list_functions", json!({})), functions, "after {tool}");
    }
}

#[test]
fn work_done_in_another_tool_is_never_lost() {
    let world = world_with_project();
    let before = {
        let server = serve_as(&world, "alice");
        let sample = server.program("sample");
        let edits = [
            json!({"kind": "define_type", "c": "struct mine { int a; }"}),
            json!({"kind": "set_prototype", "target": "right", "prototype": "long right(char *text)"}),
            variable("three_locals", "iVar1", "first"),
            json!({"kind": "rename_function", "target": "leaf", "new_name": "twig"}),
            json!({"kind": "rename_data", "address": "banner+1", "new_name": "inside"}),
        ];
        let before = ["right", "three_locals"]
            .map(|function| sample.c(function).replace("leaf(", "by_hand("));
        edits.iter().for_each(|edit| sample.edit(json!([edit])));
        // What the other tool does next must not be put down to this call.
        sample.fails("reanalyze", json!({"analyzer_options": {"Nope": true}}), "bad_argument");
        before
    };
    script(
        &world,
        "ByHand",
        r#"getGlobalFunctions("twig").get(0).setName("by_hand", ghidra.program.model.symbol.SourceType.USER_DEFINED);"#,
    );
    let args = ["-process", "sample", "-noanalysis", "-postScript", "ByHand.java"];
    assert_has(&crate::engine::headless::analyze_headless(&world, &args), "Save succeeded");

    let server = serve_as(&world, "alice");
    let conflicts =
        column(&restore(&world, &["--who", "alice", "--since", "1h"])["conflicts"], "conflict");
    assert_eq!(rows(&conflicts).len(), 2, "{conflicts:#}");
    assert_has(text(&conflicts[0]), "has since become \"by_hand\"");
    assert_has(text(&conflicts[1]), "another tool");
    assert_eq!(
        ["right", "three_locals"].map(|function| server.program("sample").c(function)),
        before
    );
}

#[test]
fn twenty_calls_are_tried_one_by_one() {
    let world = world_with_project();
    let (alice, bob) = (serve_as(&world, "alice"), serve_as(&world, "bob"));
    for nth in 1..=21 {
        let c = format!("struct type_{nth} {{ int a; }}");
        alice.program("sample").edit(json!([{"kind": "define_type", "c": c}]));
    }
    let prototype = "int f(type_2 *t)";
    bob.program("sample")
        .edit(json!([{"kind": "set_prototype", "target": "leaf", "prototype": prototype}]));

    let restored = restore(&world, &["--who", "alice", "--since", "1h", "--dry-run"]);
    let conflicts = column(&restored["conflicts"], "conflict");
    assert_eq!([&restored["restored"], &conflicts].map(|list| rows(list).len()), [19, 2]);
    assert_has(text(&conflicts[0]), "builds on it");
    assert_has(text(&conflicts[1]), "it was not tried");
}

#[test]
fn going_back_to_a_snapshot_never_brings_back_what_was_undone() {
    let world = world_with_project();
    let server = serve_as(&world, "alice");
    let sample = server.program("sample");
    let comment = |text| sample.ok("set_comment", json!({"address": "leaf", "comment": text}));
    let declare =
        |c| sample.edit(json!([{"kind": "set_prototype", "target": "leaf", "prototype": c}]));
    let rename = |old, new| sample.edit(json!([variable("leaf", old, new)]));
    declare("int leaf(int a, int other)");
    rename("a", "b");
    let first = last_call(&sample);
    rename("other", "a");
    let mut args = script(&world, "Writes", r#"currentProgram.setCompiler("other");"#);
    args["read_only"] = json!(false);
    sample.ok("run_ghidra_script", args);
    let scripted = last_call(&sample);
    comment("stays");
    rename("a", "c");
    assert_eq!(restore(&world, &["--call", &first])["conflicts"], json!([]));
    let before = sample.c("leaf");
    // In the script's snapshot, `a` is taken.
    let refused = restore(&world, &["--call", &scripted]);
    assert_has(text(&refused["conflicts"][0]["conflict"]), "would bring back");
    assert_eq!(sample.c("leaf"), before);
}

#[test]
fn an_undo_that_took_no_snapshot_can_be_taken_back() {
    let world = world_with_project();
    let server = serve_as(&world, "alice");
    let sample = server.program("sample");
    let rename = json!({"kind": "rename_function", "target": "leaf", "new_name": "twig"});
    sample.edit(json!([variable("three_locals", "iVar1", "first"), rename]));
    let edited = sample.c("three_locals");
    sample.ok("undo", json!({}));
    let undo = last_call(&sample);
    restore(&world, &["--call", &undo, "--dry-run"]);
    assert!(sample.has_function("leaf"));
    restore(&world, &["--call", &undo]);
    assert_eq!(sample.c("three_locals"), edited);
    sample.ok("undo", json!({}));
    assert!(sample.has_function("leaf") && !sample.c("three_locals").contains("first"));
}

#[test]
fn a_rehearsal_of_taking_back_a_restore_that_took_a_snapshot_changes_nothing() {
    let world = world_with_project();
    let server = serve_as(&world, "alice");
    let sample = server.program("sample");
    sample.edit(json!([{"kind": "define_type", "c": "struct pair { int a, b; }"}]));
    sample.ok("undo", json!({}));
    let undo = last_call(&sample);
    let rehearsed = restore(&world, &["--call", &undo, "--dry-run"]);
    assert!(sample.described("pair").is_null() && last_call(&sample) == undo);
    assert_eq!(restore(&world, &["--call", &undo])["restored"], rehearsed["restored"]);
    assert!(!sample.described("pair").is_null());
}
