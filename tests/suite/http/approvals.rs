//! Questions, put to the client on `/mcp` and to approvers in the console.

use super::*;

#[test]
fn the_client_is_asked_in_both_eras() {
    for era in ERAS {
        let world = world_with(ASK_UPLOADS);
        let daemon = world.listen(&["--hide-denied"]);
        let call = |visitor: &Visitor, decision, filename| {
            Agent::answering(visitor, era, Some(decision))
                .call("upload_binary", upload_args(filename))
        };
        let (caller, other) = (daemon.visitor(KEY), daemon.visitor(&world.token(&["other"])));
        call(&caller, "deny", "refused").fails("denied");
        call(&caller, "once", "a").ok();
        call(&caller, "deny", "a").fails("denied");
        // It lasts for the token, beyond the session that was asked.
        call(&caller, "session", "b").ok();
        call(&caller, "deny", "b").ok();
        call(&other, "deny", "b").fails("denied");
        assert_eq!(stored(&world), ["a", "b"]);
    }
}

#[test]
fn an_approver_answers_for_a_caller_and_neither_does_the_others_job() {
    let world = world_with(ASK_UPLOADS);
    let daemon = world.listen(&["--unattended"]);
    let caller = daemon.visitor(KEY);
    let approver = daemon.visitor(&world.token(&["reviewer", "--approver"]));
    let refusal = upload(&caller, "a", "shown").fails(403, "approval_required");
    let message = text(&refusal["message"]);
    assert!(message.contains("--url") && !message.contains("GHIDRA_GUARD_HOME"), "{message}");
    let question = format!("/console/api/questions/{}", text(&refusal["details"]["id"]));
    let allow = |visitor: &Visitor| {
        visitor.with("Content-Type", "application/json").post(&question, r#"{"answer": "once"}"#)
    };
    allow(&caller).fails(403, "denied");
    caller.get("/console/api/questions").fails(403, "denied");
    for path in [LIST, "/list_uploads", "/mcp", "/api/upload?filename=a"] {
        approver.post(path, "{}").fails(403, "denied");
    }

    assert_eq!(column(&approver.get("/console/api/questions").is(200), "who"), json!(["shared"]));
    allow(&approver).is(200);
    upload(&caller, "a", "other bytes").fails(403, "approval_required");
    upload(&caller, "a", "shown").is(200);
    upload(&caller, "a", "shown").fails(403, "approval_required");
    assert_eq!(column(&events(&world, "approval"), "approver"), json!(["reviewer"]));
}

#[test]
fn a_caller_that_hangs_up_leaves_an_outcome_and_no_file() {
    let world = world_with(&format!("{ASK_UPLOADS}\n[approval]\nwait = '9m'"));
    let daemon = world.listen(&[]);
    let waiting = daemon.visitor(KEY).begin("POST", "/api/upload?filename=a", "a");
    open_question(&world);
    drop(waiting);
    eventually("the call ends", || events(&world, "outcome") != json!([]));
    assert_eq!(events(&world, "outcome")[0]["kind"], "cancelled");
    assert_eq!(stored(&world), [""; 0]);
}

#[test]
fn a_token_file_is_read_as_powershell_saves_it() {
    let world = world_with("");
    let daemon = world.listen(&[]);
    let saved = format!("\u{feff}{}\r\n", world.token(&["reviewer", "--approver"]));
    world.write("ws/token", Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)));
    let url = format!("http://{}", daemon.address);
    assert_ends(&world.run(&["approvals", "list", "--url", &url, "--token-file", "token"]), 0, "");
}
