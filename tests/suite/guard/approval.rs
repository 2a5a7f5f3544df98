//! Asking the client's user, in both eras.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::mpsc;

use super::*;

const ASK_UPLOADS: &str =
    "[[ask]]\nname = 'uploads'\ntool = 'upload_binary'\nwhy = 'Disk is dear.'";

/// A client whose user always gives `answer`, and the questions that they were shown.
fn answering(world: &World, era: Era, answer: Option<Value>) -> (Client, mpsc::Receiver<Value>) {
    let (shown, questions) = mpsc::channel();
    let approver = move |question: &Value| shown.send(question.clone()).ok().and(answer.clone());
    (serve_asking(world, era, approver), questions)
}

#[test]
fn once_covers_one_call() {
    for era in ERAS {
        let world = world_with(ASK_UPLOADS);
        let (client, questions) = answering(&world, era, decision("once"));
        upload(&client, "a").ok();
        let question = questions.try_recv().unwrap();
        assert_eq!(question["requestedSchema"]["required"], json!(["decision"]));
        let text = question["message"].as_str().unwrap();
        for part in ["`upload_binary`", "rule `uploads`", "Disk is dear.", "samples/a`", "sha256:"]
        {
            assert!(text.contains(part), "no {part} in: {text}");
        }
        let approval = &events(&world, "approval")[0];
        assert_eq!(
            (&approval["answer"], &approval["via"]),
            (&json!("once"), &json!("elicitation"))
        );

        upload(&client, "a").ok();
        list_uploads(&client).ok();
        assert_eq!(questions.try_iter().count(), 1);
    }
}

#[test]
fn session_covers_the_same_file_on_the_same_connection() {
    for era in ERAS {
        let world = world_with(ASK_UPLOADS);
        let (client, questions) = answering(&world, era, decision("session"));
        upload(&client, "a").ok();
        upload(&client, "a").ok();
        assert_eq!(questions.try_iter().count(), 1);
        upload(&client, "b").ok();
        assert_eq!(questions.try_iter().count(), 1);
        upload(&world.serve(&["--unattended"]), "a").fails("approval_required");
    }
}

#[test]
fn a_persons_no_is_a_denial() {
    for era in ERAS {
        let declined = json!({"action": "decline", "content": {"decision": "once"}});
        for answer in [decision("deny"), Some(declined)] {
            let world = world_with(ASK_UPLOADS);
            let (client, _questions) = answering(&world, era, answer);
            upload(&client, "a").fails("denied").saying("did not give it");
            assert!(!world.workspace.join("projects/samples/a").exists());
        }
    }
}

#[test]
fn a_reply_without_a_choice_leaves_the_question_in_the_queue() {
    for era in ERAS {
        for reply in [
            json!({"action": "cancel"}),
            json!({"action": "cancel", "content": {"decision": "once"}}),
            json!({"action": "accept", "content": {}}),
            json!({"action": "accept"}),
            decision("yes").unwrap(),
        ] {
            let world = world_with(&format!("approval.wait = '100ms'\n{ASK_UPLOADS}"));
            let (client, questions) = answering(&world, era, Some(reply));
            let id = upload(&client, "a").fails("approval_required").details["id"].clone();
            questions.recv().unwrap();
            assert!(!world.workspace.join("projects/samples/a").exists());
            assert_ends(&world.run(&["approvals", "allow", id.as_str().unwrap()]), 0, "allowed");
            upload(&client, "a").ok();
            assert_eq!(events(&world, "approval")[0]["via"], "queue");
        }
    }
}

#[test]
fn an_approved_call_reads_as_one_in_the_log() {
    let stories = [&["ask", "approval"][..], &["ask", "waiting", "approval", "approved"]];
    for (era, story) in [Era::Legacy, Era::Stateless].into_iter().zip(stories) {
        let world = world_with(ASK_UPLOADS);
        upload(&answering(&world, era, decision("once")).0, "a").ok();
        let shown = crate::audit::output(&world, &["audit", "show", "--tool", "upload_binary"]);
        let labels = shown.lines().map(|line| line.split_whitespace().nth(3).unwrap());
        assert_eq!(Vec::from_iter(labels), story, "{shown}");
    }
}

#[test]
fn three_short_lines_hold_the_decision_and_the_first_choice_is_no() {
    let world = world_with(&format!("{ASK_UPLOADS}\n[[ask]]\nname = 'edits'\neffect = 'edit'"));
    world.write("home/ghidra_scripts/Mine.java", "// one\n// two");
    let (client, questions) = answering(&world, Era::Legacy, decision("deny"));
    let script = json!({"program": "fw", "script_name": "Mine.java", "read_only": false});
    let comment = json!({"program": "fw", "address": "main", "comment": "x\n".repeat(500)});
    for (tool, args, lines) in [
        (
            "upload_binary",
            json!({"filename": "a", "content_base64": "AAEC"}),
            ["`upload_binary`. Rule `uploads`: Disk is dear.", "import `a` in `/", "(the file)"],
        ),
        (
            "run_ghidra_script",
            script,
            ["`run_ghidra_script`", "script `Mine.java`", "It CHANGES the program"],
        ),
        ("set_comment", comment, ["Rule `edits`", "edit on program `fw`", "address = \"main\""]),
    ] {
        client.call(tool, args).fails("denied");
        let question = questions.try_recv().unwrap();
        assert_eq!(question["requestedSchema"]["properties"]["decision"]["enum"][0], "deny");
        let message = question["message"].as_str().unwrap();
        for (line, part) in message.lines().zip(lines) {
            let in_sight = String::from_iter(line.chars().take(76));
            assert!(in_sight.contains(part), "no {part} in sight: {message}");
        }
    }
}

#[test]
fn silence_is_no_yes() {
    let world = world_with(&format!("approval.wait = '100ms'\n{ASK_UPLOADS}"));
    let (client, _questions) = answering(&world, Era::Legacy, None);
    assert!(upload(&client, "a").fails("approval_required").details["id"].is_string());

    let (client, _questions) = answering(&world, Era::Stateless, None);
    let state = upload(&client, "a").0["result"]["requestState"].clone();
    let args = json!({"filename": "a", "content_base64": "AAEC"});
    let again = json!({"name": "upload_binary", "arguments": args, "requestState": state});
    assert!(client.request("tools/call", again).0["result"]["inputRequests"].is_object());

    upload(&world.serve(&[]), "a").fails("approval_required");
    assert!(!world.workspace.join("projects/samples/a").exists());
}

#[test]
fn an_answer_fits_only_its_own_question_and_only_once() {
    let world = world_with(ASK_UPLOADS);
    let (client, _questions) = answering(&world, Era::Stateless, None);
    let state = upload(&client, "a").0["result"]["requestState"].clone();
    let answered = |filename: &str| {
        let params = json!({
            "name": "upload_binary",
            "arguments": {"filename": filename, "content_base64": "AAEC"},
            "requestState": state,
            "inputResponses": {"approval": decision("once")},
        });
        client.request("tools/call", params)
    };
    answered("b").fails("denied").saying("does not cover this call");
    answered("a").ok();
    answered("a").fails("denied").saying("does not cover this call");
}

#[test]
fn a_distrusted_client_is_not_asked() {
    for (era, table) in ERAS.into_iter().zip(["via = ['queue']", "self = false"]) {
        let world = world_with(&format!("{ASK_UPLOADS}\n[approval]\nwait = '100ms'\n{table}"));
        let (client, questions) = answering(&world, era, decision("once"));
        upload(&client, "a").fails("approval_required");
        assert_eq!(questions.try_iter().count(), 0);
    }
}

#[test]
fn a_policy_that_tightens_during_the_question_wins() {
    for era in ERAS {
        let world = world_with(ASK_UPLOADS);
        let file = world.root.join(POLICY);
        let client = serve_asking(&world, era, move |_| {
            fs::write(&file, extending_default("deny.tool = 'upload_binary'")).unwrap();
            decision("once")
        });
        upload(&client, "a").fails("denied").saying("denied by rule");
    }
}

#[test]
fn a_question_hides_nothing() {
    let world = world_with("[[ask]]\nprogram = '*'");
    world.write("home/ghidra_scripts/A\u{202e}txt.java", "// \x1b[2Jharmless\rexit();");
    let (client, questions) = answering(&world, Era::Legacy, decision("deny"));
    let call =
        json!({"program": "a\nb", "script_name": "A\u{202e}txt.java", "script_args": ["\u{9b}"]});
    client.call("run_ghidra_script", call).fails("denied");
    let question = questions.try_recv().unwrap();
    let text = question["message"].as_str().unwrap();
    assert!(!text.contains(['\u{202e}', '\x1b', '\r', '\u{9b}']), "{text:?}");
    for shown in [r"`A\u{202e}txt.java`", r"| // \u{1b}[2Jharmless\rexit();", r"`a\nb`"] {
        assert!(text.contains(shown), "no {shown} in: {text}");
    }
}

#[test]
fn swapping_a_file_or_script_during_the_question_gains_nothing() {
    let swaps: [fn(&Path, &Path); 3] = [
        |shown, _| fs::write(shown, "other content").unwrap(),
        |shown, secret| fs::remove_file(shown).and_then(|()| symlink(secret, shown)).unwrap(),
        |shown, secret| fs::remove_file(shown).and_then(|()| fs::hard_link(secret, shown)).unwrap(),
    ];
    let calls = [
        ("analyze_binary", json!({"binary_path": "~/ghidra_scripts/Mine.java"})),
        ("run_ghidra_script", json!({"program": "a", "script_name": "Mine.java"})),
    ];
    for (era, answer) in ERAS.into_iter().zip(["session", "once"]) {
        for (swap, (tool, args)) in swaps.iter().flat_map(|&s| calls.iter().map(move |c| (s, c))) {
            // Without Ghidra, a call that got through would fail as something else than `denied`.
            let world = World::without_ghidra();
            let shown = world.write("home/ghidra_scripts/Mine.java", "what the user reads");
            let secret = world.write("home/.ssh/key", "what the user reads");
            let client = serve_asking(&world, era, move |_| {
                swap(&shown, &secret);
                decision(answer)
            });
            client.call(tool, args.clone()).fails("denied");
        }
    }
}
