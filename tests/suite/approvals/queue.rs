//! `approvals list`, `allow`, `deny` and `revoke`.

use std::{fs, thread};

use super::*;

pub(super) fn edit_question(world: &World, id: &str, edit: impl FnOnce(&mut Value)) {
    let file = world.root.join(format!("state/approvals/{id}.json"));
    let mut question = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    edit(&mut question);
    fs::write(file, question.to_string()).unwrap();
}

#[test]
fn a_waiting_call_goes_on_with_its_answer() {
    let world = world_with(&format!("approval.wait = '5m'\n{ASK_UPLOADS}"));
    let agent = world.serve(&[]);
    let answered = |answer, filename| {
        thread::scope(|scope| {
            let call = scope.spawn(|| upload(&agent, filename));
            let question = eventually("a question", || listed(&world).pop());
            output(&world, &["approvals", answer, question["id"].as_str().unwrap(), "--as", "bob"]);
            call.join().unwrap()
        })
    };
    answered("allow", "a").ok();
    answered("deny", "b").fails("denied").saying("`bob` did not give it");
    let report = output(&world, &["audit", "report"]);
    assert_has(&report, &["1 approved, 1 refused)", "approved by bob", "declined by bob"]);
}

#[test]
fn once_passes_only_that_call_of_that_caller_and_only_once() {
    let (world, agent) = unattended("");
    let id = asked(&agent, "a");
    assert_eq!(asked(&agent, "a"), id);
    assert_ends(&world.run(&["approvals", "allow", &id]), 0, "allowed once: `agent` calling");
    assert_ends(&world.run(&["approvals", "deny", &id]), 1, "already answered `once`");

    asked(&agent, "b");
    let other_bytes = json!({"filename": "a", "content_base64": "AAED"});
    agent.call("upload_binary", other_bytes).fails("approval_required");
    asked(&world.serve(&["--unattended", "--as", "other"]), "a");
    upload(&agent, "a").ok();
    assert_ne!(asked(&agent, "a"), id);
    assert_ends(&world.run(&["approvals", "allow", &id]), 1, "no question");
}

#[test]
fn once_passes_one_call_in_a_race_between_guards() {
    let server = upstream();
    let guards = [(); 3].map(|()| server.proxy(DEFAULT, &["--unattended"]));
    let script = json!({"programPath": "app", "code": "print(1)"});
    let id = guards[0].call("run-script", script.clone()).fails("approval_required").details;
    guards.iter().for_each(|guard| _ = guard.tools());
    output(&server.world, &["approvals", "allow", id["id"].as_str().unwrap()]);

    let call = json!({"name": "run-script", "arguments": script});
    let racing = guards.iter().cycle().take(24).map(|g| (g, g.send("tools/call", call.clone())));
    let responses = Vec::from_iter(racing).into_iter().map(|(guard, id)| guard.response(id));
    assert_eq!(responses.filter(|response| response.0["result"]["isError"] != true).count(), 1);
    assert_eq!(server.calls(), ["run-script"]);
}

#[test]
fn of_two_answers_at_once_one_is_taken() {
    let (world, agent) = unattended("");
    let id = asked(&agent, "a");
    let racing = ["allow", "deny", "allow", "deny"]
        .map(|answer| Running::start(world.command(&["approvals", answer, &id])));
    let taken = racing.map(|mut running| running.child.wait().unwrap().success());
    assert_eq!((taken.iter().filter(|is_taken| **is_taken).count(), answers(&world).len()), (1, 1));
}

#[test]
fn a_session_lasts_until_it_is_revoked_or_its_client_leaves() {
    let (world, agent) = unattended("");
    let allow = |id: &str| output(&world, &["approvals", "allow", id, "--session"]);
    let id = asked(&agent, "a");
    assert_ends(&world.run(&["approvals", "revoke", &id]), 1, "no grant");
    allow(&id);
    upload(&agent, "a").ok();
    upload(&agent, "a").ok();
    assert_has(&output(&world, &["approvals", "list"]), &[&format!("Grant {id}: session")]);
    assert_ends(&world.run(&["approvals", "revoke", &id, "--as", "carol"]), 0, "revoked");

    allow(&asked(&agent, "a"));
    assert_ends(&world.run(&["approvals", "revoke", "--all"]), 0, "revoked");
    allow(&asked(&agent, "a"));
    drop(agent);
    eventually("the grant's end", || listed(&world).is_empty());
    assert_eq!(answers(&world)[..2], ["session local", "revoked carol"]);
}

#[test]
fn a_yes_does_not_outlive_the_script_the_policy_or_its_time() {
    let (world, agent) = unattended("");
    let allow = |id: &str| world.run(&["approvals", "allow", id]);
    let run = || agent.call("run_ghidra_script", json!({"program": "a", "script_name": "Mine"}));
    world.write("home/ghidra_scripts/Mine.java", "// harmless");
    let id = run().fails("approval_required").details["id"].clone();
    assert!(allow(id.as_str().unwrap()).status.success());
    world.write("home/ghidra_scripts/Mine.java", "// other");
    assert_ne!(run().fails("approval_required").details["id"], id);

    let expire = |id| edit_question(&world, id, |q| q["expires"] = "2020-01-01T00:00:00Z".into());
    let (unanswered, unused) = (asked(&agent, "a"), asked(&agent, "b"));
    expire(&unanswered);
    assert_ends(&allow(&unanswered), 1, "may have expired");
    assert!(allow(&unused).status.success());
    expire(&unused);

    assert!(allow(&asked(&agent, "b")).status.success());
    world.write(POLICY, extending_default("deny.tool = 'upload_binary'"));
    upload(&agent, "b").fails("denied").saying("denied by rule");
}

#[test]
fn a_session_for_a_script_that_reads_does_not_let_it_write() {
    let (world, agent) = unattended("");
    world.write("home/ghidra_scripts/Mine.java", "// harmless");
    let run = |program: &str, read_only: bool| {
        let args = json!({"program": program, "script_name": "Mine", "read_only": read_only});
        agent.call("run_ghidra_script", args)
    };
    let allow = |read_only| {
        let id = run("a", read_only).fails("approval_required").details["id"].clone();
        let text = listed(&world).pop().unwrap()["text"].to_string();
        output(&world, &["approvals", "allow", id.as_str().unwrap(), "--session"]);
        run("b", read_only);
        assert_eq!(events(&world, "decision").pop().unwrap()["grant"], id);
        text
    };
    assert!(!allow(true).contains("CHANGES"));
    let text = allow(false);
    assert!(text.contains("CHANGES the program") && !text.contains("on a copy"), "{text}");
}

#[test]
fn a_policy_edit_ends_its_grants_for_good_and_no_others() {
    let (world, agent) = unattended("");
    let policy = extending_default(ASK_UPLOADS);
    let others = world.write("other.toml", &policy);
    let other =
        world.serve(&["--unattended", "--as", "other", "--policy", others.to_str().unwrap()]);
    let allow = |client| output(&world, &["approvals", "allow", &asked(client, "a"), "--session"]);
    allow(&other);

    allow(&agent);
    world.write(POLICY, format!("{policy}# edited"));
    assert_eq!(listed(&world).len(), 1);
    world.write(POLICY, &policy);

    // Nothing looks between the edit and its undoing.
    allow(&agent);
    world.write(POLICY, format!("{policy}# edited"));
    world.write(POLICY, &policy);
    allow(&agent);
    upload(&agent, "a").ok();
    upload(&other, "a").ok();

    let layer = world.write("ws/ghidra-guard.policy.toml", "version = 1");
    agent.call("list_uploads", json!({})).ok();
    fs::remove_file(layer).unwrap();
    asked(&agent, "a");
}

#[test]
fn a_yes_can_be_given_while_a_refused_edit_leaves_the_old_policy_in_force() {
    let (world, agent) = unattended("");
    asked(&agent, "a");
    world.write(POLICY, "not a policy");
    output(&world, &["approvals", "allow", &asked(&agent, "a")]);
    upload(&agent, "a").ok();
}

#[test]
fn a_copied_damaged_or_newer_answer_is_no_yes() {
    let (world, agent) = unattended("");
    let id = asked(&agent, "a");
    output(&world, &["approvals", "allow", &id]);
    let grant = fs::read(world.root.join(format!("state/approvals/{id}.json"))).unwrap();
    world.write("state/approvals/00000000000000ff.json", grant);
    upload(&agent, "a").ok();

    let id = asked(&agent, "a");
    edit_question(&world, &id, |question| question["settled"] = json!({"answer": "yes"}));
    upload(&agent, "a").fails("error").saying(&id);
    edit_question(&world, &id, |question| question["v"] = 2.into());
    assert_ends(&world.run(&["approvals", "list"]), 1, "newer ghidra-guard");
    assert_ends(&world.run(&["approvals", "allow", "../../policy"]), 1, "no question");
}

#[test]
fn an_answer_that_cannot_be_logged_is_not_taken() {
    let (world, agent) = unattended("");
    let id = asked(&agent, "a");
    let obstacle = world.root.join("state/audit/999999999999.jsonl");
    fs::create_dir(&obstacle).unwrap();
    assert_ends(&world.run(&["approvals", "allow", &id]), 1, "write the audit log");
    fs::remove_dir(obstacle).unwrap();
    assert_eq!(asked(&agent, "a"), id);
}

#[test]
fn the_policy_says_who_may_allow_and_anyone_may_deny() {
    let (world, agent) = unattended("[approval]\nself = false");
    let id = asked(&agent, "a");
    assert_ends(
        &world.run(&["approvals", "allow", &id, "--as", "agent"]),
        1,
        "other than the caller",
    );
    assert_ends(&world.run(&["approvals", "allow", &id, "--as", "bob"]), 0, "allowed once");

    let (world, agent) = unattended("[approval]\nvia = ['elicitation']");
    let id = asked(&agent, "a");
    assert_ends(&world.run(&["approvals", "allow", &id]), 1, "no approvals from the queue");
    assert_ends(&world.run(&["approvals", "deny", &id]), 0, "denied");
    upload(&agent, "a").fails("denied");
}

#[test]
fn a_refusal_has_the_command_that_allows_it_from_any_shell() {
    for (table, name) in [("", ""), ("[approval]\nself = false", " --as NAME")] {
        let world = world_with(&format!("{ASK_UPLOADS}\n{table}"));
        let state = world.root.join("it's $(my) state");
        let world = world.env("GHIDRA_GUARD_HOME", state);
        let agent = world.serve(&["--unattended"]);
        let refusal = upload(&agent, "a").fails("approval_required");
        let command = refusal.details["command"].as_str().unwrap().to_owned();
        assert!(command.ends_with(&format!("{}{name}", refusal.details["id"].as_str().unwrap())));
        refusal.saying(&format!("`{command}`"));

        let mut shell = std::process::Command::new("/bin/sh");
        shell.env_clear().env("HOME", &world.home).args(["-c", &command]);
        assert_ends(&shell.output().unwrap(), 0, "allowed once");
        upload(&agent, "a").ok();
    }
}

#[test]
fn open_questions_are_capped_for_each_caller() {
    let (world, agent) = unattended("");
    let ids: Vec<_> = (0..10).map(|n| asked(&agent, &format!("file{n}"))).collect();
    upload(&agent, "more").fails("rate_limited").saying("still unanswered");
    assert_eq!(asked(&agent, "file0"), ids[0]);
    asked(&world.serve(&["--unattended", "--as", "other"]), "more");
    output(&world, &["approvals", "deny", &ids[0]]);
    asked(&agent, "more");
}

#[test]
fn a_question_shows_who_asks_the_rule_and_the_resolved_path() {
    let (world, agent) = unattended("");
    let real = world.write("home/firmware\x1b[2J\u{202e}", "made up");
    std::os::unix::fs::symlink(real, world.workspace.join("near")).unwrap();
    agent.call("analyze_binary", json!({"binary_path": "near"})).fails("approval_required");
    let text = output(&world, &["approvals", "list"]);
    let path = format!(r"`{}/firmware\u{{1b}}[2J\u{{202e}}`", world.home.display());
    assert_has(&text, &["`agent` asks", "rule `outside-workspace`", &path, "sha256:"]);
    assert_inert(&text);
}

#[test]
fn a_question_claims_no_sandbox_for_another_servers_script() {
    let server = upstream();
    let client = server.proxy(DEFAULT, &["--unattended"]);
    client.call("run-script", json!({"programPath": "a", "code": "one()\ntwo()"}));
    client.call("edit-script", json!({"new_string": "three()"}));
    let texts: Vec<_> = listed(&server.world).iter().map(|q| q["text"].to_string()).collect();
    assert_has(&texts[0], &["code = (below)", r"| one()\n  | two()", "sha256:"]);
    assert_has(&texts[1], &["cannot see its code", "three()"]);
    for text in texts {
        assert!(text.contains("all that server's rights") && !text.contains("sandbox"), "{text}");
    }
}
