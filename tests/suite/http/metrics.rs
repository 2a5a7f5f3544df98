//! `/metrics`.

use super::*;

#[test]
fn the_page_counts_what_happened_on_every_surface() {
    let world = world_with(ASK_UPLOADS);
    let daemon = world.listen(&["--unattended"]);
    let visitor = daemon.visitor(KEY);
    visitor.post(LIST, "").is(200);
    Agent::new(&visitor, Era::Legacy).call("list_uploads", json!({})).ok();
    upload(&visitor, "a.pem", "a").is(403);
    upload(&visitor, "a", "a").is(403);
    visitor.post("/api/made_up", "").is(404);
    daemon.stranger().get("/metrics").is(401);

    let reader = daemon.visitor(&world.token(&["prometheus", "--approver"]));
    for (series, value) in [
        (r#"calls_total{tool="list_uploads",verdict="allow"}"#, 2),
        (r#"calls_total{tool="upload_binary",verdict="deny"}"#, 1),
        (r#"calls_total{tool="upload_binary",verdict="ask"}"#, 1),
        (r#"call_errors_total{kind="approval_required"}"#, 1),
        (r#"call_duration_seconds_bucket{tool="list_uploads",le="+Inf"}"#, 2),
        (r#"call_duration_seconds_count{tool="list_uploads"}"#, 2),
        (r#"engine_state{server="ghidra",state="busy"}"#, 0),
        ("calls_in_flight", 0),
        ("open_questions", 1),
        ("mcp_sessions", 1),
        ("malformed_total", 1),
        ("failed_logins_total", 1),
    ] {
        assert_eq!(metric(&reader, series), Some(value.into()), "{series}");
    }
    assert!(!reader.get("/metrics").body.contains("made_up"));
}
