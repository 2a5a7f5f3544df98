//! The log, as a security team reads it. Only one test of `tracing` needs Ghidra.

mod exporting;
mod listener;
mod pruning;
mod reading;
mod remembering;
mod replaying;
mod signing;
pub mod tracing;
mod verifying;
mod writing;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

pub use listener::Listener;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::guard::assert_ends;
use crate::proxy::{Scripted, tool};
use crate::support::{Client, Era, World, stderr, stdout};

pub const DEFAULT: &str = "version = 1\nextends = 'default'\n";

/// What a terminal, a page and a spreadsheet would each act on.
const HOSTILE: &str = "=cmd|'/c calc'!A1;@x <script>alert(1)</script>\x1b[2J\u{202e}\nforged";

/// A server that is taken for ReVa, whose tools read, edit, import, delete and run scripts.
pub fn upstream() -> Scripted {
    let taking = |name, args: &[&str]| {
        tool(name, args.iter().map(|arg| (*arg, json!({"type": "string"}))).collect())
    };
    let tools = [
        taking("list-project-files", &[]),
        taking("get-decompilation", &["programPath", "functionNameOrAddress"]),
        taking("set-comment", &["programPath", "comment"]),
        taking("import-file", &["path"]),
        taking("delete-structure", &["programPath"]),
        taking("run-script", &["programPath", "code"]),
        taking("edit-script", &["new_string"]),
    ];
    Scripted::offering(World::without_ghidra(), &tools)
}

/// The records of a day on which `alice` and `mallory` worked, and `bob` answered.
fn a_days_work() -> &'static [Value] {
    static RECORDS: LazyLock<Vec<Value>> = LazyLock::new(|| {
        let server = upstream();
        let world = &server.world;
        world.write("ws/app.bin", "made up");
        let answer = |client: &Client, answer, args: &Value| {
            let id = client.call("run-script", args.clone()).fails("approval_required").details;
            output(world, &["approvals", answer, id["id"].as_str().unwrap(), "--as", "bob"]);
            client.call("run-script", args.clone())
        };

        let alice = server.proxy(DEFAULT, &["--as", "alice", "--unattended"]);
        alice.call("import-file", json!({"path": "app.bin"})).ok();
        alice.call("get-decompilation", json!({"programPath": "/lib/app"})).ok();
        alice.call("set-comment", json!({"programPath": "/lib/app", "comment": "a parser"})).ok();
        answer(&alice, "allow", &json!({"programPath": "/lib/app", "code": "print(1)"})).ok();
        drop(alice);

        let mallory = server.proxy(DEFAULT, &["--as", "mallory", "--unattended"]);
        mallory.call("import-file", json!({"path": "~/.ssh/key"})).fails("denied");
        mallory.call("delete-structure", json!({"programPath": "/router"})).fails("denied");
        let hostile = json!({"programPath": HOSTILE.replace('/', ""), "comment": HOSTILE});
        mallory.call("set-comment", hostile).ok();
        mallory.call("set-comment", json!({HOSTILE: 1})).fails("invalid_arguments");
        let script = json!({"programPath": "/router", "code": "wipe()"});
        answer(&mallory, "deny", &script).fails("denied");
        drop(mallory);
        world.log()
    });
    &RECORDS
}

/// The lines of `records`, chained as `docs/audit-reference.md` says, by other code than the guard's.
pub fn chained(records: &[Value]) -> Vec<String> {
    let mut prev = "0".repeat(64);
    let line = |(record, seq): (&Value, u64)| {
        let mut record = record.clone();
        record.as_object_mut().unwrap().retain(|key, _| key != "prev" && key != "hash");
        (record["seq"], record["prev"]) = (seq.into(), prev.as_str().into());
        let hashed = record.to_string().strip_suffix('}').unwrap().to_owned();
        prev = sha256(&hashed);
        format!("{hashed},\"hash\":\"{prev}\"}}\n")
    };
    records.iter().zip(1..).map(line).collect()
}

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

const LOG_FILE: &str = "state/audit/000000000001.jsonl";

fn world_with_lines(lines: &[String]) -> World {
    let world = World::without_ghidra().env("TZ", "UTC");
    world.write(LOG_FILE, lines.concat());
    world
}

fn after_a_days_work() -> World {
    world_with_lines(&chained(a_days_work()))
}

/// What a command that must succeed prints.
#[track_caller]
pub fn output(world: &World, args: &[&str]) -> String {
    let output = world.run(args);
    assert!(output.status.success(), "{args:?}: {}", stderr(&output));
    stdout(&output)
}

#[track_caller]
fn json_lines(world: &World, args: &[&str]) -> Vec<Value> {
    output(world, args).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[track_caller]
pub fn assert_inert(text: &str) {
    assert!(!text.contains(['\x1b', '\u{202e}']) && !text.contains("\nforged"), "{text:?}");
}

/// A command that goes on until it is dropped.
pub struct Running {
    pub child: Child,
    lines: mpsc::Receiver<String>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let printed = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            printed.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    /// The next line that holds `text`.
    #[track_caller]
    pub fn line_with(&self, text: &str) -> String {
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(Duration::from_mins(2)).ok());
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no line with {text:?}"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
