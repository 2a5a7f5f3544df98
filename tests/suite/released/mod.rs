//! What users of a release rely on: its interface, and the files that it wrote.
//! `tests/fixtures/released/README.md` describes the data.

mod archive;
mod compare;
mod interface;
mod making;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::audit::output;
use crate::proxy::{Scripted, tool};
use crate::support::{Client, Era, World};
use crate::tools::lab::{Server, assert_has, column, rows, text};

/// The folder of one release's files.
struct Release(PathBuf);

impl Release {
    fn named(name: &str) -> Self {
        Self(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released").join(name))
    }

    fn all() -> Vec<Self> {
        let entries = fs::read_dir(Self::named("").0).unwrap().map(|entry| entry.unwrap().path());
        let all = Vec::from_iter(entries.filter(|path| path.is_dir()).map(Self));
        assert!(!all.is_empty());
        all
    }

    /// A file that the release wrote.
    fn written(&self, name: &str) -> PathBuf {
        self.0.join("written").join(name)
    }

    fn json(&self, name: &str) -> Value {
        read_json(&self.written(name))
    }

    /// A file that the release read.
    fn given(&self, name: &str) -> Value {
        toml::from_str(&fs::read_to_string(self.0.join("given").join(name)).unwrap()).unwrap()
    }

    /// Puts the files that a user writes into `given`, beside the workspace.
    fn give(&self, world: World) -> World {
        copy(&self.0.join("given"), &world, "given");
        world
    }

    /// A machine without Ghidra that has the release's log, tokens, pins and approval.
    fn world(&self) -> World {
        let world = self.give(World::without_ghidra());
        copy(&self.written("state"), &world, "state");
        world
    }
}

fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn copy(folder: &Path, world: &World, to: &str) {
    for file in files_in(folder) {
        let name = file.strip_prefix(folder).unwrap().display();
        world.write(&format!("{to}/{name}"), fs::read(&file).unwrap());
    }
}

const LAYERS: [&str; 6] = [
    "--policy",
    "../given/policy.toml",
    "--policy",
    "../given/layer.toml",
    "--policy",
    "../given/observing.toml",
];

/// A call that the policy asks about, and that needs no Ghidra.
fn asked_call(world: &World, who: &str) -> std::process::Output {
    world.run(&[&["call", "list_uploads", "--unattended", "--as", who], &LAYERS[..]].concat())
}

fn allowing_all(world: &World, args: &[&str]) -> Command {
    world.write("allow-all.toml", "version = 1\ndefault = 'allow'\n");
    world.command(&[&args[..1], &["--policy", "../allow-all.toml"], &args[1..]].concat())
}

/// `proxy` with `flags`. Pins go by the server's command, so that is the same on every machine.
fn proxy_command(server: &Scripted, flags: &[&str]) -> Command {
    let start = format!("exec '{}' ../server/scripted.py ../server", *crate::proxy::PYTHON);
    server.world.write("ws/upstream.sh", start);
    let upstream = ["--", "sh", "upstream.sh"];
    allowing_all(&server.world, &[&["proxy", "--name", "example"], flags, &upstream].concat())
}

fn serve_with_own_tool(world: &World) -> Client {
    Client::start(
        allowing_all(world, &["serve", "--scripts", "../given/scripts"]),
        Era::Legacy,
        None,
    )
}

fn pinned_tools() -> [Value; 2] {
    let mut look = tool("look", json!({"at": {"type": "string"}}));
    look["annotations"] = json!({"readOnlyHint": true});
    [tool("run", json!({"do": {"type": "string"}, "result": {"type": "object"}})), look]
}
