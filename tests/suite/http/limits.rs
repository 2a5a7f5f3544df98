//! The bounds on bodies, connections and slow peers.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::agent::speaking_mcp;
use super::*;

#[test]
fn json_has_up_to_sixteen_mebibytes() {
    let world = world_with("").capped();
    let daemon = world.listen(&[]);
    let visitor = speaking_mcp(&daemon.visitor(KEY));
    for path in [LIST, "/list_uploads", "/mcp"] {
        let mut connection = visitor.connect();
        connection.send(visitor.head("POST", path, &format!("Content-Length: {}", (16 << 20) + 1)));
        assert_has(&connection.answer().is(413).to_string(), "16777216");
    }
    visitor.post(LIST, "{}".to_owned() + &" ".repeat((16 << 20) - 2)).is(200);
}

#[test]
fn a_connection_over_the_limit_is_told_to_come_back() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: current.max(Some(4096)), maximum }).unwrap();
    let patient = || world_with("").capped().env("GHIDRA_GUARD_STALL_S", "600");
    holds_connections(&patient(), 1024);
    holds_connections(&patient().env("GHIDRA_GUARD_MAX_CONNECTIONS", "2"), 2);
}

fn holds_connections(world: &World, most: usize) {
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    let mut held = Vec::from_iter((0..most).map(|_| {
        let mut connection = visitor.begin("POST", LIST, "");
        connection.answer().is(200);
        connection
    }));
    let turned_away = visitor.post(LIST, "");
    turned_away.fails(503, "busy");
    assert_eq!(turned_away.header("retry-after"), Some("1"));

    held[0].send(visitor.request("POST", LIST, ""));
    held[0].answer().is(200);
    drop(held);
    eventually("there is room", || visitor.post(LIST, "").status == 200);
}

#[test]
fn json_has_room_for_twice_an_upload() {
    let world = world_with("").capped().env("MAX_UPLOAD_BYTES", (9 << 20).to_string());
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    visitor.post(LIST, "{}".to_owned() + &" ".repeat((18 << 20) - 2)).is(200);
    let mut connection = visitor.connect();
    connection.send(visitor.head("POST", LIST, &format!("Content-Length: {}", (18 << 20) + 1)));
    connection.answer().fails(413, "too_large");
}

#[test]
fn a_head_has_up_to_64_kibibytes_and_100_headers() {
    let world = world_with("").capped();
    let daemon = world.listen(&[]);
    let head = |headers: &str| daemon.stranger().head("GET", "/healthz", headers);
    let status = |head: String| {
        let mut connection = daemon.stranger().connect();
        connection.send(head);
        connection.answer().status
    };
    let of_size = |bytes: usize| head(&format!("X: {}", "a".repeat(bytes - head("X: ").len())));
    assert_eq!([64 << 10, (64 << 10) + 1].map(of_size).map(status), [200, 431]);
    // `Host` is one of them.
    let with = |headers: usize| head(&vec!["X: a"; headers - 1].join("\r\n"));
    assert_eq!([100, 101].map(with).map(status), [200, 431]);
}

#[test]
fn the_seventeenth_upload_waits_for_one_of_sixteen() {
    let world = world_with("").capped();
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    let mut reading = Vec::from_iter((0..16).map(|n| {
        let (mut connection, path) = (visitor.connect(), format!("/api/upload?filename={n}"));
        connection.send(visitor.head("POST", &path, "Content-Length: 1\r\nExpect: 100-continue"));
        connection.answer().is(100);
        connection
    }));
    let mut waiting = visitor.begin("POST", "/api/upload?filename=last", "a");
    // An upload that did not wait would be judged before these are.
    (0..5).for_each(|_| _ = visitor.post(LIST, "").is(200));
    reading[0].send("a");
    reading[0].answer().is(200);
    waiting.answer().is(200);
    let names = column(&column(&events(&world, "decision"), "args"), "filename");
    assert_eq!(names.as_array().unwrap()[5..], ["0", "last"]);
}

#[test]
fn a_tokens_name_has_up_to_64_characters() {
    let world = World::without_ghidra().capped();
    world.token(&[&"a".repeat(64)]);
    assert_ends(&world.run(&["token", "add", &"a".repeat(65)]), 2, "up to 64");
}

#[test]
fn a_token_has_up_to_256_sessions() {
    let world = world_with("").capped();
    let daemon = world.listen(&[]);
    let open = |_| Agent::new(&daemon.visitor(KEY), Era::Legacy);
    let agents = Vec::from_iter((0..256).map(open));
    assert_eq!(agents[0].ping(), 200);
    open(256);
    assert_eq!([0, 1, 2].map(|nth| agents[nth].ping()), [200, 404, 200]);
}
