//! `approvers` and `quorum`. `http/console.rs` has them over HTTP.

use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::*;
use crate::guard::hook;
use crate::support::Era;

const TWO_OF_SECURITY: &str = "approvers = ['sec-*']\nquorum = 2";

fn says(world: &World, approver: &str, answer: &str, id: &str) -> Output {
    let words = ["approvals"].into_iter().chain(answer.split(' ')).chain([id, "--as", approver]);
    world.run(&Vec::from_iter(words))
}

#[test]
fn it_takes_as_many_different_members_as_the_rule_or_the_table_says() {
    for tables in [TWO_OF_SECURITY, &format!("[approval]\n{TWO_OF_SECURITY}")] {
        let (world, agent) = unattended(tables);
        let needs = "2 different approvers named `sec-*`";
        upload(&agent, "a").fails("approval_required").saying(needs);
        let id = asked(&agent, "a");
        for answer in ["allow", "deny"] {
            assert_ends(&says(&world, "ops-eve", answer, &id), 1, "may not answer");
        }
        assert_ends(&says(&world, "sec-ann", "allow", &id), 0, "waits for 1 more");
        for again in ["sec-ann", "sec-ANN"] {
            assert_ends(&says(&world, again, "allow", &id), 1, "already said yes");
        }
        assert_eq!(asked(&agent, "a"), id);
        assert_has(&output(&world, &["approvals", "list"]), &[needs, "a yes from `sec-ann`"]);
        assert_has(&output(&world, &["audit", "report"]), &["0 approved, 3 refused)"]);

        assert_ends(&says(&world, "sec-bob", "allow", &id), 0, "allowed once");
        upload(&agent, "a").ok();
        assert_eq!(answers(&world), ["once sec-ann", "once sec-bob"]);
        let logged = events(&world, "approval");
        assert_eq!((&logged[0]["needs"], &logged[1]["also_by"]), (&json!(1), &json!(["sec-ann"])));
        for reading in ["show", "report"] {
            assert_has(&output(&world, &["audit", reading]), &["approved by sec-ann and sec-bob"]);
        }
    }
}

#[test]
fn one_no_is_a_no_even_from_one_who_said_yes() {
    let (world, agent) = unattended(TWO_OF_SECURITY);
    for objector in ["sec-bob", "sec-ann"] {
        let id = asked(&agent, "a");
        assert_ends(&says(&world, "sec-ann", "allow", &id), 0, "waits");
        assert_ends(&says(&world, objector, "deny", &id), 0, "denied");
        assert_ends(&says(&world, "sec-cy", "allow", &id), 1, "so the call was denied");
        upload(&agent, "a").fails("denied").saying(objector);
        assert_ends(&says(&world, "sec-cy", "allow", &id), 1, "so the call was denied");
    }
}

#[test]
fn a_waiting_call_goes_on_only_with_the_last_yes() {
    let world = world_with(&format!("approval.wait = '5m'\n{ASK_UPLOADS}\n{TWO_OF_SECURITY}"));
    let agent = world.serve(&[]);
    thread::scope(|scope| {
        let call = scope.spawn(|| upload(&agent, "a"));
        let question = eventually("a question", || listed(&world).pop());
        for approver in ["sec-ann", "sec-bob"] {
            assert_ends(&says(&world, approver, "allow", question["id"].as_str().unwrap()), 0, "");
        }
        call.join().unwrap().ok();
    });
    assert_has(&output(&world, &["audit", "report"]), &["1 approved", "by sec-ann and sec-bob"]);
}

#[test]
fn the_narrowest_yes_holds() {
    let (world, agent) = unattended(TWO_OF_SECURITY);
    for (file, first, granted) in [("a", "allow", "once"), ("b", "allow --session", "session")] {
        let id = asked(&agent, file);
        says(&world, "sec-ann", first, &id);
        assert_ends(&says(&world, "sec-bob", "allow --session", &id), 0, granted);
        upload(&agent, file).ok();
    }
    asked(&agent, "a");
    upload(&agent, "b").ok();
}

#[test]
fn a_session_from_one_does_not_cover_a_call_that_needs_two() {
    let (world, agent) = unattended("[[ask]]\nname = 'firmware'\nprogram = 'fw'\nquorum = 2");
    world.write("home/ghidra_scripts/Mine.java", "// harmless");
    let run = |program: &str| {
        agent.call("run_ghidra_script", json!({"program": program, "script_name": "Mine"}))
    };
    let id = run("a").fails("approval_required").details["id"].clone();
    says(&world, "ann", "allow --session", id.as_str().unwrap());
    run("b");
    assert_eq!(events(&world, "decision").pop().unwrap()["grant"], id);
    run("fw").fails("approval_required").saying("2 different approvers");
}

#[test]
fn a_layer_adds_to_what_the_base_demands_and_takes_nothing_away() {
    let world = world_with(&format!("{ASK_UPLOADS}\n{TWO_OF_SECURITY}"));
    let layer = "version = 1\n[[ask]]\napprovers = ['*-eu', 'agent']\nquorum = 1";
    world.write("ws/ghidra-guard.policy.toml", layer);
    let id = asked(&world.serve(&["--unattended", "--as", "agent"]), "a");
    for outsider in ["agent", "sec-us", "ops-eu"] {
        assert_ends(&says(&world, outsider, "allow", &id), 1, "may not answer");
    }
    assert_ends(&says(&world, "sec-eu", "allow", &id), 0, "waits for 1 more");
}

#[test]
fn the_callers_client_is_asked_only_as_a_member_and_counts_once() {
    for era in [Era::Legacy, Era::Stateless] {
        let approval = "approval = { wait = '0s', self = true }";
        let world = world_with(&format!("{approval}\n{ASK_UPLOADS}\n{TWO_OF_SECURITY}"));
        let prompts = Arc::new(AtomicUsize::new(0));
        let agreeing = |who| {
            let prompts = Arc::clone(&prompts);
            let agree = move |_: &Value| {
                prompts.fetch_add(1, Ordering::SeqCst);
                Some(json!({"action": "accept", "content": {"decision": "once"}}))
            };
            Client::start(world.command(&["serve", "--as", who]), era, Some(Arc::new(agree)))
        };
        asked(&agreeing("agent"), "a");
        assert_eq!(prompts.load(Ordering::SeqCst), 0);

        let member = agreeing("sec-ann");
        let id = asked(&member, "a");
        eventually("the client's yes", || answers(&world) == ["once sec-ann"]);
        assert_eq!((asked(&member, "a"), prompts.load(Ordering::SeqCst)), (id.clone(), 1));
        says(&world, "sec-bob", "allow", &id);
        upload(&member, "a").ok();
    }
}

#[test]
fn by_default_the_caller_is_not_one_of_several_however_the_name_is_spelt() {
    let world = world_with(&format!("approval.wait = '0s'\n{ASK_UPLOADS}\n{TWO_OF_SECURITY}"));
    let agree = |_: &Value| Some(json!({"action": "accept", "content": {"decision": "once"}}));
    let serve = world.command(&["serve", "--as", "sec-ann"]);
    let member = Client::start(serve, Era::Stateless, Some(Arc::new(agree)));
    let id = asked(&member, "a");
    for caller in ["sec-ann", "sec-ANN"] {
        assert_ends(&says(&world, caller, "allow", &id), 1, "other than the caller");
    }
    assert_ends(&says(&world, "sec-bob", "allow", &id), 0, "waits for 1 more");
    assert_ends(&says(&world, "sec-cy", "allow", &id), 0, "allowed once");
    upload(&member, "a").ok();
    assert_eq!(answers(&world), ["once sec-bob", "once sec-cy"]);
}

#[test]
fn a_hook_leaves_such_a_question_to_the_queue() {
    let world = world_with("[[ask]]\nname = 'reads'\ntool = 'list_functions'\nquorum = 2");
    let call = || {
        let event = hook::event("mcp__ghidra__list_functions", json!({"program": "a"}));
        hook::answer(&world, "claude-code", event)
    };
    for approver in ["ann", "bob"] {
        assert_eq!(call(), "deny");
        says(&world, approver, "allow", listed(&world)[0]["id"].as_str().unwrap());
    }
    assert_eq!(call(), "pass");
}

#[test]
fn a_yes_that_lacks_its_quorum_is_no_yes_to_after() {
    let after = "[[deny]]\nname = 'later'\ntool = 'list_uploads'\nafter.tool = 'upload_binary'";
    let (world, agent) = unattended(&format!("quorum = 2\n{after}"));
    let id = asked(&agent, "a");
    says(&world, "ann", "allow", &id);
    agent.call("list_uploads", json!({})).ok();
    says(&world, "bob", "allow", &id);
    upload(&agent, "a").ok();
    agent.call("list_uploads", json!({})).fails("denied");
}

#[test]
fn a_question_that_an_earlier_release_has_settled_alone_grants_nothing() {
    let (world, agent) = unattended(TWO_OF_SECURITY);
    let id = asked(&agent, "a");
    super::queue::edit_question(&world, &id, |question| {
        question["scope"].as_object_mut().unwrap().remove("panel").unwrap();
        question["settled"] = json!({"answer": "session", "approver": "eve", "via": "queue"});
    });
    assert_ne!(asked(&agent, "a"), id);
}

#[test]
fn a_policy_that_can_never_be_satisfied_is_told_of() {
    for (tables, why) in [
        ("approvers = ['ann']\nquorum = 2", "only 1 may answer"),
        ("approvers = 'sec-*'\n[approval]\napprovers = 'legal-*'", "no one who may answer"),
        ("[approval]\nquorum = 2\nvia = 'elicitation'", "leaves out the queue"),
    ] {
        let (world, agent) = unattended(tables);
        assert_ends(&world.run(&["policy", "check"]), 0, why);
        upload(&agent, "a").fails("denied").saying(why);
        assert_eq!(listed(&world).len(), 0);
    }

    // Only a call shows these: who makes it, and which rules meet in it.
    let other_rule = "approvers = 'sec-*'\n[[ask]]\ntool = 'upload_binary'\napprovers = 'legal-*'";
    let with_caller = "approvers = ['ann', 'agent']\nquorum = 2\n[approval]\nself = false";
    for tables in [other_rule, with_caller] {
        let (world, agent) = unattended(tables);
        assert_ends(&world.run(&["policy", "check"]), 0, "warnings: 0");
        upload(&agent, "a").fails("denied").saying("can never be given");
    }
    let (world, _) = unattended(with_caller);
    asked(&world.serve(&["--unattended", "--as", "other"]), "a");
}

#[test]
fn nonsense_refuses_the_file() {
    for (rules, saying) in [
        ("ask.quorum = 0", "from 1 to 100"),
        ("approval.quorum = '2'", "from 1 to 100"),
        ("ask.approvers = []", "names no one"),
        ("approval.approvers = ['[']", "unclosed"),
        ("allow.quorum = 2", "unknown key"),
    ] {
        let output = world_with(rules).run(&["policy", "check"]);
        assert!(!output.status.success());
        assert_has(&crate::support::stderr(&output), &[saying]);
    }
}
