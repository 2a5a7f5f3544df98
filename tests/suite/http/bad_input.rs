//! Requests that are not what a route takes.

use super::agent::message;
use super::*;

fn nested(depth: usize) -> String {
    format!(r#"{{"a": {}{}}}"#, "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn the_plain_routes_take_one_unambiguous_object() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let (visitor, deep) = (daemon.visitor(KEY), nested(100_000));
    for start in ["/api/", "/"] {
        let post = |tool: &str, body: &[u8]| visitor.post(&format!("{start}{tool}"), body);
        for body in [b"[{}]".as_slice(), b"null", b"{", b"{} {}", b"a=b", b"\xff", deep.as_bytes()]
        {
            post("list_uploads", body).fails(400, "bad_argument");
        }
        for body in
            [r#"{"filename": "a", "filename": "b"}"#, r#"{"filename": "a", "Filename": "b"}"#]
        {
            post("delete_upload", body.as_bytes()).fails(422, "invalid_arguments");
        }
        let error = post("delete_upload", br#"{"filename": []}"#).fails(422, "invalid_arguments");
        assert_eq!(error["detail"][0]["loc"][0], "filename");
        assert_has(&post("list_upload", b"").fails(404, "not_found").to_string(), "did you mean");
        post("%ff%00", b"").fails(404, "not_found");
    }
    assert_eq!(events(&world, "decision"), json!([]));
    assert_eq!(events(&world, "malformed").as_array().unwrap().len(), 24);

    let wrong_method = visitor.get(LIST);
    assert_eq!((wrong_method.status, wrong_method.header("allow")), (405, Some("POST")));
    for body in ["", " \r\n", "{}", "\u{feff}{}\r\n"] {
        visitor.with("Content-Type", "text/plain").post(LIST, body).is(200);
    }
}

#[test]
fn mcp_takes_one_unambiguous_json_message() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let agent = Agent::new(&daemon.visitor(KEY), Era::Legacy);
    let call =
        message("tools/call", json!({"name": "upload_binary", "arguments": upload_args("a")}));
    let code = |answer: Answer, status| answer.is(status)["error"]["code"].take();
    let post = |body: &str| agent.visitor.post("/mcp", body);
    assert_eq!(code(post(&format!("[{call}]")), 400), -32600);
    assert_eq!(code(post(&call[1..]), 400), -32700);
    assert_eq!(code(post(&call.replace(r#""id":1"#, r#""id":null"#)), 400), -32600);
    assert_eq!(code(post(&nested(100_000)), 400), -32700);
    assert_eq!(
        code(agent.visitor.with("Content-Type", "text/plain").post("/mcp", &call), 415),
        -32600
    );
    agent.visitor.with("Accept", "text/html").post("/mcp", &call).is(406);
    for twin in ["filename", "FILENAME"] {
        let twice = call.replace(r#""filename""#, &format!(r#""{twin}":"b","filename""#));
        assert_has(&post(&twice).body, "invalid_arguments");
    }
    assert_eq!(agent.call("no_such_tool", json!({})).0["error"]["code"], -32602);
    assert_eq!(events(&world, "decision"), json!([]));
    assert_eq!(events(&world, "malformed").as_array().unwrap().len(), 9);

    agent
        .visitor
        .with("Content-Type", "application/json; charset=utf-8")
        .post("/mcp", &call)
        .is(200);
    assert_eq!(stored(&world), ["a"]);
}

#[test]
fn a_header_cannot_name_another_tool_than_the_one_that_is_judged() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    upload(&daemon.visitor(KEY), "a", "a").is(200);
    let agent = Agent::new(&daemon.visitor(KEY), Era::Legacy);
    let call = json!({"name": "delete_upload", "arguments": {"filename": "a"}});
    let answer =
        agent.visitor.with("Mcp-Name", "list_uploads").post("/mcp", message("tools/call", call));
    assert_has(&answer.body, "denied");
    assert_eq!(stored(&world), ["a"]);
}

#[test]
fn what_is_not_http_gets_a_status_and_harms_no_one() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    for (request, status) in [
        ("hello\r\n\r\n".to_owned(), 400),
        (visitor.head("POST", "/api/upload?filename=a", "Content-Length: many"), 400),
        (visitor.head("POST", LIST, "Transfer-Encoding: chunked") + "zz\r\n", 400),
        (visitor.head("GET", "/healthz", &format!("Cookie: {}", "a".repeat(200_000))), 431),
    ] {
        let mut connection = visitor.connect();
        connection.send(request);
        connection.answer().is(status);
    }
    visitor.post(LIST, "").is(200);
}
