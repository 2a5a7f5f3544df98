//! SIGTERM.

use std::net::TcpStream;

use super::*;
use crate::tools::lab::{Server, world_with_project};

#[test]
fn a_running_call_finishes_and_its_edit_is_saved() {
    let world = world_with_project().env("GHMCP_API_KEY", KEY).env("GHIDRA_GUARD_DRAIN_S", "600");
    let mut daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    let agent = Agent::new(&visitor, Era::Legacy);
    let (mut stream, mut idle) = (agent.visitor.begin("GET", "/mcp", ""), visitor.connect());
    stream.start_of_answer().is(200);

    // The server asks for the body once the request is under way.
    let edit = json!({"program": "sample", "target": "answer", "new_name": "kept"}).to_string();
    let (mut call, length) = (visitor.connect(), format!("Content-Length: {}", edit.len()));
    call.send(visitor.with("Expect", "100-continue").head("POST", "/api/rename_function", &length));
    call.answer().is(100);
    daemon.terminate();
    idle.wait_for_end();
    stream.wait_for_end();
    assert!(TcpStream::connect(&daemon.address).is_err());
    call.send(edit);
    call.answer().is(200);

    assert!(daemon.wait().success());
    assert!(world.run(&["audit", "verify"]).status.success());
    assert!(Server::start(&world).program("sample").has_function("kept"));
}

#[test]
fn calls_that_outlast_the_drain_are_cancelled_and_logged() {
    let rules = format!("{ASK_UPLOADS}\n[approval]\nwait = '9m'");
    let world = world_with(&rules).env("GHIDRA_GUARD_DRAIN_S", "0");
    let mut daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    let mut plain = visitor.begin("POST", "/api/upload?filename=a", "a");
    let call = json!({"name": "upload_binary", "arguments": upload_args("b")});
    let agent = Agent::new(&visitor, Era::Legacy);
    let _in_session = agent.visitor.begin("POST", "/mcp", agent::message("tools/call", call));
    eventually("both wait", || metric(&visitor, "open_questions") == Some(2.0));

    daemon.terminate();
    plain.answer().fails(499, "cancelled");
    assert!(daemon.wait().success());
    assert_eq!(column(&events(&world, "outcome"), "kind"), json!(["cancelled", "cancelled"]));
    assert_eq!(stored(&world), [""; 0]);
}
