//! Emulation and hidden strings, on generated programs and on ones that nothing was tuned on.

mod calls;
mod functions;
mod instructions;
mod secrets;
mod strings;

use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use self::calls::{Call, Tally};
pub use self::instructions::measure as measure_instructions;
use crate::builds::Build;
use crate::cost::Cost;
use crate::workbench::{Workbench, output_of};

const TARGETS: [&str; 6] = [
    "x86_64-linux-gnu",
    "aarch64-linux-gnu",
    "arm-linux-gnueabihf",
    "i686-linux-gnu",
    "x86_64-w64-mingw32",
    "i686-w64-mingw32",
];
const NATIVE: Build = Build { target: TARGETS[0], level: "-O0" };
const HEADERS: [&str; 5] = ["ctype", "stdint", "stdio", "stdlib", "string"];
const RENAME: &str = "#define main real_main\n";
const FLAGS: [&str; 3] = ["-w", "-fwrapv", "-fstack-protector-strong"];

/// Not one that was used while the emulator was written.
const SEED: u64 = 2027;
const FUNCTIONS: usize = 90;
const STRINGS: usize = 42;

/// The words are a set (`generated`, `shaped` or `libraries`), and a part of the names of builds.
pub fn measure(bench: &Workbench, words: &[String]) {
    let is_wanted = |set| words.first().is_none_or(|wanted| wanted == set);
    let builds =
        TARGETS.iter().flat_map(|&target| ["-O0", "-O2"].map(|level| Build { target, level }));
    let builds =
        builds.filter(|build| words.get(1).is_none_or(|part| build.to_string().contains(part)));
    let builds = Vec::from_iter(builds);
    if is_wanted("generated") {
        let mut rng = Rng::with_seed(SEED);
        let (pure, cases) = functions::generate(&mut rng, FUNCTIONS);
        let headers = HEADERS.map(|name| format!("#include <{name}.h>\n")).concat();
        let source = headers + &pure + &secrets::generate(&mut rng, STRINGS);
        measure_program(bench, "generated", &source, &cases, &builds);
    }
    if is_wanted("shaped") {
        let (pure, strings) = (include_str!("shaped/pure.c"), include_str!("shaped/strings.c"));
        let source =
            format!("#undef main\n#define main unused\n{pure}#undef main\n{RENAME}{strings}");
        let cases = lines(include_str!("shaped/pure.jsonl"));
        measure_program(bench, "shaped", &source, &cases, &builds);
    }
    if is_wanted("libraries") {
        measure_libraries(bench);
    }
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn caller(bench: &Workbench) -> PathBuf {
    bench.compile(&bench.source("native.c", include_str!("native.c")), NATIVE, &[])
}

/// Analysis finds few of the functions that nothing calls, so a new `main` seems to call them.
fn calling_each(source: &str, cases: &[Value]) -> String {
    let call = |case: &Value| {
        format!("kept = ((int (*)(void)){})(); ", case["function"].as_str().unwrap())
    };
    let calls: String = cases.iter().map(call).collect();
    format!(
        "{RENAME}{source}#undef main\nint main(int count, char **words) {{\n\
         volatile int kept;\nif (count > 99) {{ {calls}}}\nreturn real_main(count, words);\n}}\n"
    )
}

fn measure_program(bench: &Workbench, name: &str, source: &str, cases: &[Value], builds: &[Build]) {
    let source = &bench.source(&format!("{name}.c"), &calling_each(source, cases));
    let printed = output_of(&mut Command::new(bench.compile(source, NATIVE, &FLAGS)));
    let library = bench.compile(source, NATIVE, &[&FLAGS[..], &["-shared", "-fPIC"]].concat());
    let caller = caller(bench);
    let calls = Vec::from_iter(cases.iter().map(|case| Call::native(&caller, &library, case)));
    println!("\n{name}");
    for &build in builds {
        let mut made = bench.compile(source, build, &FLAGS);
        let is_windows = build.target.contains("mingw");
        if is_windows {
            made.as_mut_os_string().push(".exe");
        }
        let (subject, analysis) = Cost::of(&bench.client, || bench.import(&made, build));
        let symbols = subject.symbols();
        let address = |name: &str| {
            let found = symbols.get(name).or_else(|| symbols.get(&format!("_{name}"))).unwrap();
            // The lowest bit of a symbol of ARM says that it is in Thumb.
            format!("{:#x}", found & !u64::from(build.target.starts_with("arm")))
        };
        println!("{build}");
        strings::report(bench, &subject, &printed, analysis);
        if is_windows {
            strings::report_floss(&bench.world.workspace.join(made.file_name().unwrap()), &printed);
        }
        // Analysis still misses some. A user would make them too.
        let make =
            |call: &Call| json!({"kind": "create_function", "address": address(call.function())});
        subject.ask("apply_edits", json!({"edits": Vec::from_iter(calls.iter().map(make))}));
        let mut tally = Tally::default();
        calls.iter().for_each(|call| tally.add(&subject, &address(call.function()), call));
        println!("  functions: {tally}");
    }
}

fn measure_libraries(bench: &Workbench) {
    let (cases, caller) = (lines(include_str!("shaped/libraries.jsonl")), caller(bench));
    println!("\nlibraries");
    for cases in cases.chunk_by(|a, b| a["library"] == b["library"]) {
        let name = cases[0]["library"].as_str().unwrap();
        let library = Path::new("/usr/lib/x86_64-linux-gnu").join(name);
        let subject = bench.import(&library, NATIVE);
        let mut tally = Tally::default();
        for call in cases.iter().map(|case| Call::native(&caller, &library, case)) {
            tally.add(&subject, call.function(), &call);
        }
        println!("{name}: {tally}");
    }
}
