//! The guard in front of other servers.

mod faults;
mod limits;
mod pins;
mod profiles;
mod protocol;
mod replies;
mod servers;
mod subscriptions;
mod translate;
mod transports;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Client, Era, World};
use crate::tools::lab::eventually;

const ERAS: [Era; 2] = [Era::Legacy, Era::Stateless];
const ALLOW_ALL: &str = "version = 1\ndefault = \"allow\"\n";
/// The default policy, but tools without a profile run unasked.
const TRUSTING: &str = "version = 1\nextends = \"default\"\n\
                        [[allow]]\nname = \"unfamiliar\"\neffect = \"unknown\"\n";

/// The interpreter itself, since a version manager's shim needs the real home folder.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let found = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(found.expect("the proxy's tests need python3").stdout).unwrap().trim().into()
});

pub fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "description": "Does it.", "inputSchema": {"type": "object", "properties": properties}})
}

/// `scripted.py` on a machine without Ghidra.
pub struct Scripted {
    pub world: World,
    folder: PathBuf,
}

impl Scripted {
    /// With one tool, `run`, whose argument `do` picks a behaviour.
    fn new() -> Self {
        Self::offering(World::without_ghidra().capped(), &[tool("run", json!({}))])
    }

    pub fn offering(world: World, tools: &[Value]) -> Self {
        let script = world.write("server/scripted.py", include_str!("scripted.py"));
        let scripted = Self { world, folder: script.parent().unwrap().to_owned() };
        scripted.offer(tools);
        scripted
    }

    fn offer(&self, tools: &[Value]) {
        self.world.write("server/tools.json", json!(tools).to_string());
    }

    /// Fields for its handshake.
    fn greet_with(&self, fields: Value) {
        self.world.write("server/hello.json", fields.to_string());
    }

    /// For each tool, some text in its arguments, and the MCP result that it then gives.
    fn answer(&self, answers: &[(&str, &str, Value)]) {
        self.world.write("server/answers.json", json!(answers).to_string());
    }

    fn command_line(&self, transport: &str, era: Era) -> Vec<String> {
        let era = if era == Era::Legacy { "legacy" } else { "stateless" };
        let (script, folder) = (self.folder.join("scripted.py"), &self.folder);
        [&PYTHON, script.to_str().unwrap(), folder.to_str().unwrap(), transport, era]
            .map(String::from)
            .into()
    }

    /// `proxy` with `flags`, under `policy`.
    fn guard(&self, policy: &str, flags: &[&str]) -> Command {
        let policy = self.world.write("policy.toml", policy);
        self.world.command(&[&["proxy", "--policy", policy.to_str().unwrap()], flags].concat())
    }

    pub fn guard_starting_it(&self, policy: &str, flags: &[&str], era: Era) -> Command {
        let mut command = self.guard(policy, flags);
        command.arg("--").args(self.command_line("stdio", era));
        command
    }

    pub fn proxy(&self, policy: &str, flags: &[&str]) -> Client {
        Client::start(self.guard_starting_it(policy, flags, Era::Legacy), Era::Legacy, None)
    }

    fn received(&self) -> Vec<Value> {
        let lines = fs::read_to_string(self.folder.join("received")).unwrap_or_default();
        lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The parameters of each message with this method that reached the server.
    fn got(&self, method: &str) -> Vec<Value> {
        self.received()
            .into_iter()
            .filter(|m| m["method"] == method)
            .map(|m| m["params"].clone())
            .collect()
    }

    pub fn calls(&self) -> Vec<String> {
        self.got("tools/call")
            .iter()
            .map(|params| params["name"].as_str().unwrap().into())
            .collect()
    }

    fn starts(&self) -> Vec<u64> {
        self.received().iter().filter_map(|message| message["started"].as_u64()).collect()
    }
}

/// Without the two for code, which come last.
fn names(client: &Client) -> Vec<String> {
    let tools = client.tools();
    let mut names =
        Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()));
    assert_eq!(names.split_off(names.len() - 2), ["run_code", "describe_tools"]);
    names
}

/// The upstream's, and the client's.
fn pairs_of_eras() -> impl Iterator<Item = (Era, Era)> {
    ERAS.into_iter().flat_map(|theirs| ERAS.map(|clients| (theirs, clients)))
}
