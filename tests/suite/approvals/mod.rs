//! The queue of questions. What a client is asked itself is in `guard/approval.rs`.

mod announcing;
mod console;
mod queue;
mod quorum;
mod watching;

use serde_json::{Value, json};

use crate::audit::{DEFAULT, Listener, Running, assert_has, assert_inert, output, upstream};
use crate::guard::{POLICY, assert_ends, events, extending_default, upload, world_with};
use crate::support::{Client, World};
use crate::tools::lab::eventually;

const ASK_UPLOADS: &str = "[[ask]]\nname = 'uploads'\ntool = 'upload_binary'";

/// A machine on which uploads need approval, and an agent that does not wait for it.
fn unattended(tables: &str) -> (World, Client) {
    let world = world_with(&format!("{ASK_UPLOADS}\n{tables}"));
    let agent = world.serve(&["--unattended", "--as", "agent"]);
    (world, agent)
}

/// The id of the question that an upload raises.
#[track_caller]
fn asked(agent: &Client, filename: &str) -> String {
    upload(agent, filename).fails("approval_required").details["id"].as_str().unwrap().to_owned()
}

fn listed(world: &World) -> Vec<Value> {
    serde_json::from_str(&output(world, &["approvals", "list", "--json"])).unwrap()
}

/// The answers in the log, each as `answer approver`.
fn answers(world: &World) -> Vec<String> {
    let words = |event: &Value| format!("{} {}", event["answer"], event["approver"]);
    events(world, "approval").iter().map(|event| words(event).replace('"', "")).collect()
}
