//! The HTTP surfaces, through the built command. Only some of `parity` and `drain` need Ghidra.

mod access;
pub mod agent;
mod approvals;
mod bad_input;
mod batches;
mod console;
mod drain;
mod keys;
mod limits;
mod metrics;
mod openapi;
mod parity;
mod sessions;
mod sign_in;
pub mod surface;
mod tls;
mod tokens;
mod uploads;

use serde_json::{Value, json};

use self::agent::Agent;
use crate::guard::assert_ends;
use crate::support::web::{Answer, Daemon, Visitor};
use crate::support::{Era, World, stdout};
use crate::tools::lab::{assert_has, column, eventually, text};

const ERAS: [Era; 2] = [Era::Legacy, Era::Stateless];
const KEY: &str = "made-up-key-for-tests";
const POLICY: &str = "home/.config/ghidra-guard/policy.toml";
const ALLOW_ALL: &str = "version = 1\ndefault = 'allow'";
const ASK_UPLOADS: &str = "[[ask]]\nname = 'uploads'\ntool = 'upload_binary'";
/// A call that succeeds without Ghidra.
const LIST: &str = "/api/list_uploads";

/// A machine without Ghidra that has the shared key, and the default policy with `rules`.
fn world_with(rules: &str) -> World {
    let world = World::without_ghidra().env("GHMCP_API_KEY", KEY);
    world.write(POLICY, format!("version = 1\nextends = 'default'\n{rules}\n"));
    world
}

pub fn upload(visitor: &Visitor, query: &str, content: impl AsRef<[u8]>) -> Answer {
    visitor.post(&format!("/api/upload?filename={query}"), content)
}

fn upload_args(filename: &str) -> Value {
    json!({"filename": filename, "content_base64": "AAEC"})
}

/// Every file below the project's folder, hidden or not, by name.
fn stored(world: &World) -> Vec<String> {
    let entries = walkdir::WalkDir::new(world.workspace.join("projects")).sort_by_file_name();
    let files = entries.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let names = files.map(|file| file.file_name().to_str().unwrap().to_owned());
    names.filter(|name| name != ".gitignore").collect()
}

pub fn events(world: &World, event: &str) -> Value {
    world.log().into_iter().filter(|record| record["event"] == event).collect()
}

/// The value of one series of `/metrics`, without the common start of its name.
fn metric(visitor: &Visitor, series: &str) -> Option<f64> {
    let (page, start) = (visitor.get("/metrics").body, format!("ghidra_guard_{series} "));
    page.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
}

fn open_question(world: &World) -> String {
    eventually("a question is open", || {
        let listed = stdout(&world.run(&["approvals", "list", "--json"]));
        let first = serde_json::Deserializer::from_str(&listed).into_iter::<Value>().next();
        let first = first.map(Result::unwrap).unwrap_or_default();
        first.get(0).unwrap_or(&first)["id"].as_str().map(str::to_owned)
    })
}

#[track_caller]
fn assert_does_not_start(world: &World, flags: &[&str], saying: &str) {
    assert_ends(&world.run(&[&["serve", "--http", "--port", "0"], flags].concat()), 2, saying);
}
