//! The batches of MCP 2025-03-26, over HTTP and on stdio.

use super::agent::{message, speaking_mcp};
use super::*;
use crate::support::Client;

fn hello() -> Value {
    let client = json!({"name": "suite", "version": "1"});
    json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client})
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

fn ready() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
}

fn pings(count: usize) -> String {
    Value::from_iter((0..count).map(|id| request(id, "ping", json!({})))).to_string()
}

fn mixed() -> String {
    let call = |id, tool, args| request(id, "tools/call", json!({"name": tool, "arguments": args}));
    let members = json!([
        call("allowed", "upload_binary", upload_args("a")),
        call("denied", "analyze_binary", json!({"binary_path": "~/.ssh/key"})),
        call("twins", "upload_binary", json!({"filename": "b", "TWIN": "c"})),
        call("denied", "upload_binary", upload_args("d")),
        request("again", "initialize", hello()),
        json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}),
        [call("nested", "upload_binary", upload_args("e"))],
    ]);
    members.to_string().replace("TWIN", "filename")
}

#[track_caller]
fn assert_each_was_judged(world: &World, replies: &[Value]) {
    let gist = |reply: &Value| {
        let kind = &reply["result"]["_meta"]["ghidra-guard/error"]["kind"];
        json!([reply["id"], reply["error"]["code"], kind]).to_string()
    };
    let mut gists = Vec::from_iter(replies.iter().map(gist));
    gists.sort();
    let expected = [
        r#"["again",-32600,null]"#,
        r#"["allowed",null,null]"#,
        r#"["denied",-32600,null]"#,
        r#"["denied",null,"denied"]"#,
        r#"["twins",null,"invalid_arguments"]"#,
        "[null,-32600,null]",
    ];
    assert_eq!(gists, expected);
    assert_eq!(stored(world), ["a"]);
    let count = |event| events(world, event).as_array().unwrap().len();
    assert_eq!([count("decision"), count("malformed")], [2, 4]);
}

#[test]
fn each_member_is_judged_over_http() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let visitor = speaking_mcp(&daemon.visitor(KEY));
    let welcome = visitor.post("/mcp", message("initialize", hello()));
    let visitor = visitor.with("Mcp-Session-Id", welcome.header("mcp-session-id").unwrap());
    visitor.post("/mcp", json!([ready()]).to_string()).is(202);
    let replies = |batch: String| -> Vec<Value> {
        let stream = visitor.post("/mcp", batch).body;
        stream.lines().filter_map(|line| line.strip_prefix("data:")?.parse().ok()).collect()
    };
    assert_each_was_judged(&world, &replies(mixed()));

    assert_eq!(replies(pings(100)).len(), 100);
    for count in [0, 101] {
        assert_has(&visitor.post("/mcp", pings(count)).is(400).to_string(), "1 to 100");
    }
    visitor.with("Mcp-Session-Id", "unknown").post("/mcp", pings(2)).is(404);
    visitor.with("MCP-Protocol-Version", "2025-06-18").post("/mcp", pings(2)).is(400);
}

/// An array has no `id`, so this client files it under null.
fn on_stdio(world: &World) -> Client {
    let client = Client::start(world.command(&["serve"]), Era::Stateless, None);
    client.send_line(request("hello", "initialize", hello()).to_string());
    client.response("hello");
    client.send_line(json!([ready()]).to_string());
    client
}

#[test]
fn each_member_is_judged_on_stdio() {
    let world = world_with("");
    let client = on_stdio(&world);
    client.send_line(mixed());
    assert_each_was_judged(&world, client.response(Value::Null).0.as_array().unwrap());
    client.send_line("[7]");
    assert_eq!(client.response(Value::Null).0[0]["error"]["code"], -32600);
}

#[test]
fn a_cancelled_member_does_not_hold_back_the_others() {
    let world = world_with(&format!("{ASK_UPLOADS}\n[approval]\nwait = '9m'"));
    let client = on_stdio(&world);
    let call = json!({"name": "upload_binary", "arguments": upload_args("a")});
    let batch = json!([request("asked", "tools/call", call), request("quick", "ping", json!({}))]);
    client.send_line(batch.to_string());
    open_question(&world);
    client.notify("notifications/cancelled", json!({"requestId": "asked"}));
    assert_eq!(column(&client.response(Value::Null).0, "id"), json!(["quick"]));
}
