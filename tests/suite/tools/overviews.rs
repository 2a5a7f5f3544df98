//! The tools that save calls, and exports.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::lab::{Server, assert_has, at, column, fields, lab, rows, text, world_with_project};
use crate::guard::assert_ends;

#[test]
fn a_summary_says_where_to_look_first() {
    let summary = lab().shared("sample").ok("summarize_program", json!({"limit": 3}));
    assert_eq!(summary["libraries"], json!(["libc.so.6"]));
    assert_eq!(summary["entry_points"][0], json!({"name": "main", "address": at("main", 0)}));
    assert_eq!(
        summary["notable_imports"],
        json!([{"category": "unchecked copies", "total": 1, "names": ["strcpy"]}])
    );
    assert_eq!(
        fields(&summary["notable_strings"][0], ["category", "address"]),
        json!(["url", at("endpoint", 0)])
    );
    assert_eq!(summary["largest_functions"][0]["name"], "main");
    assert_eq!(
        fields(&summary["most_called_functions"][0], ["name", "callers"]),
        json!(["leaf", 4])
    );
    assert_eq!(rows(&summary["largest_functions"]).len(), 3);
}

#[test]
fn a_function_is_described_with_its_comments_until_they_are_cleared() {
    let program = lab().own("sample", "described");
    let comment = |text: &str| {
        program.ok(
            "set_comment",
            json!({"address": "print_banner", "comment": text, "comment_type": "eol"}),
        )
    };
    comment("says hello");
    let described = program.ok("describe_function", json!({"function": "print_banner"}));
    assert_eq!(described["c"], program.c("print_banner"));
    assert_eq!(
        [column(&described["callers"], "name"), column(&described["callees"], "name")],
        [json!(["main"]), json!(["puts"])]
    );
    assert_eq!(
        column(&described["strings"], "address"),
        json!([at("banner", 0), at("endpoint", 0)])
    );
    assert_eq!(
        fields(&described["comments"][0], ["comment_type", "comment"]),
        json!(["eol", "says hello"])
    );

    let total = |args: Value| program.ok("list_comments", args)["total"].take();
    assert_eq!([total(json!({"pattern": "HELLO"})), total(json!({"function": "leaf"}))], [1, 0]);
    comment("");
    assert_eq!(total(json!({"pattern": "hello"})), 0);
}

fn build(name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let source = lab().world.write(&format!("ws/{name}.c"), source);
    let binary = source.with_extension("");
    let mut cc = Command::new("cc");
    assert!(
        cc.args(["-O0", "-w"])
            .args(flags)
            .arg(&source)
            .arg("-o")
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    binary
}

#[test]
fn a_string_stored_as_the_end_of_another_is_described_as_it_is_used() {
    let source = r#"
        const char whole[] = "BASH_SUBSHELL";
        const char *pointer = whole + 5;
        __attribute__((optimize("O1"))) int copied() { return *(volatile int *)(whole + 8); }
        int main() { puts(whole); puts(whole + 8); puts(pointer); }"#;
    let program = lab().import(&build("tails", source, &["-fno-builtin"]));
    program.edit(
        json!([{"kind": "apply_type", "address": "whole", "type": "char[14]", "clear": true}]),
    );
    let described = program.ok("describe_function", json!({"function": "main"}));
    assert_eq!(
        column(&described["strings"], "value"),
        json!(["BASH_SUBSHELL", "SHELL", "SUBSHELL"])
    );
    let described = program.ok("describe_function", json!({"function": "copied"}));
    assert_eq!(column(&described["strings"], "value"), json!(["BASH_SUBSHELL"]));
}

#[test]
fn a_diff_finds_what_changed_in_stripped_builds_as_in_named_ones() {
    let old = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/src/sample.c"),
    )
    .unwrap();
    let added = "long added(long *p, long n) { long s = 1; while (n--) s ^= p[n] >> (n & 7); return s; }\nint leaf(";
    let new = (old.replace("int leaf(", added).replace("leaf(x + 1) + 10", "leaf(x + 1) + 11"))
        .replace("else if (*text == ' ')", "else if (*text == ' ' || *text == ',')")
        .replace("int never_called(int x) { return x + repeated[x & 7]; }", "");
    let diff = |suffix: &str, flags: &[&str]| {
        let [old, new] = [("old", &old), ("new", &new)]
            .map(|(name, source)| lab().import(&build(&format!("{name}-{suffix}"), source, flags)));
        old.ok("diff_programs", json!({"other": new.name}))
    };
    let (named, stripped) = (diff("named", &[]), diff("stripped", &["-s"]));
    let changed =
        |diff: &Value, side: &str, field: &str| column(&column(&diff["changed"], side), field);
    assert_eq!(changed(&named, "old", "name"), json!(["count_digits", "left"]), "{named:#}");
    assert_eq!(
        [column(&named["added"], "name"), column(&named["removed"], "name")],
        [json!(["added"]), json!(["never_called"])]
    );
    for side in ["old", "new"] {
        assert_eq!(
            changed(&stripped, side, "address"),
            changed(&named, side, "address"),
            "{stripped:#}"
        );
    }
    for list in ["added", "removed"] {
        assert_eq!(
            column(&stripped[list], "address"),
            column(&named[list], "address"),
            "{stripped:#}"
        );
    }
}

#[test]
fn an_export_goes_only_where_the_policy_allows_and_replaces_nothing_unasked() {
    let world = world_with_project();
    let server = Server::of(world.serve(&["--unattended"]));
    let crackme = server.program("crackme");
    crackme.rename("check_password", "handed_over");
    assert_ends(&world.run(&["export", "crackme", "-o", "copy.gzf"]), 0, "wrote ");
    assert!(server.import(&world.workspace.join("copy.gzf")).has_function("handed_over"));
    let code = crackme.ok("export_program", json!({"path": "all.c", "format": "c"}));
    assert_has(&fs::read_to_string(text(&code["path"])).unwrap(), "handed_over(");

    std::os::unix::fs::symlink(&world.home, world.workspace.join("link")).unwrap();
    let refused =
        |path: &str, kind: &str| crackme.fails("export_program", json!({"path": path}), kind);
    refused("all.c", "denied").saying("deletes");
    refused("~/.ssh/authorized_keys", "denied").saying("secret-paths");
    refused("projects/headless-mcp.history/x", "denied").saying("guard-files");
    for asked in ["link/out.gzf", ".mcp.json", "sub/.claude/settings.json", "x.tool.toml"] {
        refused(asked, "approval_required");
    }
    refused("no/such/folder.gzf", "bad_argument").saying("its folder");

    let lenient = Server::start(&world);
    lenient
        .program("crackme")
        .fails("export_program", json!({"path": "all.c"}), "bad_argument")
        .saying("`overwrite`");
    assert_has(&fs::read_to_string(text(&code["path"])).unwrap(), "handed_over(");
    lenient.program("crackme").ok("export_program", json!({"path": "all.c", "overwrite": true}));
    assert!(fs::read_to_string(text(&code["path"])).is_err());
}
