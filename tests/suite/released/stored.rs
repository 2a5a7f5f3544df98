//! The files that a release wrote or read, opened by the built command.

use super::compare::assert_keeps;
use super::*;
use crate::audit::tracing::traced;
use crate::guard::{assert_ends, events};
use crate::support::fixture;
use crate::tools::lab::projects;

fn with_project(release: &Release, world: World) -> World {
    archive::unpack(&release.written("project.zip"), &projects(&world));
    release.give(world)
}

pub fn histories(world: &World) -> Value {
    let history = |program| {
        let printed = output(world, &["history", program, "--json"]);
        (program, serde_json::from_str::<Value>(&printed).unwrap())
    };
    ["crackme", "impl.dll"].map(history).into_iter().collect()
}

#[test]
fn the_programs_and_their_histories_are_listed() {
    for release in Release::all() {
        let world = with_project(&release, World::new().capped_with_ghidra());
        assert_eq!(Server::start(&world).programs(), json!(["crackme"]));
        let (then, now) = (release.json("history.json"), histories(&world));
        assert_keeps(&then, &now);
        for program in ["crackme", "impl.dll"] {
            assert_eq!(
                column(&now[program]["calls"], "call"),
                column(&then[program]["calls"], "call")
            );
        }
    }
}

#[test]
fn the_project_has_its_edits_and_a_type_and_a_delete_are_taken_back() {
    for release in Release::all() {
        let world = with_project(&release, World::new().capped_with_ghidra());
        let server = Server::of(serve_with_own_tool(&world));
        let crackme = server.program("crackme");
        let assert_edited = || {
            let c = crackme.c("verify");
            assert_has(&c, "Compares with the scrambled text.");
            assert_has(&c, "attempt");
            assert!(crackme.has_function("main") && !crackme.has_function("undone"));
        };
        let lacks_type = || crackme.ok("get_type", json!({"name": "packet"}))["failed"] == 1;
        assert_edited();
        assert!(!lacks_type());

        let restore = |program: &str, kind: &str| {
            let history = release.json("history.json");
            let mut calls = rows(&history[program]["calls"]).iter();
            let call = text(&calls.find(|call| call["steps"][0]["kind"] == kind).unwrap()["call"]);
            let done = allowing_all(&world, &["restore", program, "--call", call]).output();
            assert_ends(&done.unwrap(), 0, "");
        };
        restore("crackme", "define_type");
        assert!(lacks_type());
        assert_edited();
        restore("impl.dll", "delete");
        assert!(server.program("impl.dll").has_function("before_the_delete"));

        world.write("ws/note", "made up");
        let args = json!({"target": "verify", "note": "note", "copy_to": "copy", "count": 99});
        let result = crackme.ok("describe_place", args);
        assert_eq!(result["said"], "verify short [a] 10 0.5 false");
        assert_eq!(fs::read_to_string(world.workspace.join("copy")).unwrap(), "made up");
    }
}

/// The log as each of its readers gives it.
pub fn readings(world: &World) -> Value {
    let report = output(world, &["audit", "report", "--json"]);
    let csv = output(world, &["audit", "export", "--format", "csv"]);
    let mut csv = csv::Reader::from_reader(csv.as_bytes());
    let header = csv.headers().unwrap().clone();
    let named = |row: csv::StringRecord| {
        Value::from_iter(header.iter().zip(&row).filter(|(_, cell)| !cell.is_empty()))
    };
    json!({
        "head": output(world, &["audit", "head"]).trim(),
        "report": serde_json::from_str::<Value>(&report).unwrap(),
        "csv": Value::from_iter(csv.records().map(|row| named(row.unwrap()))),
    })
}

#[test]
fn the_log_reads_the_same_and_its_chain_goes_on() {
    for release in Release::all() {
        let (world, then) = (release.world(), release.json("log.json"));
        assert_keeps(&then, &readings(&world));
        let verify = || world.run(&["audit", "verify", "--head", text(&then["head"])]);
        assert_ends(&verify(), 0, "ok: ");

        let before = world.log();
        output(&world, &["call", "list_uploads", "--as", "later"]);
        assert_ends(&verify(), 0, "ok: ");
        assert_eq!(world.log()[..before.len()], before);
        assert_eq!(events(&world, "decision").last().unwrap()["who"], "later");
    }
}

#[test]
fn the_log_is_signed_and_traced() {
    for release in Release::all() {
        let world = release.world();
        output(&world, &["audit", "checkpoint"]);
        let key = output(&world, &["audit", "key"]);
        assert_ends(&world.run(&["audit", "verify", "--key", &key]), 0, "not yet signed: 0");
        let steps = traced(&world, &[fixture("crackme").to_str().unwrap()]);
        assert_eq!(steps[0], "local import ./crackme > crackme");
        assert!(steps.iter().any(|step| step.starts_with("local edit crackme")), "{steps:#?}");
        assert!(steps.iter().all(|step| !step.contains("impl.dll")), "{steps:#?}");
    }
}

#[test]
fn tokens_log_in_with_their_roles_and_a_revoked_one_does_not() {
    for release in Release::all() {
        let (world, tokens) = (release.world(), release.json("made-up-tokens.json"));
        let daemon = world.listen(&[]);
        let statuses = |name: &str| {
            let visitor = daemon.visitor(text(&tokens[name]));
            [
                visitor.post("/api/list_uploads", "").status,
                visitor.get("/console/api/questions").status,
            ]
        };
        assert_eq!(
            ["laptop", "reviewer", "gone"].map(statuses),
            [[200, 403], [403, 200], [401, 401]]
        );
        assert_eq!(events(&world, "decision").last().unwrap()["who"], "laptop");
    }
}

#[test]
fn a_pin_holds_and_a_changed_tool_is_withheld() {
    for release in Release::all() {
        let [run, mut look] = pinned_tools();
        look["description"] = json!("Does something else.");
        let server = Scripted::offering(release.world(), &[run, look]);
        let client = Client::start(proxy_command(&server, &[]), Era::Legacy, None);
        client.call("run", json!({})).ok();
        client.call("look", json!({})).fails("denied").saying("pins accept");
        assert_eq!(
            column(&client.tools().into(), "name"),
            json!(["run", "run_code", "describe_tools"])
        );
        assert_eq!(server.calls(), ["run"]);
    }
}

#[test]
fn an_approval_passes_its_call_once() {
    for release in Release::all() {
        let world = release.world();
        let [file] = &files_in(&world.root.join("state/approvals"))[..] else { panic!("not one") };
        let mut grant = read_json(file);
        // A grant lasts minutes, and its policy's hash covers the home folder and the workspace.
        assert_ends(&asked_call(&world, "intern-other"), 1, "approval_required");
        grant["scope"]["policy"] = events(&world, "decision").pop().unwrap()["policy"].take();
        grant["expires"] = json!("2999-01-01T00:00:00Z");
        fs::write(file, grant.to_string()).unwrap();

        assert_ends(&asked_call(&world, "intern"), 0, "uploads");
        assert_eq!(events(&world, "decision").last().unwrap()["grant"], grant["id"]);
        assert_ends(&asked_call(&world, "intern"), 1, "approval_required");
    }
}

#[test]
fn a_policy_with_every_key_loads_and_gives_the_same_verdicts() {
    for release in Release::all() {
        let world = release.give(World::without_ghidra());
        let test = |layers: &[&str]| {
            world.run(&[&["policy", "test", "../given/cases.toml"], layers].concat())
        };
        assert_ends(&test(&LAYERS), 0, " passed, 0 failed");
        // The cases do run, and do depend on the layers.
        assert_ends(&test(&LAYERS[..2]), 1, "`export_program` expects `deny`");
    }
}
