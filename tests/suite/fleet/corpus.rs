//! From a folder, through a worker, to answers.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::services::{Minio, PASSWORD, Postgres, SECRET_KEY, overview, worker, world_with};
use crate::engine::processes::{children, is_running, signal};
use crate::support::web::Visitor;
use crate::support::{World, fixture, stderr, stdout};
use crate::tools::lab::{Server, assert_has, at, column, eventually, fields, lab, rows, text};

const FILES: [&str; 4] = ["sample", "crackme", "app.exe", "impl.dll"];

fn has_jvm(server: &Server) -> bool {
    !server.client.status()["engine"]["jvm_pid"].is_null()
}

fn reads(server: &Server) -> Vec<Value> {
    let sample = server.program("sample");
    let mut info = sample.ok("get_program_info", json!({}));
    assert!(text(&info["executable_path"].take()).ends_with("/sample"));
    let both = json!(["app.exe", "impl.dll"]);
    let imported = server.program("app.exe").ok("list_symbols", json!({}));
    let names = [&column(&imported["symbols"], "name")[0], &json!("::entry"), &json!("nothing")];
    vec![
        info,
        server.ok("resolve_symbol", json!({"name": names, "programs": both})),
        imported.clone(),
        sample.ok("list_functions", json!({})),
        sample.ok("list_strings", json!({})),
        sample.ok("decompile_function", json!({"function": "left"})),
        sample.ok("list_xrefs_to", json!({"target": "leaf"})),
    ]
}

fn having(server: &Server, tool: &str, args: Value) -> (Value, Value) {
    let found = server.ok(tool, args);
    assert_eq!(found["failures"], json!([]));
    (column(&found["results"], "program"), found["programs_searched"].clone())
}

#[test]
#[ignore = "needs PostgreSQL and MinIO"]
fn a_folder_outlives_its_guard_and_is_then_read_and_searched_without_a_jvm() {
    let (postgres, minio) = (Postgres::start(), Minio::start());
    let world = minio.offer_to(world_with(&postgres));
    for (name, original) in FILES.into_iter().zip(FILES).chain([("private/twin", "sample")]) {
        world.write(&format!("ws/tree/{name}"), fs::read(fixture(original)).unwrap());
    }
    world.write("ws/tree/cut", &fs::read(fixture("sample")).unwrap()[..3]);
    let folder = |wait_s: Value| json!({"paths": "tree", "recursive": true, "wait_s": wait_s});
    let first = Server::start(&world);
    first.fails("analyze_binaries", folder(json!(0)), "busy");
    assert_eq!(overview(&world)["teams"][0]["waiting"], 5);
    let owner = first.client.owner();
    signal(owner, Signal::KILL);
    eventually("the owner has ended", || !is_running(owner));
    drop(first);

    let mut worker = worker(&world);
    worker.await_saying("begun", 5);
    let exposed = |process: u32| {
        ["environ", "cmdline"].map(|it| fs::read(format!("/proc/{process}/{it}")).unwrap())
    };
    let mut public =
        vec![String::from_utf8_lossy(&exposed(children(worker.id())[0]).concat()).into_owned()];
    let server = Server::start(&world);
    let batch = server.ok("analyze_binaries", folder(Value::Null));
    assert_eq!(batch["imported"], 5, "{batch:#}");
    assert_has(text(&batch["failures"][0]["program"]), "cut");
    assert_eq!(fields(&overview(&world)["teams"][0], ["done", "failed"]), json!([4, 1]));
    assert_eq!(server.ok("analyze_binaries", folder(Value::Null))["skipped"], 5);
    assert_eq!(worker.said().matches("begun").count(), 5);
    drop(server);

    let server = Server::start(&world);
    FILES.iter().for_each(|name| drop(lab().shared(name)));
    let from_the_index = reads(&server);
    assert_eq!(from_the_index, reads(lab()));
    corpus_questions(&world, &server);
    assert!(!has_jvm(&server));

    let sample = server.program("sample");
    sample.rename("leaf", "uncommon");
    let renamed = json!({"query": "uncommon"});
    assert_eq!(having(&server, "search_code_project", renamed), (json!(["sample"]), json!(5)));
    assert_eq!(sample.ok("undo", json!({}))["conflicts"], json!([]));
    assert_eq!(reads(&server), from_the_index);
    sample.ok("clear_code_cache", json!({}));
    assert_eq!(reads(&server), from_the_index);

    let twin = server.program("twin");
    assert_eq!(twin.ok("get_program_info", json!({}))["name"], "twin");
    twin.ok("delete_program", json!({}));
    twin.ok("undo", json!({}));
    assert!(twin.has_function("leaf"));
    twin.ok("delete_program", json!({}));
    server.ok(
        "analyze_binary",
        json!({"binary_path": "tree/impl.dll", "name": "app.exe", "force": true}),
    );
    let hash = |name| server.program(name).ok("get_program_info", json!({}))["sha256"].take();
    assert_eq!(hash("app.exe"), hash("impl.dll"));
    sample.rename("leaf", "lost");
    server.ok("analyze_binary", json!({"binary_path": "tree/sample", "force": true}));
    assert!(sample.has_function("leaf"));
    drop(server);
    assert_eq!(
        Server::start(&world).programs(),
        json!(["app.exe", "crackme", "impl.dll", "sample"])
    );

    let stored = || fs::read_dir(minio.bucket().join("guard")).unwrap().count();
    let before = stored();
    let purged = world.run(&["purge", "crackme"]);
    assert!(purged.status.success(), "{}", stderr(&purged));
    assert_eq!((stored(), &overview(&world)["teams"][0]["done"]), (before - 1, &json!(3)));

    public.extend([worker.said(), json!(world.log()).to_string(), stdout(&world.run(&["status"]))]);
    assert_has(public.last().unwrap(), "idle");
    assert!(!public.iter().any(|it| it.contains(PASSWORD) || it.contains(SECRET_KEY)));
    assert!(worker.end(Signal::TERM));
    assert_eq!(overview(&world)["workers"], json!([]));
}

fn corpus_questions(world: &World, server: &Server) {
    let questions = [
        ("search_code_project", json!({"query": r"Count_Digits\("})),
        ("search_code_project", json!({"query": "factorial", "mode": "semantic"})),
        ("list_symbols_project", json!({"kind": "function", "pattern": "^chain_[ab]$"})),
    ];
    let rules = "version = 1\ndefault = 'allow'\n[[deny]]\nname = 'no'\norigin = './tree/private'";
    let policy = world.write("private.toml", rules);
    let stranger = Server::of(world.serve(&["--policy", policy.to_str().unwrap()]));
    for (tool, args) in questions {
        assert_eq!(having(server, tool, args.clone()), (json!(["sample", "twin"]), json!(5)));
        assert_eq!(having(&stranger, tool, args), (json!(["sample"]), json!(4)));
    }
    let resolved = stranger.ok("resolve_symbol", json!({"name": "leaf"}));
    assert_eq!(resolved["results"][0]["absent_from"], json!(["app.exe", "crackme", "impl.dll"]));
    let sought = json!({"program": "sample", "function": at("three_locals", 0)});
    let likest = &server.ok("find_similar_functions", sought.clone())["matches"][0];
    assert_eq!(fields(likest, ["program", "similarity"]), json!(["twin", 1.0]));
    let found = stranger.ok("find_similar_functions", sought);
    assert!(rows(&found["matches"]).iter().all(|it| it["program"] != "twin"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn teams_share_workers_but_no_analysis_jvm_or_count() {
    let postgres = Postgres::start();
    let (world, names) = (world_with(&postgres), ["red", "blue"]);
    let (file, mut worker) = (world.add_fixture("crackme"), worker(&world));
    let tokens = names.map(|team| world.token(&[team, "--team", team]));
    let daemon = world.listen(&[]);
    let [red, blue] = tokens.map(|token| daemon.visitor(&token));
    let import = json!({"binary_path": file}).to_string();
    red.post("/api/analyze_binary", &import).is(200);
    let reds_jvm = children(worker.id());
    blue.post("/api/list_programs", "{}").is(200);
    let metrics = |visitor: &Visitor| visitor.get("/metrics").body;
    assert_has(&metrics(&red), r#"ghidra_guard_fleet_jobs_done{team="red"} 1"#);
    assert_has(&metrics(&blue), r#"ghidra_guard_fleet_jobs_done{team="blue"} 0"#);
    assert_has(&metrics(&blue), r#"ghidra_guard_fleet_workers{team="blue"} 1"#);
    assert!(!metrics(&blue).contains(r#""red""#));

    blue.post("/api/analyze_binary", &import).is(200);
    worker.await_saying("done in", 2);
    assert_ne!(children(worker.id()), reds_jvm);
    let found = blue.post("/api/search_code_project", r#"{"query": "puts"}"#).is(200);
    assert_has(&found.to_string(), r#""programs_searched":1"#);
}
