//! Names, prototypes and comments.

use std::thread;

use serde_json::{Value, json};

use super::lab::{assert_has, at, column, fields, lab, text, warning};

#[test]
fn each_single_edit_shows_in_the_next_answer() {
    let program = lab().own("sample", "single-edits");
    let change = |tool: &str, args, function: &str, shown: &str| {
        assert!(!program.c(function).contains(shown));
        let row = program.ok(tool, args);
        assert_has(&program.c(function), shown);
        row
    };
    change("rename_function", json!({"target": "leaf", "new_name": "twig"}), "left", "twig(");
    change("rename_data", json!({"address": "counter", "new_name": "tally"}), "twig", "tally");
    let args = json!({"function": "twig", "variable": "param_1", "new_name": "seed"});
    change("rename_variable", args, "twig", "seed * 3");
    let args = json!({"function": "twig", "variable": "seed", "type": "uint"});
    change("set_variable_type", args, "twig", "uint seed");
    let args = json!({"address": "answer", "comment": "six by seven", "comment_type": "plate"});
    change("set_comment", args, "answer", "/* six by seven */");
    let args = json!({"target": "count_digits", "prototype": "int count_digits(char *text)"});
    let row = change("set_function_prototype", args, "count_digits", "(char *text)");
    assert_eq!(fields(&row, ["index", "kind", "ok"]), json!([0, "set_prototype", true]));

    assert!(program.has_function("twig") && !program.has_function("leaf"));
    program.fails("decompile_function", json!({"function": "leaf"}), "not_found");
    let graph = program.ok("gen_callgraph", json!({"function": "left"}));
    assert_eq!(column(&graph["nodes"], "name"), json!(["left", "twig"]));
}

#[test]
fn a_failed_single_edit_fails_its_call() {
    let sample = lab().shared("sample");
    sample.fails("rename_function", json!({"target": "nothing", "new_name": "x"}), "not_found");
    sample.fails("rename_function", json!({"target": "leaf", "new_name": "a b"}), "ghidra_error");
    let args = json!({"function": "leaf", "variable": "nothing", "new_name": "x"});
    sample.fails("rename_variable", args, "not_found").saying("no variable named");
    let args = json!({"function": "leaf", "variable": "param_1", "type": "no_such_t"});
    sample.fails("set_variable_type", args, "bad_argument");
    let args = json!({"target": "leaf", "prototype": "int leaf(("});
    sample.fails("set_function_prototype", args, "bad_argument");
    assert_has(&sample.c("leaf"), "int leaf(int param_1)");
}

#[test]
fn a_batch_goes_on_after_a_failure_and_means_the_names_that_the_caller_saw() {
    let program = lab().own("sample", "batch-edits");
    let rename = |variable: &str, new_name: &str| {
        json!({"kind": "rename_variable", "function": "three_locals", "variable": variable,
               "new_name": new_name})
    };
    assert_has(&program.c("three_locals"), "iVar2 = right(");
    let edits = [("iVar1", "first"), ("iVar9", "none"), ("iVar2", "second"), ("iVar3", "third")];
    let edits = edits.map(|(variable, new_name)| rename(variable, new_name));
    let batch = program.ok("apply_edits", json!({"edits": edits}));
    assert_eq!(fields(&batch, ["applied", "failed"]), json!([3, 1]));
    assert_eq!(column(&batch["results"], "error_kind"), json!([null, "not_found", null, null]));
    let c = program.c("three_locals");
    for assignment in ["first = left(", "second = right(", "third = leaf("] {
        assert_has(&c, assignment);
    }

    let edits = json!([rename("first", "unseen"), {"kind": "rename_function", "target": "leaf"}]);
    program.fails("apply_edits", json!({"edits": edits}), "bad_argument");
    assert_eq!(program.c("three_locals"), c);
}

#[test]
fn a_reader_never_sees_an_older_name_than_the_last_acknowledged_one() {
    let program = lab().own("sample", "raced-edits");
    thread::scope(|scope| {
        for function in ["leaf", "left", "right"] {
            let (program, address) = (&program, at(function, 0));
            scope.spawn(move || {
                for round in 0..8 {
                    let name = format!("{function}_{round}");
                    program.rename(&address, &name);
                    assert_has(&program.c(&address), &name);
                    assert!(program.has_function(&name));
                }
            });
        }
    });
}

#[test]
fn an_unknown_key_of_an_edit_is_named_in_a_warning() {
    let sample = lab().shared("sample");
    let warned = |edits: Value| {
        let batch = sample.ok("apply_edits", json!({"edits": edits, "dry_run": true}));
        assert_eq!(batch["failed"], 0);
        warning(&batch, "unknown_key").map(str::to_owned)
    };
    let plain = json!({"kind": "set_comment", "target": "leaf", "comment": "x", "new_name": "", "clear": false});
    let slip =
        json!({"kind": "set_comment", "address": "leaf", "comment": "x", "comment_typ": "eol"});
    assert_eq!(warned(json!([plain])), None);
    for edits in [json!([plain, slip]), json!(json!([plain, slip]).to_string())] {
        let message = warned(edits).unwrap();
        assert_has(&message, "`comment_typ` in edit 1 was ignored");
        assert_has(&message, "did you mean `comment_type`?");
    }
    assert!(warned(json!(vec![slip; 23])).unwrap().ends_with("; and 3 more"));
}

#[test]
fn a_name_that_is_not_found_comes_with_the_nearest_ones() {
    let program = lab().shared("sample-dwarf");
    let error = |edit: Value| {
        let batch = program.ok("apply_edits", json!({"edits": [edit], "dry_run": true}));
        text(&batch["results"][0]["error"]).to_owned()
    };
    for (edit, meant) in [
        (json!({"kind": "rename_function", "target": "daimond", "new_name": "x"}), "diamond"),
        (
            json!({"kind": "rename_function", "target": "checksum", "new_name": "x"}),
            "crc32_checksum",
        ),
        (json!({"kind": "rename_data", "address": "countr", "new_name": "x"}), "counter"),
        (json!({"kind": "rename_data", "address": "countr+4", "new_name": "x"}), "counter"),
        (
            json!({"kind": "rename_variable", "function": "account_balance", "variable": "indx", "new_name": "x"}),
            "index",
        ),
        (json!({"kind": "apply_type", "address": "scratch", "type": "acount *"}), "account"),
        (
            json!({"kind": "struct_field", "struct": "account", "action": "clear", "name": "balanse"}),
            "balance",
        ),
        (
            json!({"kind": "enum_member", "enum": "colour", "action": "remove", "name": "green"}),
            "GREEN",
        ),
    ] {
        assert_has(&error(edit), &format!("(nearest: `{meant}`"));
    }
    let far = error(json!({"kind": "rename_function", "target": "zzqqzz", "new_name": "x"}));
    assert!(!far.contains("nearest"), "{far}");
    program
        .fails("decompile_function", json!({"function": "lef"}), "not_found")
        .saying("`leaf`, `left`");
}
