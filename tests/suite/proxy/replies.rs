//! Whatever a URL replies, a call ends in its result or in a reason.

use super::transports::Listening;
use super::*;
use crate::tools::lab::assert_has;

const RESULT: &str =
    r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"7"}]}}"#;
const LOST: &str = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no session"}}"#;
const NOTICE: &str =
    r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":1}}"#;
const TOKEN: &str = "made-up-token";

fn reply(status: u16, kind: &str, body: &str) -> String {
    format!("HTTP/1.0 {status} \r\nContent-Type: {kind}\r\n\r\n{body}")
}

fn json_reply(status: u16, body: &str) -> String {
    reply(status, "application/json", body)
}

/// A stream with one event, which the server then leaves open.
fn event(data: &str) -> String {
    reply(200, "text/event-stream", &format!("data: {data}\n\n$OPEN"))
}

fn redirect(status: u16, to: &str) -> String {
    format!("HTTP/1.0 {status} \r\nLocation: {to}\r\n\r\n")
}

/// A server on a port, whose replies can be replaced.
struct Mock {
    listening: Listening,
    server: Scripted,
}

impl Mock {
    fn start(transport: &str, era: Era) -> Self {
        let server = Scripted::new();
        Self { listening: Listening::start(&server, transport, era), server }
    }

    /// A new guard, for which `replies` stand in for the server's own.
    fn client(&self, replies: Value) -> Client {
        self.server.world.write("server/replies.json", replies.to_string());
        let mut guard = self.server.guard(ALLOW_ALL, &["--url", &self.listening.1]);
        guard.env("GHIDRA_GUARD_UPSTREAM_TOKEN", TOKEN);
        Client::start(guard, Era::Legacy, None)
    }
}

#[track_caller]
fn assert_fails(client: &Client, saying: &str) {
    let message = client.call("run", json!({})).fails("upstream_error").saying(saying).message;
    assert!(!message.contains(TOKEN) && !message.contains("rmcp"), "{message}");
}

#[track_caller]
fn assert_cannot_list(client: &Client, saying: &str) {
    assert_has(&client.request("tools/list", json!({})).0["error"].to_string(), saying);
}

/// Replies that refuse a POST on any transport, and what the error is to say.
fn refusals() -> Vec<(String, &'static str)> {
    vec![
        (json_reply(400, LOST), "HTTP 400 Bad Request: no session"),
        (json_reply(400, &LOST.replace("null", r#""server-error""#)), "no session"),
        (json_reply(200, LOST), "no session"),
        (
            reply(401, "text/plain", &format!("{TOKEN} has expired")),
            "401 Unauthorized; check the token",
        ),
        (json_reply(404, r#"{"detail":"Not here"}"#), "404 Not Found: Not here"),
        ("HTTP/1.0 429 \r\nRetry-After: 7\r\n\r\n".into(), "Too Many Requests (Retry-After: 7)"),
        (reply(500, "text/plain", "out of\u{1b}[2K memory"), "500 Internal Server Error: out of"),
        (reply(502, "text/html", "<h1>Down</h1>"), "502 Bad Gateway with `text/html`"),
        (redirect(303, "/done"), "303 See Other"),
        (redirect(307, "?"), "redirects over 10 times"),
        ("HTTP/1.0 302 \r\n\r\n".into(), "302 Found"),
        ("HTTP/1.1 200 \r\nContent-Length: 99\r\n\r\n{".into(), "broke off"),
        ("SSH-2.0-mock\r\n".into(), "invalid HTTP version"),
    ]
}

/// Those, and the replies that claim success but hold no answer.
fn non_answers() -> Vec<(String, &'static str)> {
    let mut all = refusals();
    all.extend([
        (reply(202, "text/plain", ""), "202 Accepted"),
        (reply(204, "text/plain", ""), "204 No Content"),
        (reply(200, "text/html", "<form>"), "200 OK with `text/html` that is no MCP answer"),
        (json_reply(200, ""), "200 OK"),
        (json_reply(200, "{\"a\":"), "broken JSON"),
        (json_reply(200, NOTICE), "no MCP answer"),
        (json_reply(200, &RESULT.replace("$ID", "777")), "no MCP answer"),
        (json_reply(500, RESULT), "500 Internal Server Error"),
        (json_reply(500, &LOST.replace("null", "$ID")), "no session"),
        (event(LOST), "no session"),
        (event(&RESULT.replace("$ID", "777")), "answered another request"),
        (event(r#"{"jsonrpc":"2.0","id":$ID,"result":{"a":NaN}}"#), "broken JSON"),
        (event(r#"{"jsonrpc":"2.0","id":$ID,"error":"boom"}"#), "boom"),
        (event(r#"{"jsonrpc":"2.0","id":$ID}"#), "malformed"),
        (event(NOTICE).replace("$OPEN", ""), "broke off"),
        (json_reply(200, r#"{"jsonrpc":"2.0","id":$ID,"result":{}}"#), "malformed"),
        (json_reply(200, r#"{"jsonrpc":"2.0","id":$ID,"result":null}"#), "malformed"),
    ]);
    all
}

/// The loop of redirects comes back with an empty query.
fn replying(request: &str, raw: &str) -> Value {
    json!({request: raw, request.replace(' ', "? "): raw})
}

#[test]
fn a_call_that_gets_no_answer_says_what_it_got() {
    for era in [Era::Legacy, Era::Stateless] {
        let mock = Mock::start("http", era);
        for (raw, saying) in non_answers() {
            assert_fails(&mock.client(replying("/mcp tools/call", &raw)), saying);
        }
    }
}

#[test]
fn a_start_that_gets_no_answer_says_what_it_got() {
    for (method, table) in [
        ("initialize", non_answers()),
        ("tools/list", non_answers()),
        ("notifications/initialized", vec![(json_reply(400, LOST), "no session")]),
    ] {
        let mock = Mock::start("http", Era::Legacy);
        for (raw, saying) in table {
            assert_cannot_list(&mock.client(replying(&format!("/mcp {method}"), &raw)), saying);
        }
    }
}

#[test]
fn the_old_transport_says_what_it_got_too() {
    let mock = Mock::start("sse", Era::Legacy);
    let opened = reply(200, "text/event-stream", "event: endpoint\ndata: /messages/\n\n");
    for (raw, saying) in [
        (reply(200, "text/html", "<form>"), "200 OK with `text/html`"),
        (reply(401, "text/plain", TOKEN), "check the token"),
        (reply(200, "text/event-stream", ""), "no endpoint"),
        (opened.clone(), "closed the stream"),
        (opened + "data: {\n\n$OPEN", "broken JSON"),
    ] {
        assert_cannot_list(&mock.client(json!({"/sse GET": raw})), saying);
    }
    for (raw, saying) in refusals() {
        // It has one stream, which an earlier guard's would compete for.
        let mock = Mock::start("sse", Era::Legacy);
        assert_fails(&mock.client(replying("/messages/ tools/call", &raw)), saying);
    }
}

#[test]
fn an_answer_is_taken_in_each_form_that_servers_give_it() {
    let mock = Mock::start("http", Era::Legacy);
    for raw in [
        json_reply(200, RESULT),
        json_reply(200, &format!("\u{feff}{RESULT}\r\n")),
        json_reply(200, &RESULT.replace("$ID", "\"$ID\"")),
        json_reply(200, &format!("[{NOTICE},{RESULT}]")),
        reply(200, "text/plain", RESULT),
        event(RESULT).replace("text/event-stream", "Text/Event-Stream; charset=utf-8"),
        event(&format!("[{NOTICE},{RESULT}]")),
        event(&format!("ping\n\n: alive\n\nevent: other\ndata: {{\n\ndata: {RESULT}")),
    ] {
        assert_eq!(mock.client(json!({"/mcp tools/call": raw})).call("run", json!({})).ok(), 7);
    }
}

#[test]
fn a_stream_that_ends_early_is_resumed_or_given_up() {
    let mock = Mock::start("http", Era::Legacy);
    let ended = reply(200, "text/event-stream", "id: 1\nretry: 0\ndata:\n\n");
    let resuming = |raw: String| mock.client(json!({"/mcp tools/call": ended, "/mcp GET": raw}));
    assert_fails(
        &resuming(reply(500, "text/plain", "")),
        "would not resume it: it answered HTTP 500",
    );
    let id = mock.server.received().pop().unwrap()["id"].to_string();
    assert_eq!(resuming(event(&RESULT.replace("$ID", &id))).call("run", json!({})).ok(), 7);
}

#[test]
fn a_call_that_is_too_large_or_too_soon_leaves_the_connection_alone() {
    for status in [413, 429] {
        let mock = Mock::start("http", Era::Legacy);
        let client = mock.client(json!({"/mcp tools/call": reply(status, "text/plain", "")}));
        assert_fails(&client, &status.to_string());
        mock.server.world.write("server/replies.json", "{}");
        client.call("run", json!({})).ok();
        assert_eq!(mock.server.got("initialize").len(), 1);
    }
}

#[test]
fn a_redirect_is_followed_within_the_origin_and_nowhere_else() {
    for (transport, request) in
        [("http", "/mcp tools/call"), ("sse", "/messages/ tools/call"), ("sse", "/sse GET")]
    {
        for status in [301, 302, 307, 308] {
            let mock = Mock::start(transport, Era::Legacy);
            let client = mock.client(json!({request: redirect(status, "/moved")}));
            assert_eq!(client.call("run", json!({"a": 1})).ok()["got"], json!({"a": 1}));
            let last = mock.server.received().pop().unwrap();
            assert_eq!(last["authorization"], format!("Bearer {TOKEN}"));
            assert_eq!(last["path"] == "/moved", request.ends_with("call"));
        }
        let [mock, other] = [(); 2].map(|()| Mock::start(transport, Era::Legacy));
        let client = mock.client(json!({request: redirect(307, &other.listening.1)}));
        let check = if request.ends_with("call") { assert_fails } else { assert_cannot_list };
        check(&client, "it redirects to `http://127.0.0.1:");
        assert!(other.server.received().iter().all(|message| message["method"].is_null()));
    }
}

#[test]
fn a_list_without_its_rows_is_an_error() {
    let mock = Mock::start("http", Era::Legacy);
    for result in ["{}", r#"{"prompts":7}"#, r#"{"prompts":[7]}"#] {
        let raw = json_reply(200, &format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{result}}}"#));
        let listed =
            mock.client(json!({"/mcp prompts/list": raw})).request("prompts/list", json!({}));
        assert_eq!(listed.0["error"]["message"], "the upstream's result is malformed");
    }
}
