//! Origins follow bytes through real Ghidra.

use std::collections::BTreeSet;
use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::World;
use crate::tools::lab::{Server, column, rows, text, world_with_project};
use crate::tools::scripts::script;

const RAW: &str = "DATA:LE:64:default";

/// Both may do anything, but `conditions` are denied to the first.
fn stranger_and_owner(world: &World, conditions: &str) -> (Server, Server) {
    let rules = format!("version = 1\ndefault = 'allow'\n[[deny]]\nname = 'theirs'\n{conditions}");
    let policy = world.write("stranger.toml", rules);
    (Server::of(world.serve(&["--policy", policy.to_str().unwrap()])), Server::start(world))
}

fn import(file: &str, name: &str) -> Value {
    let processor = (!file.ends_with(".gzf")).then_some(RAW);
    json!({"binary_path": file, "name": name, "processor": processor})
}

fn dump(world: &World) -> Value {
    let body = r#"Files.write(Path.of("dump.bin"), getBytes(toAddr(0), 6));
                  currentProgram.getOptions("Program Information").setString("Guard Origins", "[]");"#;
    script(world, "Dump", body)
}

#[test]
fn exports_and_a_scripts_output_stay_denied_under_any_name_and_as_programs() {
    let world = world_with_project();
    let (stranger, owner) = stranger_and_owner(&world, "origin = './customer'");
    world.write("ws/customer/fw", "SECRET");
    world.write("ws/public", "PUBLIC");
    let export = |program: &str, path: &str| {
        owner.ok("export_program", json!({"program": program, "path": path}));
    };
    owner.ok("analyze_binary", import("customer/fw", "fw"));
    owner.ok("analyze_binary", import("public", "public"));
    export("fw", "fw.gzf");
    export("public", "public.gzf");
    stranger.fails("analyze_binary", import("fw.gzf", "a"), "denied").saying("`theirs`");
    stranger.ok("analyze_binary", import("public.gzf", "b"));

    // Its own script cannot take an inherited origin off a program.
    owner.ok("analyze_binary", import("fw.gzf", "second"));
    let mut writing = dump(&world);
    writing["read_only"] = json!(false);
    let ran = owner.program("second").ok("run_ghidra_script", writing);
    stranger.program("second").fails("read_bytes", json!({"address": "0", "size": 6}), "denied");
    let output = format!("{}/dump.bin", text(&ran["output_dir"]));
    stranger.fails("analyze_binary", import(&output, "c"), "denied");

    let upload = |name: &str, bytes: &[u8]| json!({"filename": name, "content_base64": BASE64_STANDARD.encode(bytes), "analyze": false});
    stranger.fails("upload_binary", upload("theirs.bin", &fs::read(output).unwrap()), "denied");
    owner.ok("upload_binary", upload("theirs.bin", b"SECRET"));
    stranger.ok("upload_binary", upload("mine.bin", b"HARMLESS"));
    let uploads = |of: &Server| column(&of.ok("list_uploads", json!({}))["uploads"], "filename");
    assert_eq!(uploads(&stranger), json!(["mine.bin"]));
    assert_eq!(uploads(&owner), json!(["mine.bin", "theirs.bin"]));
}

#[test]
fn importing_the_same_bytes_does_not_open_a_denied_program() {
    let world = world_with_project();
    let (stranger, owner) = stranger_and_owner(&world, "effect = 'read'\nprogram = 'fw'");
    world.write("ws/fw", "SHARED");
    owner.ok("analyze_binary", import("fw", "fw"));
    stranger.fails("analyze_binary", import("fw", "fw"), "denied").saying("`name`");
    assert_eq!(stranger.ok("analyze_binary", import("fw", "mine"))["already_analyzed"], false);
    assert_eq!(stranger.ok("analyze_binary", import("fw", "mine"))["already_analyzed"], true);
}

/// What is done, by whom, and to which of the files and programs that there are by then.
fn steps() -> impl Strategy<Value = Vec<(u8, bool, usize, usize)>> {
    prop::collection::vec((0..13_u8, prop::bool::weighted(0.3), 0..64_usize, 0..3_usize), 60)
}

#[test]
fn no_sequence_of_calls_lets_a_denied_caller_read_protected_bytes() {
    let world = world_with_project();
    let (stranger, owner) = stranger_and_owner(&world, "path = './customer'");
    world.write("ws/customer/fw", "SECRET");
    world.write("ws/public", "PUBLIC");
    let (mut files, mut scripts) = (vec!["customer/fw".to_owned(), "public".to_owned()], 0);
    let mut seen = BTreeSet::new();
    owner.ok("analyze_binary", import("customer/fw", "p0"));

    let steps = steps().new_tree(&mut TestRunner::deterministic()).unwrap().current();
    for (number, &(what, is_stranger, file, program)) in steps.iter().enumerate() {
        let caller = if is_stranger { &stranger } else { &owner };
        // The latest files are those that have come the longest way.
        let file = files[files.len() - 1 - file % files.len().min(4)].clone();
        let program = format!("p{program}");
        let call = |tool: &str, mut args: Value| {
            args["program"] = json!(program);
            let answer = caller.client.call(tool, args);
            (answer.0["result"]["isError"] != true).then(|| answer.ok())
        };
        match what {
            0..4 => {
                let mut args = import(&file, &program);
                args["force"] = json!(true);
                caller.client.call("analyze_binary", args);
            }
            4..8 => {
                let (format, ending) = [("gzf", "gzf"), ("patched", "bin")][number % 2];
                let path = format!("out{}.{ending}", number % 6);
                let args = json!({"path": path, "format": format, "overwrite": true});
                files.extend(call("export_program", args).map(|_| path));
            }
            8 if scripts < 2 => {
                let ran = call("run_ghidra_script", dump(&world));
                scripts += usize::from(ran.is_some());
                files.extend(ran.map(|ran| format!("{}/dump.bin", text(&ran["output_dir"]))));
            }
            8..11 if !file.starts_with("customer") => {
                let renamed =
                    format!("moved{number}{}", if file.ends_with(".gzf") { ".gzf" } else { "" });
                if fs::rename(world.workspace.join(&file), world.workspace.join(&renamed)).is_ok() {
                    files.push(renamed);
                }
            }
            11 => drop(call("delete_program", json!({}))),
            12 => drop(call("undo", json!({}))),
            _ => {}
        }

        let visible = stranger.programs();
        for name in rows(&owner.programs()).iter().filter(|name| text(name).starts_with('p')) {
            let args = json!({"program": name, "address": "0", "size": 6});
            let is_secret = owner.ok("read_bytes", args.clone()).to_string().contains("534543");
            let may_read = stranger.client.call("read_bytes", args).0["result"]["isError"] != true;
            assert_eq!(may_read, !is_secret, "{name} after {:?}", &steps[..=number]);
            assert_eq!(rows(&visible).contains(name), may_read);
            seen.insert(may_read);
        }
    }
    assert_eq!(seen.len(), 2, "both kinds of program must come up: {seen:?}");
}
