//! Telling people of a new question.

use std::fs;

use super::*;

#[test]
fn a_command_and_a_webhook_hear_of_each_new_question_once() {
    let (webhook, world) = (Listener::new(), world_with(ASK_UPLOADS));
    let heard = world.root.join("heard");
    let world = world
        .env("GHIDRA_GUARD_ANNOUNCE_COMMAND", format!("tee -a '{}'", heard.display()))
        .env("GHIDRA_GUARD_ANNOUNCE_WEBHOOK", webhook.url() + "/hook");
    let agent = world.serve(&["--unattended"]);
    let key = format!("ghp_{:036}", 7);
    for (filename, count) in [("a", 1), (key.as_str(), 2)] {
        // The webhook has not answered yet, and neither call waits for it.
        let id = asked(&agent, filename);
        asked(&agent, filename);
        let (head, notice) = webhook.take(200);
        assert!(head.starts_with("POST /hook "));
        assert_eq!((&notice["id"], &notice["tool"]), (&json!(id), &json!("upload_binary")));
        assert!(!notice.to_string().contains(&key));
        let lines = eventually("the command", || {
            fs::read_to_string(&heard).ok().filter(|lines| lines.ends_with(&format!("{notice}\n")))
        });
        assert_eq!(lines.lines().count(), count);
    }
}

#[test]
fn an_announcement_that_fails_is_only_a_warning() {
    let (webhook, world) = (Listener::new(), world_with(ASK_UPLOADS));
    let world = world
        .env("GHIDRA_GUARD_ANNOUNCE_COMMAND", "false")
        .env("GHIDRA_GUARD_ANNOUNCE_WEBHOOK", webhook.url());
    let agent = world.serve(&["--unattended"]);
    let id = asked(&agent, "a");
    webhook.take(500);
    agent.wait_for_stderr("`announce_command` failed");
    agent.wait_for_stderr("`announce_webhook` failed: it said 500");
    output(&world, &["approvals", "allow", &id]);
    upload(&agent, "a").ok();
}
