//! Who gets past the gate: the token, `Host` and `Origin`.

use super::*;

#[test]
fn only_health_and_the_documents_need_no_token() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    assert!(daemon.address.starts_with("127.0.0.1:") && !daemon.greeting.contains("in the clear"));
    assert_eq!(daemon.stranger().get("/healthz").is(200), json!({"ok": true, "auth": "required"}));
    for page in ["/openapi.json", "/docs", "/console"] {
        daemon.stranger().get(page).is(200);
    }
    for (method, path) in [
        ("POST", "/mcp"),
        ("GET", "/mcp"),
        ("POST", LIST),
        ("POST", "/list_uploads"),
        ("POST", "/api/upload?filename=a"),
        ("GET", "/metrics"),
        ("GET", "/console/api/questions"),
        ("POST", "/docs"),
        ("GET", "/no/such/route"),
    ] {
        let answer = daemon.stranger().begin(method, path, "{}").answer();
        let body = json!({"error": "unauthorized", "detail": "Bearer token required."});
        assert_eq!(answer.is(401), body, "{path}");
        assert_has(answer.header("www-authenticate").unwrap(), "Bearer realm=");
    }
    daemon.visitor(KEY).get("/no/such/route").fails(404, "not_found");
    assert_eq!(events(&world, "decision"), json!([]));
}

#[test]
fn a_wrong_token_is_refused_and_logged_without_itself() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let sending = |value: String| daemon.stranger().with("Authorization", &value).post(LIST, "");
    for wrong in [format!("Bearer {KEY}x"), format!("Bearer {}", &KEY[1..]), format!("Basic {KEY}")]
    {
        sending(wrong).is(401);
    }
    sending(format!("bEARER   {KEY} ")).is(200);
    let failed = events(&world, "login_failed");
    assert_eq!(column(&failed, "reason"), json!(["unknown token", "unknown token", "no token"]));
    assert_has(text(&failed[0]["peer"]), "127.0.0.1:");
    assert!(!json!(world.log()).to_string().contains(&KEY[1..]));
}

#[test]
fn host_and_origin_must_be_listed_on_every_route() {
    let world = world_with("").env("GHMCP_ALLOWED_HOSTS", "guard.test:8443, chat.test");
    let daemon = world.listen(&[]);
    let visitor = daemon.visitor(KEY);
    let (misnamed, foreign) =
        (visitor.with("Host", "other.test"), visitor.with("Origin", "https://other.test"));
    for path in ["/mcp", LIST, "/list_uploads", "/api/upload?filename=a"] {
        assert_has(&misnamed.post(path, "{}").is(421).to_string(), "GHMCP_ALLOWED_HOSTS");
        let answer = foreign.post(path, "{}");
        answer.fails(403, "denied");
        assert_eq!(answer.header("access-control-allow-origin"), None);
    }
    misnamed.get("/openapi.json").is(421);
    misnamed.get("/healthz").is(200);
    visitor.with("Host", "guard.test:1").post(LIST, "").is(421);
    assert_eq!(events(&world, "decision"), json!([]));

    let listed = visitor.with("Host", "guard.test:8443").with("Origin", "https://chat.test");
    listed.post(LIST, "").is(200);
    Agent::new(&listed, Era::Legacy).call("list_uploads", json!({})).ok();
}

#[test]
fn a_listed_page_may_call_tools_but_not_the_console() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let page = daemon.stranger().with("Origin", "http://localhost:3000");
    let page = page.with("Access-Control-Request-Headers", "authorization");
    let asked = page.begin("OPTIONS", "/list_uploads", "").answer();
    asked.is(204);
    assert_eq!(asked.header("access-control-allow-origin"), Some("http://localhost:3000"));
    assert_eq!(asked.header("access-control-allow-headers"), Some("authorization"));
    let asked = page.begin("OPTIONS", "/console/api/questions", "").answer();
    assert_eq!((asked.status, asked.header("access-control-allow-origin")), (401, None));
}

#[test]
fn bad_settings_stop_the_start() {
    let with = |name, value| world_with("").env(name, value);
    assert_does_not_start(&with("GHMCP_ALLOWED_HOSTS", "*.test"), &[], "no wildcards");
    assert_does_not_start(&with("MCPO_PORT", "65536"), &[], "MCPO_PORT");
    assert_does_not_start(&with("GHIDRA_GUARD_MAX_SESSIONS", "0"), &[], "from 1 to");

    let world = world_with("");
    let daemon = world.listen(&[]);
    let taken = daemon.address.rsplit_once(':').unwrap().1;
    let second = world.run(&["serve", "--http", "--port", taken]);
    assert_ends(&second, 2, &format!("could not listen on port {taken}"));
    // The flag beats the variable.
    world.env("GHMCP_HTTP_PORT", taken).listen(&[]);
}
