//! A program that has been run for its truth, and analysed without its symbols.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::builds::{BUILDS, Build};
use crate::support::Client;
use crate::workbench::{Workbench, number, output_of};

pub struct Recipe {
    pub build: Build,
    flags: Vec<&'static str>,
}

impl Recipe {
    /// The library needs a C++ runtime, and prints its calls through the compiler's hooks.
    pub fn all(is_library: bool) -> Vec<Self> {
        let recipe = |target, level, flags: &[_]| Self {
            build: Build { target, level },
            flags: flags.to_vec(),
        };
        if is_library {
            let hooks =
                ["-finstrument-functions", "-finstrument-functions-exclude-file-list=/c++/"];
            return ["x86_64-linux-gnu", "aarch64-linux-gnu"]
                .map(|it| recipe(it, "-O2", &hooks))
                .into();
        }
        let more = [
            recipe("i686-linux-gnu", "-O2", &["-fno-pie", "-no-pie"]),
            recipe("arm-linux-gnueabihf", "-O2", &[]),
            recipe("x86_64-pc-windows-msvc", "-O0", &[]),
            recipe("x86_64-pc-windows-msvc", "-O2", &[]),
            recipe("i686-pc-windows-msvc", "-O0", &[]),
            recipe("i686-pc-windows-msvc", "-O2", &[]),
        ];
        BUILDS.into_iter().map(|it| recipe(it.target, it.level, &[])).chain(more).collect()
    }
}

/// A line of `observe.h`.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub struct Fact {
    pub kind: String,
    pub name: String,
    pub text: String,
    pub a: u64,
    pub b: u64,
}

pub struct Subject<'a> {
    client: &'a Client,
    program: String,
    base: u64,
    is_thumb: bool,
    truth: Vec<Fact>,
}

impl<'a> Subject<'a> {
    pub fn new(bench: &'a Workbench, source: &Path, Recipe { build, flags }: &Recipe) -> Self {
        let (printed, program) = if build.target.ends_with("msvc") {
            let made = compile_for_windows(bench, source, *build);
            let imported = bench.client.call("analyze_binary", json!({"binary_path": made})).ok();
            (run_on_loader(bench, &made, *build), imported["program"].as_str().unwrap().to_owned())
        } else {
            let made =
                bench.compile(source, *build, &[flags.as_slice(), &["-w", "-lstdc++"]].concat());
            (output_of(&mut runner(&made, build.target)), bench.import(&made, *build).program)
        };
        let mut seen = BTreeSet::new();
        let lines = printed.lines().filter(|line| seen.insert(*line));
        let truth = lines.map(|line| {
            let words = Vec::from_iter(line.split('\t'));
            let [kind, name, text] = [0, 1, 2].map(|nth| words[nth].to_owned());
            Fact { kind, name, text, a: words[3].parse().unwrap(), b: words[4].parse().unwrap() }
        });
        let info = bench.client.call("get_program_info", json!({"program": program})).ok();
        let base = number(info["image_base"].as_str().unwrap());
        let is_thumb = build.target.starts_with("arm");
        Self { client: &bench.client, program, base, is_thumb, truth: truth.collect() }
    }

    pub fn facts(&self, kind: &'static str) -> impl Iterator<Item = &Fact> {
        self.truth.iter().filter(move |fact| fact.kind == kind)
    }

    /// Where Ghidra has a place that the program printed.
    pub fn place(&self, printed: u64) -> u64 {
        self.base + printed
    }

    /// The same for code.
    pub fn code(&self, printed: u64) -> u64 {
        self.place(printed) & !u64::from(self.is_thumb)
    }

    /// Null if the call fails, which then counts as a miss.
    pub fn ask(&self, tool: &str, mut args: Value) -> Value {
        args["program"] = json!(self.program);
        let response = self.client.call(tool, args);
        if response.0["result"]["isError"] == true { Value::Null } else { response.ok() }
    }

    pub fn function_around(&self, address: u64) -> Option<Value> {
        Some(self.ask("get_function_at", json!({"address": hex(address)}))).filter(Value::is_object)
    }
}

pub fn hex(address: u64) -> String {
    format!("{address:#x}")
}

pub fn address(value: &Value) -> u64 {
    number(value.as_str().unwrap().rsplit(':').next().unwrap())
}

pub fn rows(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn runner(program: &Path, target: &str) -> Command {
    let processor = match target.split('-').next().unwrap() {
        "x86_64" => return Command::new(program),
        "i686" => "i386",
        other => other,
    };
    let mut qemu = Command::new(format!("qemu-{processor}"));
    qemu.arg("-L").arg(format!("/usr/{target}")).arg(program);
    qemu
}

fn compile_for_windows(bench: &Workbench, source: &Path, build: Build) -> PathBuf {
    let name = format!("{}-{build}.exe", source.file_stem().unwrap().display());
    let made = bench.world.workspace.join(name);
    let imports =
        bench.source("runtime.def", "LIBRARY runtime.dll\nEXPORTS\nemit\nmalloc\n_purecall\n");
    let (library, object) = (imports.with_extension("lib"), source.with_extension("obj"));
    let machine = if build.target.starts_with("i686") { "i386" } else { "i386:x86-64" };
    output_of(
        Command::new("llvm-dlltool")
            .args(["-m", machine, "-d"])
            .arg(&imports)
            .arg("-l")
            .arg(&library),
    );
    let mut clang = Command::new("clang++");
    clang.args(["-target", build.target, build.level, "-w", "-fno-exceptions", "-fno-builtin"]);
    output_of(clang.args(["-fno-stack-protector", "-c"]).arg(source).arg("-o").arg(&object));
    let mut linker = Command::new("lld-link");
    linker.args(["/nodefaultlib", "/entry:main", "/subsystem:console", "/safeseh:no"]);
    output_of(linker.arg(format!("/out:{}", made.display())).arg(object).arg(library));
    made
}

fn run_on_loader(bench: &Workbench, program: &Path, build: Build) -> String {
    let target =
        if build.target.starts_with("i686") { "i686-linux-gnu" } else { "x86_64-linux-gnu" };
    let source = bench.source("run_pe.c", include_str!("programs/run_pe.c"));
    let flags: &[_] = if target.starts_with("i686") { &["-static"] } else { &[] };
    let loader = bench.compile(&source, Build { target, level: "-O0" }, flags);
    output_of(runner(&loader, target).arg(program))
}
