//! Workers, the database and the store fail, and no job is lost or takes effect twice.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::services::{Minio, Postgres, overview, variant, worker, world_with};
use crate::engine::processes::{await_progress, begin, children, signal};
use crate::support::{World, fixture, stderr, stdout};
use crate::tools::lab::{Server, assert_has, eventually, rows, warning};

fn import(world: &World, name: &str) -> Value {
    variant(&fixture("crackme"), &world.workspace.join(name), name);
    json!({"binary_path": name})
}

fn was_imported_once(server: &Server, name: &str) -> bool {
    rows(&server.program(name).ok("list_history", json!({}))["calls"]).len() == 1
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dead_workers_job_goes_to_another_but_not_for_a_fourth_time() {
    let postgres = Postgres::start();
    let world = world_with(&postgres).env("GHIDRA_GUARD_LEASE_S", "3");
    let server = Server::start(&world);
    let call = begin(&server, "analyze_binary", import(&world, "survivor"));
    await_progress(&server, "none is running");
    let mut doomed = worker(&world);
    doomed.await_saying("begun, try 1", 1);
    doomed.end(Signal::KILL);
    let mut second = worker(&world);
    server.client.response(call).ok();
    assert_has(&second.said(), "begun, try 2");
    assert!(was_imported_once(&server, "survivor"));

    let mut deadly = import(&world, "deadly");
    let call = begin(&server, "analyze_binary", deadly.clone());
    second.await_saying("begun, try 1", 1);
    signal(children(second.id())[0], Signal::KILL);
    second.await_saying("begun, try 2", 2);
    second.end(Signal::KILL);
    let mut third = worker(&world);
    third.await_saying("begun, try 3", 1);
    third.end(Signal::KILL);
    let last = worker(&world);
    server.client.response(call).fails("import_failed").saying("set aside after 3 tries");
    server.fails("analyze_binary", deadly.clone(), "import_failed").saying("Ghidra");
    assert!(!last.said().contains("begun"));
    deadly["force"] = json!(true);
    server.ok("analyze_binary", deadly);
}

/// `FLEET_OUTAGE_S` keeps each of them away for so much longer.
#[test]
#[ignore = "needs PostgreSQL and MinIO"]
fn outages_of_the_database_and_the_store_are_sat_out() {
    let (mut postgres, mut minio) = (Postgres::start(), Minio::start());
    let world = minio.offer_to(world_with(&postgres));
    let longer = Duration::from_secs(env::var("FLEET_OUTAGE_S").map_or(0, |s| s.parse().unwrap()));
    let (server, mut worker) = (Server::start(&world), worker(&world));
    minio.crash();
    let call = begin(&server, "analyze_binary", import(&world, "patient"));
    await_progress(&server, "the object store cannot be reached");
    minio.resume();

    eventually("the worker is at it", || {
        overview(&world)["workers"][0]["progress"]
            .as_str()
            .is_some_and(|it| it.len() > "starting".len())
    });
    minio.crash();
    worker.await_saying("the object store cannot be reached", 1);
    thread::sleep(longer);
    postgres.crash();
    minio.resume();
    worker.await_saying("PostgreSQL cannot be reached", 1);
    await_progress(&server, "PostgreSQL cannot be reached");
    thread::sleep(longer);
    postgres.resume();
    server.client.response(call).ok();
    assert_eq!(worker.said().matches("begun").count(), 1);
    assert!(was_imported_once(&server, "patient"));

    let wrong = postgres.url().replace("made-up", "wrong");
    let refused = world.run(&["status", "--fleet", "--database", &wrong]);
    assert_has(&stderr(&refused), "password authentication failed");
    let unverified = postgres.url().replace("localhost", "127.0.0.1");
    assert_has(
        &stderr(&world.run(&["status", "--fleet", "--database", &unverified])),
        "certificate",
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_object_is_found_by_its_hash_and_made_again() {
    let postgres = Postgres::start();
    let world = world_with(&postgres);
    let object = |json: &str| -> PathBuf {
        let place = postgres.sql(&format!("select key || '/' || ({json}) from analyses"));
        world.root.join("store").join(place)
    };
    let damage = |file: PathBuf| {
        let mut bytes = fs::read(&file).unwrap();
        bytes[100] ^= 1;
        fs::write(file, bytes).unwrap();
    };
    let (server, mut args) = (Server::start(&world), import(&world, "frail"));
    args["wait_s"] = json!(0);
    server.fails("analyze_binary", args.clone(), "busy");
    assert_has(&stdout(&world.run(&["stop", "--queued"])), ": 1");
    eventually("the import has noticed", || server.client.status()["engine"]["jobs"] == json!([]));
    server.fails("analyze_binary", args.clone(), "busy");
    damage(object("job::json #>> '{files,0,1}'"));
    let mut astray = world.command(&["worker", "--store"]);
    let astray = astray.arg(format!("file://{}", world.root.join("other").display())).output();
    assert_has(&stderr(&astray.unwrap()), "no guard has written to this `--store`");

    // As if the guard had another Ghidra.
    postgres.sql("update lanes set ghidra = ghidra || '.1'");
    let mut worker = worker(&world);
    eventually("the worker has looked for work", || overview(&world)["workers"] != json!([]));
    assert_eq!(overview(&world)["teams"][0]["waiting"], 1);
    postgres.sql("update lanes set ghidra = left(ghidra, -2)");
    args["wait_s"] = Value::Null;
    server.ok("analyze_binary", args.clone());
    assert_has(&worker.said(), "does not fit its hash");

    let frail = server.program("frail");
    let is_done = || overview(&world)["teams"][0]["done"] == 1;
    damage(object("outcome::json->>'index'"));
    frail.fails("list_functions", json!({}), "busy").saying("does not fit its hash");
    eventually("it is analysed again", is_done);
    assert_has(&frail.c("main"), "puts");

    postgres.sql("delete from analyses");
    let search =
        || server.ok("search_code_project", json!({"query": "puts"}))["total_matches"].clone();
    assert_ne!(search(), 0);
    let bytes = json!({"address": "main"});
    frail.fails("read_bytes", bytes.clone(), "error").saying("import its file again");
    server.ok("analyze_binary", args);
    eventually("it is analysed again", is_done);
    fs::remove_file(object("outcome::json->>'program'")).unwrap();
    frail.fails("read_bytes", bytes.clone(), "busy").saying("it is missing");
    worker.await_saying("done in", 4);
    eventually("it is analysed again", is_done);
    frail.ok("read_bytes", bytes);
    assert!(was_imported_once(&server, "frail"));

    server.ok("analyze_binary", json!({"binary_path": "frail", "name": "lost"}));
    postgres.sql("delete from analyses");
    assert!(
        warning(&server.program("lost").ok("delete_program", json!({})), "no_snapshot").is_some()
    );
    assert_eq!(server.programs(), json!(["frail"]));
}
