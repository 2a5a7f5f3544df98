//! `audit trace`.

use super::*;
use crate::tools::lab::{Server, rows, text};
use crate::tools::scripts::script;

/// Each step as `who action from > to`, with its count and its result if those are not the usual.
#[track_caller]
pub fn traced(world: &World, subject: &[&str]) -> Vec<String> {
    let trace = output(world, &[&["audit", "trace", "--json"], subject].concat());
    let names = |things: &Value| {
        let name = |thing: &Value| match thing.get("path") {
            Some(path) => format!(" ./{}", text(path).rsplit('/').next().unwrap()),
            None => format!(" {}", text(&thing["program"])),
        };
        String::from_iter(rows(things).iter().map(name))
    };
    let step = |step: &Value| {
        let [who, action, result] = ["who", "action", "result"].map(|field| text(&step[field]));
        let (from, to, calls) = (names(&step["from"]), names(&step["to"]), &step["calls"]);
        let to = if to.is_empty() { to } else { format!(" >{to}") };
        let calls = if calls == 1 { String::new() } else { format!(" x{calls}") };
        let result = if result == "ok" { "" } else { result };
        format!("{who} {action}{from}{to}{calls} {result}").trim_end().to_owned()
    };
    rows(&serde_json::from_str::<Value>(&trace).unwrap()["steps"]).iter().map(step).collect()
}

#[test]
fn bytes_are_followed_through_ghidra_in_both_directions() {
    let world = World::new().capped_with_ghidra();
    let rules = "version = 1\ndefault = 'allow'\n[[deny]]\nwho = 'mallory'\norigin = './fw'";
    world.write("ws/rules.toml", rules);
    let [alice, bob, mallory] = ["alice", "bob", "mallory"]
        .map(|who| Server::of(world.serve(&["--as", who, "--policy", "rules.toml"])));
    let import = |file: &str, name: &str| json!({"binary_path": file, "name": name, "processor": "DATA:LE:64:default", "force": true});
    let read = json!({"address": "0", "size": 2});
    world.write("ws/fw", "SECRET");
    world.write("ws/public", "PUBLIC");

    alice.ok("analyze_binary", import("fw", "fw"));
    alice.ok("analyze_binary", import("public", "public"));
    for program in ["fw", "fw", "public"] {
        bob.program(program).ok("read_bytes", read.clone());
    }
    bob.programs();
    mallory.program("fw").fails("read_bytes", read.clone(), "denied");
    bob.program("fw").ok("export_program", json!({"path": "out.gzf"}));
    fs::rename(world.workspace.join("out.gzf"), world.workspace.join("moved.gzf")).unwrap();
    bob.ok("analyze_binary", json!({"binary_path": "moved.gzf", "name": "second"}));
    let dump =
        script(&world, "Dump", r#"Files.write(Path.of("dump.bin"), getBytes(toAddr(0), 4));"#);
    bob.program("second").ok("run_ghidra_script", dump);
    // Another build takes the name and the path, until that is undone.
    world.write("ws/fw", "LATER");
    alice.ok("analyze_binary", import("fw", "fw"));
    alice.program("fw").ok("read_bytes", read.clone());
    alice.program("fw").ok("undo", json!({}));
    bob.program("fw").ok("read_bytes", read);

    let exported = fs::read(world.workspace.join("moved.gzf")).unwrap();
    let outcome = world.log().into_iter().find(|record| record.get("written").is_some()).unwrap();
    let (path, hash) = (world.workspace.join("out.gzf"), hex::encode(Sha256::digest(&exported)));
    assert_eq!(outcome["written"], json!([{"path": path, "size": exported.len(), "sha256": hash}]));
    let ecs =
        json_lines(&world, &["audit", "export", "--format", "ecs", "--tool", "export_program"]);
    assert_eq!(ecs[1]["related"]["hash"], json!([hash]));

    let way_out = [
        "alice import ./fw > fw",
        "bob read fw x2",
        "mallory read fw refused",
        "bob export fw > ./out.gzf",
        "bob import ./moved.gzf > second",
        "bob script second > ./dump.bin",
    ];
    world.write("home/found-outside", "SECR");
    for subject in
        ["../home/found-outside", &hash[..12], &format!("sha256:{hash}"), "out.gzf", "second"]
    {
        assert_eq!(traced(&world, &[subject]), way_out, "{subject}");
    }
    let of_the_first = traced(&world, &[&sha256("SECRET")]);
    assert_eq!(
        of_the_first,
        [&way_out[..], &["alice delete fw", "alice edit fw", "bob read fw"]].concat()
    );
    let of_the_later = traced(&world, &[&sha256("LATER")]);
    assert_eq!(of_the_later[..2], ["alice import ./fw > fw", "alice read fw"]);
    output(&world, &["purge", "public"]);
    let of_public = ["alice import ./public > public", "bob read public", "local purge public"];
    assert_eq!(traced(&world, &["public"]), of_public);
    assert_ends(&world.run(&["audit", "trace", "nothing"]), 1, "no file, hash or program");
}

/// Calls of `alice` that succeeded, each with its team, its tool and its acts.
fn records_of(calls: &[(&str, &str, Value)]) -> Vec<Value> {
    let of_kind = |event| a_days_work().iter().find(|record| record["event"] == event).unwrap();
    let mut records = Vec::new();
    for (number, (team, tool, acts)) in calls.iter().enumerate() {
        let (mut decision, mut outcome) = (of_kind("decision").clone(), of_kind("outcome").clone());
        decision["acts"] = acts.clone();
        for act in decision["acts"].as_array_mut().unwrap() {
            (act["verdict"], act["rules"]) = (json!("allow"), json!([]));
            if let Some(path) = act.get_mut("path") {
                *path = json!({"given": path, "resolved": path, "spellings": []});
            }
        }
        (decision["team"], decision["tool"]) = (json!(team), json!(tool));
        (decision["call"], outcome["call"]) =
            (json!(number.to_string()), json!(number.to_string()));
        records.extend([decision, outcome]);
    }
    records
}

fn world_of(calls: &[(&str, &str, Value)]) -> World {
    world_with_lines(&chained(&records_of(calls)))
}

fn import(path: &str, content: &str, program: &str) -> Value {
    json!([{"effect": "import", "path": path, "sha256": sha256(content), "program": program}])
}

/// As a release wrote it that logged no hash for it.
fn export(program: &str, path: &str) -> Value {
    json!([{"effect": "export", "program": program}, {"effect": "export", "program": program, "path": path}])
}

#[test]
fn a_transfer_and_a_path_carry_bytes_only_from_then_on_and_until_replaced() {
    let transfer = json!([{"effect": "read", "program": "a"}, {"effect": "edit", "program": "b"}]);
    let world = world_of(&[
        ("red", "analyze_binary", import("/a.bin", "a", "a")),
        ("red", "analyze_binary", import("/b.bin", "b", "b")),
        ("red", "export_program", export("b", "/early")),
        ("red", "transfer_annotations", transfer),
        ("red", "export_program", export("b", "/late")),
        ("red", "Edit", json!([{"effect": "export", "path": "/late"}])),
        ("red", "analyze_binary", import("/late", "edited", "c")),
        ("red", "export_program", export("other", "/late")),
        ("red", "analyze_binary", import("/late", "other", "d")),
    ]);
    let of_a = [
        "alice import ./a.bin > a",
        "alice transfer a > b",
        "alice export b > ./late",
        "alice import ./late > c",
    ];
    assert_eq!(traced(&world, &["/a.bin"]), of_a);
    assert_eq!(traced(&world, &["d"]), ["alice export other > ./late", "alice import ./late > d"]);
    assert!(traced(&world, &["c"]).contains(&of_a[0].to_owned()));
    assert_eq!(
        traced(&world, &["/early"]),
        ["alice import ./b.bin > b", "alice export b > ./early"]
    );
}

#[test]
fn programs_of_one_name_are_told_apart_by_team_and_origin() {
    let read = |origin| {
        let read = json!({"effect": "read", "program": "app"});
        json!([read, {"effect": "read", "program": "app", "basis": "origin", "path": origin}])
    };
    let world = world_of(&[
        ("red", "analyze_binary", import("/one", "one", "app")),
        ("red", "analyze_binary", import("/two", "two", "app")),
        ("red", "read_bytes", read("/one")),
        ("blue", "read_bytes", read("/from-before-the-log")),
    ]);
    assert_eq!(traced(&world, &["/one"]), ["alice import ./one > app", "alice read app"]);
    assert_eq!(traced(&world, &["/two"]), ["alice import ./two > app"]);
    assert_eq!(traced(&world, &["/from-before-the-log"]), ["alice read app"]);
    assert_eq!(traced(&world, &["app", "--team", "blue"]), ["alice read app"]);
}

#[test]
fn the_text_names_approvers_and_addresses_stays_inert_and_owns_up_to_a_broken_log() {
    let mut records = a_days_work().to_vec();
    records
        .iter_mut()
        .filter(|it| it["event"] == "decision")
        .for_each(|it| it["peer"] = json!("192.0.2.7"));
    let world = world_with_lines(&chained(&records));
    let program_of = |who: &str| {
        let is_comment = |it: &&Value| it["who"] == who && it["tool"] == "set-comment";
        text(&records.iter().find(is_comment).unwrap()["acts"][0]["program"])
    };
    let said = output(&world, &["audit", "trace", program_of("alice")]);
    assert_has(&said, &["read     alice (192.0.2.7): program `", "[run-script; approved by bob]"]);
    assert_inert(&output(&world, &["audit", "trace", program_of("mallory")]));

    world.write(LOG_FILE, chained(&records).concat().replacen("192.0.2.7", "192.0.2.8", 1));
    let broken = world.run(&["audit", "trace", program_of("alice")]);
    assert_ends(&broken, 1, "the log is not sound");
    assert_has(&stdout(&broken), &["alice"]);
}

#[test]
fn what_a_hook_asked_about_is_followed_and_replaces_nothing() {
    let asked_over = |transport: &str| {
        let mut records = records_of(&[
            ("red", "export_program", export("a", "/out")),
            ("red", "export_program", export("other", "/out")),
            ("red", "analyze_binary", import("/out", "out", "b")),
        ]);
        for at in [0, 2] {
            records[at]["transport"] = json!(transport);
            records[at]["verdict"] = json!("ask");
            records[at + 1]["ok"] = json!(false);
            records[at + 1]["kind"] = json!("approval_required");
        }
        traced(&world_with_lines(&chained(&records)), &["a"])
    };
    assert_eq!(asked_over("hook"), ["alice export a > ./out asked", "alice import ./out > b"]);
    assert_eq!(asked_over("stdio"), ["alice export a > ./out refused"]);
}

#[test]
fn a_hash_is_followed_by_its_path_until_other_bytes_are_there() {
    let on = |effect: &str, path: &str| json!([{"effect": effect, "path": path}]);
    let mut records = records_of(&[
        ("red", "Read", on("read", "/out")),
        ("red", "export_program", export("a", "/out")),
        ("red", "Read", on("read", "/out")),
        ("red", "export_program", export("other", "/out")),
        ("red", "Read", on("read", "/out")),
        ("red", "upload_binary", import("/up", "first", "b")),
        ("red", "delete_upload", on("delete", "/up")),
        ("red", "upload_binary", import("/up", "second", "c")),
        ("red", "delete_upload", on("delete", "/up")),
    ]);
    records[3]["written"] = json!([{"path": "/out", "size": 3, "sha256": sha256("out")}]);
    let world = world_with_lines(&chained(&records));
    assert_eq!(traced(&world, &[&sha256("out")]), ["alice export a > ./out", "alice read ./out"]);
    assert_eq!(traced(&world, &[&sha256("first")]), ["alice import ./up > b", "alice delete ./up"]);
}

#[test]
fn a_trace_that_may_miss_steps_says_so() {
    let mut records = records_of(&[
        ("red", "export_program", export("a", "/one")),
        ("red", "export_program", export("a", "/two")),
    ]);
    let warnings = |records: &[Value]| {
        stderr(&world_with_lines(&chained(records)).run(&["audit", "trace", "a"]))
    };
    assert_eq!(warnings(&records), "");
    records[1]["more_written"] = json!(5);
    records[2]["acts"] = json!(7);
    assert_has(&warnings(&records), &["record 2 lists only some", "record 3 cannot be read"]);
}
