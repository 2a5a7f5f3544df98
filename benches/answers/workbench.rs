//! Compiling a program, stripping it, and asking a server about it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::builds::Build;
use crate::support::{Client, World, stderr, stdout};

/// One server, with the default policy and the sandbox on.
pub struct Workbench {
    pub client: Client,
    pub world: World,
}

/// A stripped program that the server has analysed.
pub struct Subject<'a> {
    client: &'a Client,
    pub program: String,
    /// The same build with its symbols, which the server never sees.
    pub unstripped: PathBuf,
    build: Build,
    /// What Ghidra has added to the file's addresses.
    pub shift: u64,
}

/// What a command that must succeed prints.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, stderr(&output));
    stdout(&output)
}

/// An address as Ghidra or binutils print it.
pub fn number(hex: &str) -> u64 {
    u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap()
}

impl Workbench {
    pub fn new() -> Self {
        let world = World::new();
        Self { client: world.serve(&[]), world }
    }

    /// Writes a source file, for [`Self::compile`].
    pub fn source(&self, file: &str, text: &str) -> PathBuf {
        self.world.write(&format!("builds/{file}"), text)
    }

    /// `flags` follow the source, so they may name libraries and more sources.
    pub fn compile(&self, source: &Path, build: Build, flags: &[&str]) -> PathBuf {
        let name = source.file_stem().unwrap().display();
        let made = self.world.write(&format!("builds/{name}-{build}"), "");
        let mut compiler = Command::new(build.tool("gcc"));
        output_of(compiler.arg(build.level).arg(source).args(flags).arg("-o").arg(&made));
        made
    }

    /// Has a stripped copy of what [`Self::compile`] made analysed.
    pub fn import(&self, unstripped: &Path, build: Build) -> Subject<'_> {
        let stripped = self.world.workspace.join(unstripped.file_name().unwrap());
        output_of(Command::new(build.tool("strip")).arg(unstripped).arg("-o").arg(&stripped));
        let imported = self.client.call("analyze_binary", json!({"binary_path": stripped})).ok();
        let program = imported["program"].as_str().unwrap().to_owned();
        let info = self.client.call("get_program_info", json!({"program": program})).ok();
        let header = output_of(Command::new(build.tool("objdump")).arg("-f").arg(unstripped));
        let is_moved = header.contains("DYNAMIC");
        let shift = if is_moved { number(info["image_base"].as_str().unwrap()) } else { 0 };
        Subject { client: &self.client, program, unstripped: unstripped.to_owned(), build, shift }
    }
}

impl Subject<'_> {
    /// The result of a call about this program, which must succeed.
    pub fn ask(&self, tool: &str, mut args: Value) -> Value {
        args["program"] = json!(self.program);
        self.client.call(tool, args).ok()
    }

    /// Where Ghidra has each symbol that stripping took away.
    pub fn symbols(&self) -> BTreeMap<String, u64> {
        let mut nm = Command::new(self.build.tool("nm"));
        let listing = output_of(nm.arg("--defined-only").arg(&self.unstripped));
        let symbol = |line: &str| {
            let words = Vec::from_iter(line.split(' '));
            (words[2].to_owned(), number(words[0]) + self.shift)
        };
        listing.lines().map(symbol).collect()
    }
}
