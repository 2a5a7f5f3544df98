//! The sessions of MCP before 2026-07-28.

use super::agent::{message, speaking_mcp};
use super::*;

#[test]
fn a_session_belongs_to_its_token() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let owner = Agent::new(&daemon.visitor(&world.token(&["owner"])), Era::Legacy);
    let other = owner.visitor.with("Authorization", &format!("Bearer {KEY}"));
    let call = message("tools/call", json!({"name": "list_uploads"}));
    other.post("/mcp", &call).is(404);
    other.get("/mcp").is(404);
    other.begin("DELETE", "/mcp", "").answer();
    speaking_mcp(&daemon.visitor(KEY)).post("/mcp", &call).is(400);
    assert_eq!(events(&world, "decision"), json!([]));

    assert_eq!(owner.ping(), 200);
    owner.visitor.begin("DELETE", "/mcp", "").answer();
    assert_eq!(owner.ping(), 404);
    let changes = || column(&events(&world, "connection"), "change");
    eventually("the end is logged", || changes() == json!(["opened", "closed"]));
}

#[test]
fn revoking_a_token_ends_its_streams_and_its_name_inherits_nothing() {
    let world = world_with(ASK_UPLOADS);
    let daemon = world.listen(&[]);
    let first = daemon.visitor(&world.token(&["a"]));
    let agent = Agent::answering(&first, Era::Legacy, Some("session"));
    agent.call("upload_binary", upload_args("a")).ok();
    let mut stream = agent.visitor.begin("GET", "/mcp", "");
    stream.start_of_answer().is(200);
    assert_ends(&world.run(&["token", "revoke", "a"]), 0, "Revoked");
    while stream.chunk().is_some() {}

    let token = world.token(&["a"]);
    let heir = agent.visitor.with("Authorization", &format!("Bearer {token}"));
    heir.post("/mcp", message("ping", json!({}))).is(404);
    let heir = Agent::answering(&daemon.visitor(&token), Era::Legacy, Some("deny"));
    heir.call("upload_binary", upload_args("a")).fails("denied");
}

#[test]
fn the_session_used_longest_ago_makes_room_for_its_own_token_only() {
    let world = world_with("").env("GHIDRA_GUARD_MAX_SESSIONS", "2");
    let daemon = world.listen(&[]);
    let neighbour = Agent::new(&daemon.visitor(&world.token(&["neighbour"])), Era::Legacy);
    let open = || Agent::new(&daemon.visitor(KEY), Era::Legacy);
    let (first, second) = (open(), open());
    assert_eq!([second.ping(), first.ping()], [200, 200]);
    let third = open();
    assert_eq!([first, second, third, neighbour].map(|agent| agent.ping()), [200, 404, 200, 200]);
}
