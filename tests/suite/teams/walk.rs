//! Whatever one team does, every answer that another gets stays the same.

use regex::Regex;

use super::*;
use crate::http::agent::Agent;
use crate::support::{Era, fixture};
use crate::tools::every_tool;

/// In all that only the first team has: a program's name, an edit, a file, a script and a tool.
const SECRET: &str = "crimson";
const DECLARATION: &str = "version = 1\nname = 'crimson_tool'\ndescription = 'Crimson.'\n\
                           script = 'Crimson.java'";

/// Without what differs between two runs: the team's own name, times and ids.
fn steady(answer: &Answer, team: &str) -> String {
    let varying = r#"\d{4}-\d\d-\d\d[T ][\d:.]+|_seconds":[\d.e-]+|\b[0-9a-f]{16}\b"#;
    let body = answer.body.replace(&format!(".teams/{team}"), ".teams/OWN");
    format!("{} {}", answer.status, Regex::new(varying).unwrap().replace_all(&body, "*"))
}

/// Calls that would succeed for the first team. They change nothing for a caller who has no project.
fn probes(world: &World) -> Vec<(String, Value)> {
    let theirs = folder(world, "red");
    let mut calls = every_tool::calls();
    for (tool, args) in &mut calls {
        match tool.as_str() {
            "analyze_binary" => args["binary_path"] = json!(theirs.join("files/sample.out")),
            "analyze_binaries" => *args = json!({"paths": theirs, "recursive": true}),
            "upload_binary" => args["content_base64"] = json!(""),
            "export_program" => args["path"] = json!(theirs.join("files/sample.out")),
            _ => {}
        }
    }
    let further = json!({
        "analyze_binaries": {"paths": world.root.join(TEAMS), "recursive": true},
        "analyze_binary": {"binary_path": theirs.join("samples/../../../../../missing")},
        "delete_upload": {"filename": "kept.bin"},
        // A slip is answered with the nearest name that there is.
        "get_program_info": {"program": "crimso"},
        "crimso_tool": {},
        "describe_tools": {"query": "crimso"},
        "run_code": {"code": "list_programs()"},
    });
    calls.extend(further.as_object().unwrap().clone());
    calls
}

fn look_around(world: &World, visitor: &Visitor, team: &str) -> Vec<String> {
    let mut seen = Vec::new();
    let agents = [Era::Legacy, Era::Stateless].map(|era| Agent::new(visitor, era));
    for (tool, args) in probes(world) {
        for route in ["/api/", "/"] {
            seen.push(steady(&visitor.post(&format!("{route}{tool}"), args.to_string()), team));
        }
        seen.extend(agents.iter().map(|agent| agent.call(&tool, args.clone()).0.to_string()));
    }
    for method in ["tools/list", "resources/list", "resources/templates/list", "prompts/list"] {
        seen.extend(agents.iter().map(|agent| agent.request(method, json!({})).0.to_string()));
    }
    for route in
        ["/healthz", "/openapi.json", "/docs", "/console", "/console/api/questions", "/x/y"]
    {
        seen.push(visitor.get(route).body);
    }
    seen.push(steady(&upload(visitor, "kept.bin", ""), team));
    seen
}

/// Calls every tool on files of the team's own, and leaves all that it has made.
fn work(visitor: &Visitor, team: &str) -> Vec<(String, String)> {
    let calls = every_tool::calls().into_iter().filter(|(tool, _)| tool != "delete_program");
    let mut answers = Vec::from_iter(calls.map(|(tool, args)| {
        let answer = call(visitor, &tool, args);
        answer.is(if tool == "list_chat_uploads" { 404 } else { 200 });
        (tool, steady(&answer, team))
    }));
    answers.push(("upload".into(), steady(&upload(visitor, "kept.bin", "kept"), team)));
    answers
}

#[test]
fn one_team_finds_nothing_of_another() {
    let world = World::new().capped_with_ghidra().env("GHIDRA_GUARD_TEAM_ENGINES", "1");
    let chat = world.write("chat/note.bin", "x").parent().unwrap().to_owned();
    let world = world.env("OPENWEBUI_UPLOADS_DIR", chat);
    world.write(POLICY, ALLOW_ALL);
    world.write(CONFIG, "version = 1\n[[team]]\nname = 'red'\nscripts = '~/theirs'");
    world.write("home/theirs/Crimson.java", "");
    world.write("home/theirs/crimson.tool.toml", DECLARATION);
    let (_daemon, [red, blue, nobodys]) = serve(&world);
    call(&blue, "list_uploads", json!({})).is(200);
    let look = || [look_around(&world, &blue, "blue"), look_around(&world, &nobodys, "")].concat();
    let (before, metrics) = (look(), blue.get("/metrics").body);

    let alone = work(&red, "red");
    let import = json!({"binary_path": fixture("sample"), "name": SECRET});
    call(&red, "analyze_binary", import).is(200);
    let rename = json!({"program": "sample", "target": "leaf", "new_name": SECRET});
    call(&red, "rename_function", rename).is(200);
    upload(&red, SECRET, SECRET).is(200);
    let session = Agent::new(&red, Era::Legacy);
    let offered = session.request("tools/list", json!({})).0.to_string();
    assert_has(&offered, "crimson_tool");
    assert_has(&red.get("/metrics").body, r#"tool="reanalyze",verdict="allow",team="red"} 1"#);
    assert_eq!(with_a_jvm(&world), json!(["red"]));

    assert_eq!(blue.get("/metrics").body, metrics);
    assert!(!nobodys.get("/metrics").body.contains("team="));
    for (now, before) in look().iter().zip(&before) {
        assert_eq!(now, before);
        assert!(!now.to_lowercase().contains(SECRET), "{now}");
    }
    let id = session.visitor.header("Mcp-Session-Id");
    let mut borrower = Agent::new(&blue, Era::Legacy);
    borrower.visitor = borrower.visitor.with("Mcp-Session-Id", id);
    assert_eq!([borrower.ping(), session.ping()], [404, 200]);

    // The same files, under the same names, are as new to the server as they were the first time.
    for (now, alone) in work(&blue, "blue").iter().zip(&alone) {
        assert_eq!(now, alone);
    }
    assert_eq!(with_a_jvm(&world), json!(["blue"]));
    // Each has exported `sample` unchanged. Only the first has imported those bytes since.
    let inherits = |team| {
        run(&world, &format!("audit show --json --tool analyze_binary --team {team}"))
            .contains(r#""basis":"source""#)
    };
    assert_eq!(["red", "blue"].map(inherits), [true, false]);
    let script = json!({"program": "sample", "script_name": "Crimson.java"});
    call(&blue, "run_ghidra_script", script).fails(404, "not_found");
    let read = |path: PathBuf| {
        let source = format!(
            "public class Peek extends ghidra.app.script.GhidraScript {{ public void run() throws \
             Exception {{ println(java.nio.file.Files.readString(java.nio.file.Path.of({}))); }} }}",
            json!(path)
        );
        call(&blue, "run_ghidra_script", json!({"program": "sample", "source": source})).body
    };
    if cfg!(target_os = "linux") {
        assert_has(&read(folder(&world, "red").join("samples/kept.bin")), "AccessDenied");
    }
    call(&blue, "delete_program", json!({"program": "sample"})).is(200);
    let kept = call(&red, "list_functions", json!({"program": "sample", "pattern": SECRET}));
    assert_eq!(kept.is(200)["total"], 1);
}
