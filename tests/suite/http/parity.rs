//! A call gets the same answer, and the same refusal, on every surface.

use std::fs;

use base64::prelude::*;
use regex::Regex;

use super::surface::{Outcome, Surface, outcome};
use super::*;
use crate::tools::every_tool;

/// Without what differs between two runs on one surface: folders, times and the ids of calls.
fn steady(world: &World, result: &Value) -> String {
    let varying = r#"\d{4}-\d\d-\d\d[T ][\d:.]+|_seconds":[\d.e-]+|outputs/\w+|"call":"\w+""#;
    let result = result.to_string().replace(world.root.to_str().unwrap(), "");
    Regex::new(varying).unwrap().replace_all(&result, "*").into_owned()
}

#[test]
fn every_tool_answers_the_same() {
    type Opened = (Vec<Surface>, Option<Daemon>);
    let answers = |open: &dyn Fn(&World) -> Opened| {
        let world = every_tool::world().env("GHMCP_API_KEY", KEY);
        world.write(POLICY, ALLOW_ALL);
        let (surfaces, _daemon) = open(&world);
        let calls = every_tool::calls().into_iter().zip(surfaces.iter().cycle());
        Vec::from_iter(calls.map(|((tool, args), surface)| {
            let result = surface.call(&tool, &args).unwrap_or_else(|e| panic!("{tool}: {e:?}"));
            (tool, steady(&world, &result))
        }))
    };
    let expected = answers(&|world| (vec![Surface::Stdio(world.serve(&["--as", "shared"]))], None));
    // The two eras of `/mcp` take turns.
    for (name, chosen) in [("/mcp", 0..2), ("/api/<tool>", 2..3), ("/<tool>", 3..4)] {
        let found = answers(&|world| {
            let daemon = world.listen(&[]);
            let surfaces = Vec::from(Surface::over_http(&daemon)).drain(chosen.clone()).collect();
            (surfaces, Some(daemon))
        });
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found, expected, "on {name}");
        }
    }
}

#[test]
fn the_same_calls_are_refused_in_the_same_words() {
    let rules = "[[deny]]\nname = 'frozen'\ntool = 'upload_binary'\nargs.filename = 'frozen*'\n\
                 [[ask]]\nname = 'odd'\ntool = 'upload_binary'\nargs.filename = 'odd*'";
    let world = world_with(rules);
    let secret = world.write("home/.ssh/id_ed25519", "made up");
    let daemon = world.listen(&["--unattended"]);
    let stdio = Surface::Stdio(world.serve(&["--unattended", "--as", "shared"]));
    let surfaces = Surface::over_http(&daemon);
    stdio.call("upload_binary", &upload_args("taken")).unwrap();

    // Each connection has its own question, and its own way to an approver.
    let ids = Regex::new("[0-9a-f]{16}| for ten minutes.*").unwrap();
    let refusal = |outcome: Outcome| {
        let (kind, message) = outcome.unwrap_err();
        (kind, ids.replace_all(&message, "*").into_owned())
    };
    let refused_everywhere = |tool: &str, args: Value, kind: &str| {
        let expected = refusal(stdio.call(tool, &args));
        assert_eq!(expected.0, kind, "{tool}: {}", expected.1);
        for surface in &surfaces {
            assert_eq!(refusal(surface.call(tool, &args)), expected);
        }
        expected
    };
    let comment = json!({"program": "p", "address": "a", "comment": "c".repeat((1 << 20) + 1)});
    for (tool, args, kind) in [
        ("analyze_binary", json!({"binary_path": secret}), "denied"),
        ("analyze_binary", json!({"binary_path": world.root.join("state/audit")}), "denied"),
        ("analyze_binary", json!({"binary_path": "missing"}), "not_found"),
        ("analyze_binary", json!({}), "invalid_arguments"),
        ("delete_upload", json!({"filename": "taken"}), "denied"),
        ("list_uploads", json!({"colour": "red"}), "invalid_arguments"),
        ("set_comment", comment, "too_large"),
    ] {
        refused_everywhere(tool, args, kind);
    }

    let key =
        format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "PRIVATE KEY", "A".repeat(64));
    for (filename, content, overwrite, kind) in [
        ("frozen.bin", "a", false, "denied"),
        ("server.pem", "a", false, "denied"),
        ("notes.txt", &key, false, "denied"),
        ("taken", "other", true, "denied"),
        ("taken", "other", false, "bad_argument"),
        ("../up", "a", false, "bad_argument"),
        ("empty", "", false, "bad_argument"),
        ("odd.bin", "a", false, "approval_required"),
    ] {
        let encoded = BASE64_STANDARD.encode(content);
        let args = json!({"filename": filename, "content_base64": encoded, "overwrite": overwrite});
        let expected = refused_everywhere("upload_binary", args, kind);
        let query = format!("{filename}&overwrite={overwrite}");
        assert_eq!(refusal(outcome(&upload(&daemon.visitor(KEY), &query, content))), expected);
    }
    assert_eq!(stored(&world), ["taken"]);
    assert_eq!(fs::read(world.workspace.join("projects/samples/taken")).unwrap(), [0, 1, 2]);
    for surface in &surfaces {
        assert_eq!(surface.call("upload_binary", &upload_args("taken")).unwrap()["size"], 3);
    }
}

#[test]
fn every_surface_offers_the_same_tools() {
    let world = world_with("");
    let (listed, daemon) = (json!(world.serve(&[]).tools()), world.listen(&[]));
    for era in ERAS {
        let agent = Agent::new(&daemon.visitor(KEY), era);
        let found = agent.request("tools/list", json!({})).0;
        assert_eq!(column(&found["result"]["tools"], "name"), column(&listed, "name"));
    }
    let document = daemon.stranger().get("/openapi.json").is(200);
    let paths = document["paths"].as_object().unwrap().keys();
    assert_eq!(Value::from_iter(paths.map(|path| &path[1..])), column(&listed, "name"));
}
