//! Scripts that are declared as tools, starting with the two examples.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::lab::{Server, assert_has, column, fields, text, warning, world_with_project};
use super::scripts::script;
use crate::guard::{POLICY, assert_ends, extending_default};
use crate::support::{World, fixture};

fn with_examples(world: World) -> World {
    for file in
        Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/tools").read_dir().unwrap().flatten()
    {
        world.write(
            &format!("home/ghidra_scripts/{}", file.file_name().display()),
            fs::read(file.path()).unwrap(),
        );
    }
    world
}

#[test]
fn a_tool_is_asked_about_as_a_script_until_its_hash_is_allowed() {
    let world = with_examples(world_with_project());
    let server = Server::of(world.serve(&["--unattended"]));
    let (crackme, find) = (server.program("crackme"), "find_xor_text");
    let listed = server.client.tools().into_iter().find(|tool| tool["name"] == find).unwrap();
    assert_eq!(
        fields(&listed["annotations"], ["title", "readOnlyHint"]),
        json!(["Find XORed text", true])
    );
    crackme.fails(find, json!({"text": ""}), "bad_argument");
    crackme.fails(find, json!({"text": "open"}), "approval_required");

    let source = world.home.join("ghidra_scripts/FindXorText.java");
    let pinned =
        format!("script = 'sha256:{}'", hex::encode(Sha256::digest(fs::read(&source).unwrap())));
    world.write(POLICY, extending_default(&format!("[[ask]]\nname = 'scripts'\neffect = 'script'\nexcept.{pinned}\n[[allow]]\nname = 'reviewed'\n{pinned}")));
    let found = crackme.ok(find, json!({"text": "open", "from": "scrambled-1", "length": 5000}));
    assert_eq!(fields(&found["hits"][0], ["key", "text"]), json!([0x2a, "open sesame"]));
    assert_eq!(
        crackme.fails(find, json!({"text": "op"}), "ghidra_error").details["code"],
        "too_short"
    );
    crackme
        .fails(find, json!({"text": "open", "from": "scrambled+"}), "bad_argument")
        .saying("column 11");
    let many = world.run(&["call", find, "program=crackme", "text=aaaa", "limit=1"]);
    assert!(warning(&serde_json::from_slice(&many.stdout).unwrap(), "more_hits").is_some());

    fs::write(&source, fs::read_to_string(&source).unwrap() + "\n").unwrap();
    crackme.fails(find, json!({"text": "open"}), "approval_required");
}

#[test]
fn a_tool_reads_and_writes_only_the_files_that_were_judged_and_can_be_undone() {
    let world = with_examples(World::new());
    world.write(POLICY, extending_default("[[allow]]\nname = 'scripts'\neffect = 'script'"));
    world.write(
        "ws/crackme.nm",
        Command::new("nm").arg(fixture("crackme")).output().unwrap().stdout,
    );
    let server = Server::of(world.serve(&[]));
    let program = server.import(&fixture("crackme-stripped"));
    program.fails("apply_symbols", json!({"symbols": "~/.ssh/id_rsa"}), "denied");
    program.fails(
        "apply_symbols",
        json!({"symbols": "crackme.nm", "skipped_to": "crackme.nm"}),
        "denied",
    );

    program.ok(
        "apply_symbols",
        json!({"symbols": "crackme.nm", "only": "code", "skipped_to": "rest.txt"}),
    );
    assert_has(&program.c("main"), "check_password(");
    assert_has(&fs::read_to_string(world.workspace.join("rest.txt")).unwrap(), "scrambled");
    assert_eq!(
        column(&program.ok("undo", json!({}))["restored"], "detail"),
        json!(["ran `ApplySymbols.java`"])
    );
    assert!(!program.has_function("check_password"));
}

#[test]
fn a_plain_script_is_a_tool_too_and_a_result_must_fit_its_schema() {
    let world = world_with_project();
    script(
        &world,
        "Echo",
        r#"println(String.join("|", getScriptArgs())); setEOLComment(toAddr("main"), "ran");"#,
    );
    let declare = |name: &str, rest: &str| {
        let head = format!(
            "version = 1\nname = '{name}'\ndescription = 'd'\nscript = 'Echo.java'\nread_only = false\n{rest}"
        );
        world.write(&format!("home/ghidra_scripts/{name}.tool.toml"), head);
    };
    declare(
        "echo",
        "param = [{name = 'n', type = 'number', description = 'd'}, {name = 'words', type = 'strings', description = 'd'}]",
    );
    declare("strict", "output = {type = 'object', required = ['count']}");
    let server = Server::start(&world);
    let crackme = server.program("crackme");
    crackme.fails("strict", json!({}), "ghidra_error").saying("does not fit");
    assert_eq!(crackme.ok("list_comments", json!({"pattern": "^ran$"}))["total"], 0);
    assert_has(
        text(&crackme.ok("echo", json!({"words": ["a b", "c"], "n": "1.5"}))["stdout_tail"]),
        "1.5|a b|c",
    );
    assert_eq!(crackme.ok("list_comments", json!({"pattern": "^ran$"}))["total"], 1);

    declare("undo", "");
    assert_ends(&world.run(&["serve"]), 2, "undo.tool.toml:2:");
}
