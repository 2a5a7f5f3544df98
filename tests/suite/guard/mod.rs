//! The guard, through the built command. Only `real_ghidra` and `sandbox` need Ghidra.

mod approval;
mod commands;
pub mod hook;
mod hook_commands;
mod limits;
mod loading;
mod origins;
mod protocol;
mod quirks;
mod real_ghidra;
mod reload;
mod sandbox;
mod settings;

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{Client, Era, Response, World, stderr, stdout};

pub const ERAS: [Era; 2] = [Era::Legacy, Era::Stateless];

/// Where `world` keeps the user's policy, which every command then uses.
pub const POLICY: &str = "home/.config/ghidra-guard/policy.toml";

pub fn extending_default(rules: &str) -> String {
    format!("version = 1\nextends = \"default\"\n{rules}\n")
}

/// A machine without Ghidra, whose policy is the default with `rules`.
pub fn world_with(rules: &str) -> World {
    let world = World::without_ghidra();
    world.write(POLICY, extending_default(rules));
    world
}

fn serve_in(world: &World, era: Era) -> Client {
    Client::start(world.command(&["serve"]), era, None)
}

/// `serve`, and a client whose user is `approver`.
fn serve_asking(
    world: &World,
    era: Era,
    approver: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static,
) -> Client {
    Client::start(world.command(&["serve"]), era, Some(Arc::new(approver)))
}

fn decision(word: &str) -> Option<Value> {
    Some(json!({"action": "accept", "content": {"decision": word}}))
}

/// A call that succeeds without Ghidra.
pub fn list_uploads(client: &Client) -> Response {
    client.call("list_uploads", json!({}))
}

/// A call that changes something without Ghidra.
pub fn upload(client: &Client, filename: &str) -> Response {
    client.call("upload_binary", json!({"filename": filename, "content_base64": "AAEC"}))
}

pub fn events(world: &World, event: &str) -> Vec<Value> {
    world.log().into_iter().filter(|record| record["event"] == event).collect()
}

fn warning_codes(result: &Value) -> Vec<&str> {
    let warnings = result["warnings"].as_array().into_iter().flatten();
    warnings.map(|warning| warning["code"].as_str().unwrap()).collect()
}

pub fn run_with_input(mut command: Command, input: &str) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A command that refuses to start does not read it.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

#[track_caller]
pub fn assert_ends(output: &Output, status: i32, saying: &str) {
    let printed = stdout(output) + &stderr(output);
    assert_eq!(output.status.code(), Some(status), "{printed}");
    assert!(printed.contains(saying), "no {saying:?} in: {printed}");
}
