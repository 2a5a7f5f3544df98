//! Teams on one server. `walk`, `engines` and `purge` need Ghidra.

mod callers;
mod engines;
mod paths;
mod purge;
mod quotas;
mod walk;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::guard::assert_ends;
use crate::http::{events, upload};
use crate::support::web::{Answer, Daemon, Visitor};
use crate::support::{World, stderr, stdout};
use crate::tools::lab::{assert_has, column, eventually, rows, text};

const POLICY: &str = "home/.config/ghidra-guard/policy.toml";
const CONFIG: &str = "home/.config/ghidra-guard/config.toml";
const ALLOW_ALL: &str = "version = 1\ndefault = 'allow'\n";
const TEAMS: &str = "ws/projects/headless-mcp.teams";

/// A machine without Ghidra, whose policy allows all but for `rules`.
fn world_with(rules: &str) -> World {
    let world = World::without_ghidra();
    world.write(POLICY, format!("{ALLOW_ALL}{rules}\n"));
    world
}

fn folder(world: &World, team: &str) -> PathBuf {
    world.root.join(TEAMS).join(team)
}

/// A server, and three callers named `ada`: of the teams `red` and `blue`, and of none.
fn serve(world: &World) -> (Daemon, [Visitor; 3]) {
    let names: [&[&str]; 3] = [&["ada", "--team", "red"], &["ada", "--team", "blue"], &["ada"]];
    let tokens = names.map(|name| world.token(name));
    let daemon = world.listen(&["--unattended"]);
    let visitors = tokens.map(|token| daemon.visitor(&token));
    (daemon, visitors)
}

fn call(visitor: &Visitor, tool: &str, args: Value) -> Answer {
    visitor.post(&format!("/api/{tool}"), args.to_string())
}

/// What a command that has to succeed prints.
#[track_caller]
fn run(world: &World, command: &str) -> String {
    let output = world.run(&Vec::from_iter(command.split(' ')));
    assert!(output.status.success(), "{command}: {}", stderr(&output));
    stdout(&output)
}

/// The teams whose JVM is running.
fn with_a_jvm(world: &World) -> Value {
    let all: Value = run(world, "status --json").parse().unwrap();
    let running = rows(&all).iter().filter(|status| status["engine"]["jvm_pid"].is_u64());
    running.map(|status| status["team"].clone()).collect()
}
