//! Several guards on one project. A stopped JVM stands for a busy one.

mod control;
mod endurance;
mod policies;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::engine::processes::{is_running, jvm, signal};
use crate::guard::assert_ends;
use crate::support::{World, fixture};
use crate::tools::lab::{
    PROJECT, Server, assert_has, at, column, eventually, projects, rows, world_with_project,
};

pub fn status(world: &World) -> Value {
    serde_json::from_slice::<Value>(&world.run(&["status", "--json"]).stdout).unwrap()[0].clone()
}

fn socket(world: &World) -> PathBuf {
    let files =
        world.root.join("state/sockets").read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.into_iter().find(|path| path.extension().unwrap() == "sock").unwrap()
}

#[test]
fn eight_clients_that_start_at_once_share_one_engine_and_lose_no_edit() {
    let world = world_with_project();
    let targets =
        ["leaf", "left", "right", "diamond", "magic", "answer"].map(|name| ("sample", name));
    let targets = [&targets[..], &[("crackme", "main"), ("crackme", "check_password")]].concat();
    let work = |&(program, function): &(&str, &str)| {
        let server = Server::of(world.serve(&["--as", function]));
        let (program, mut name) = (server.program(program), function.to_owned());
        for round in 0..10 {
            let new_name = format!("{function}_{round}");
            program.rename(&name, &new_name);
            assert_has(&program.c(&new_name), &new_name);
            program.ok("list_strings", json!({}));
            name = new_name;
        }
        server
    };
    let mut servers: Vec<_> = thread::scope(|scope| {
        let running: Vec<_> =
            targets.iter().map(|target| scope.spawn(move || work(target))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(rows(&status(&world)["clients"]).len(), 8);
    assert_eq!(
        fs::metadata(socket(&world).parent().unwrap()).unwrap().permissions().mode() & 0o777,
        0o700
    );

    let (last, java) = (servers.pop().unwrap(), jvm(&servers[0]));
    servers[0].client.kill();
    drop(servers);
    assert!(last.program("sample").has_function("leaf_9") && jvm(&last) == java);
    let owner = last.client.owner();
    drop(last);
    eventually("the owner has gone with its JVM", || !is_running(owner) && !is_running(java));

    let server = Server::start(&world);
    assert!(
        targets.iter().all(|(program, function)| server
            .program(program)
            .has_function(&format!("{function}_9")))
    );
    assert_ends(&world.run(&["audit", "verify"]), 0, "ok: ");
}

#[test]
fn the_engine_stays_warm_between_commands_but_frees_the_project() {
    // Too long a path for a socket.
    let world = world_with_project().env("GHIDRA_GUARD_IDLE_S", "120");
    let home = world.root.join("long".repeat(30));
    let world = world.env("GHIDRA_GUARD_HOME", home);
    let read = ["call", "decompile_function", "program=crackme", "function=main"];
    assert_ends(&world.run(&read), 0, "Access granted");
    let first = status(&world);
    assert!(!projects(&world).join(format!("{PROJECT}.lock")).exists());
    assert_ends(&world.run(&read), 0, "Access granted");
    assert_eq!(status(&world)["engine"]["jvm_pid"], first["engine"]["jvm_pid"]);

    // New settings take effect by themselves when nobody is attached.
    let world = world.env("GHIDRA_GUARD_IDLE_S", "0");
    assert_ends(&world.run(&read), 0, "Access granted");
    assert_ne!(status(&world)["pid"], first["pid"]);
    eventually("the idle owner has gone", || status(&world).is_null());
    assert_ends(&world.run(&["stop"]), 0, "no engine is running");
}

#[test]
fn a_client_outlives_its_owner() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").rename("leaf", "twig");
    let (owner, java) = (server.client.owner(), jvm(&server));
    signal(owner, Signal::KILL);
    eventually("the JVM has gone with its owner", || !is_running(java));
    assert!(server.program("sample").has_function("twig"));
    assert_ends(&world.run(&["stop"]), 0, "stopped: 1");
    assert!(server.program("sample").has_function("twig"));
}

#[test]
fn one_clients_calls_take_effect_in_the_order_sent() {
    let world = world_with_project();
    let server = Server::start(&world);
    let send = |tool: &str, args: Value| {
        server.client.send("tools/call", json!({"name": tool, "arguments": args}))
    };
    let name = |round: usize| if round == 0 { "leaf".to_owned() } else { format!("leaf_{round}") };
    let round = |round: usize| {
        let rename =
            json!({"program": "sample", "target": name(round), "new_name": name(round + 1)});
        [
            send("rename_function", rename),
            send("get_function_at", json!({"program": "sample", "address": at("leaf", 0)})),
        ]
    };
    for (round, [rename, read]) in Vec::from_iter((0..20).map(round)).into_iter().enumerate() {
        server.client.response(rename).ok();
        assert_eq!(server.client.response(read).ok()["name"], name(round + 1));
    }
    send("delete_program", json!({"program": "crackme"}));
    let import = send("analyze_binary", json!({"binary_path": fixture("crackme")}));
    assert_eq!(server.client.response(import).ok()["already_analyzed"], false);
}

#[test]
fn a_file_that_the_jvm_died_under_is_next_imported_in_one_of_its_own() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").c("leaf");
    let args = json!({"binary_path": fixture("impl.dll")});
    let first = jvm(&server);
    signal(first, Signal::STOP);
    let import =
        server.client.send("tools/call", json!({"name": "analyze_binary", "arguments": args}));
    let home = crate::engine::processes::home_of(first);
    eventually("the file is handed to Ghidra", || {
        home.read_dir().unwrap().flatten().any(|folder| folder.path().join("impl.dll").exists())
    });
    signal(first, Signal::KILL);
    server.client.response(import).fails("ghidra_error");

    server.program("sample").c("leaf");
    let (resident, owner) = (jvm(&server), server.client.owner());
    let import =
        server.client.send("tools/call", json!({"name": "analyze_binary", "arguments": args}));
    eventually("a second JVM has died in its turn", || {
        let apart = crate::engine::processes::children(owner)
            .into_iter()
            .filter(|child| *child != resident);
        apart.map(|child| signal(child, Signal::KILL)).count() > 0
    });
    server.client.response(import).fails("ghidra_error");
    assert!(server.import(&fixture("impl.dll")).has_function("vault_open"));
    assert_eq!(jvm(&server), resident);
}

#[test]
fn another_release_is_told_what_to_restart() {
    let world = world_with_project();
    let server = Server::start(&world);
    server.program("sample").c("leaf");
    let (path, other) = (socket(&world), json!({"protocol": 99, "release": "9.0.0"}));
    let mut newer = UnixStream::connect(&path).unwrap();
    writeln!(newer, "{}", json!({"version": other, "client": {"unheard_of": 1}})).unwrap();
    let greeting: Value =
        serde_json::from_str(&BufReader::new(newer).lines().next().unwrap().unwrap()).unwrap();
    assert_eq!(
        [&greeting["version"]["protocol"], &greeting["is_leaving"]],
        [&json!(4), &json!(false)]
    );
    assert_eq!(column(&status(&world)["clients"], "harness"), json!(["suite 1"]));

    drop(server);
    eventually("the owner has gone", || !path.exists());
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().next();
            writeln!(stream, "{}", json!({"version": other, "pid": 7})).unwrap();
        }
    });
    let refused = world.run(&["call", "list_programs"]);
    assert_ends(&refused, 1, "process 7, which is ghidra-guard `9.0.0` (protocol 99)");
    assert_ends(&refused, 1, "run `ghidra-guard stop`");
}
