//! ghidra-guard against its peers, each through real stdio MCP, with the default policy, the log
//! and the sandbox on. Every timed answer is checked. docs/performance.md says how to run it.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod code;
mod dialect;
#[path = "../../tests/suite/engine/headless.rs"]
mod headless;
mod memory;
mod overhead;
mod plain_ghidra;
mod rhythm;
mod session;
#[allow(dead_code, unused_imports, clippy::string_slice)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod times;

use std::env;
use std::path::{Path, PathBuf};

use self::dialect::Dialect;
use self::times::compare;

/// Every Debian has them. The others have 10 and 17 times the functions. All are C, since
/// pyghidra-mcp refuses the address of a function that has a mangled name too.
const BINARIES: [&str; 3] = [
    "/bin/ls",
    "/usr/lib/x86_64-linux-gnu/libgnutls.so.30",
    "/usr/lib/x86_64-linux-gnu/libp11-kit.so.0",
];

fn main() {
    let given: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    match given.first().map(String::as_str) {
        Some(overhead::AS_UPSTREAM) => overhead::serve(),
        Some("overhead") => overhead::measure(),
        Some("code") => code::measure(),
        Some(_) => given.iter().for_each(|binary| measure(binary.as_ref())),
        None => {
            BINARIES.iter().for_each(|binary| measure(binary.as_ref()));
            overhead::measure();
            code::measure();
        }
    }
}

fn measure(binary: &Path) {
    let binary = binary.canonicalize().unwrap();
    let mut ours = session::Session::new(Dialect::Ours, &binary);
    ours.import();
    let subject = ours.subject();
    ours.read(&subject);
    let mut theirs = env::var_os("PYGHIDRA_MCP").map(|command| {
        let mut theirs = session::Session::new(Dialect::Pyghidra(PathBuf::from(command)), &binary);
        theirs.import();
        theirs.read(&subject);
        theirs
    });

    let route = rhythm::route(&ours, &subject);
    let mut servers = Vec::from_iter([&mut ours].into_iter().chain(&mut theirs));
    servers.iter().for_each(|server| server.warm_up(&subject));
    rhythm::measure(&mut servers, &route);
    for server in servers {
        server.edit(&subject);
        server.figures.sort_by_key(|(name, _)| !name.starts_with("Loop"));
    }
    println!("\n{}: {} functions", binary.display(), subject.functions);
    compare(&ours.figures, "pyghidra-mcp", theirs.as_ref().map(|theirs| &*theirs.figures));

    let plain = plain_ghidra::measure(&binary, &subject);
    ours.import_small_files();
    let is_shared = |name: &str| plain.iter().any(|(theirs, _)| theirs == name);
    ours.figures.retain(|(name, _)| is_shared(name));
    compare(&ours.figures, "analyzeHeadless", Some(&plain));
}
