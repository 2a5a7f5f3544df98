//! Plain `analyzeHeadless`, from the Ghidra that the server uses.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{World, stderr, stdout};

/// Runs it on the world's project, and returns its log.
pub fn analyze_headless(world: &World, args: &[&str]) -> String {
    // Ghidra 12 refuses the world's own path, in which a name starts with a dot.
    let plain = tempfile::Builder::new().prefix("headless").tempdir().unwrap();
    let projects = world.workspace.join("projects");
    fs::create_dir_all(&projects).unwrap();
    symlink(projects, plain.path().join("projects")).unwrap();

    let (ghidra, jdk) = installation(world);
    let mut command = if ghidra.is_dir() {
        Command::new(ghidra.join("support/analyzeHeadless"))
    } else {
        let mut java = Command::new(jdk.join("bin/java"));
        java.arg("-cp").arg(ghidra).arg("ghidra.JarRun");
        java
    };
    command.env_clear().env("HOME", &world.home).env("JAVA_HOME", &jdk);
    command.env("PATH", format!("{}:{}", jdk.join("bin").display(), env!("PATH")));
    command.env("JAVA_TOOL_OPTIONS", format!("-Duser.home={}", world.home.display()));
    command.arg(plain.path().join("projects")).arg("headless-mcp").args(args);
    let output =
        command.arg("-scriptPath").arg(world.home.join("ghidra_scripts")).output().unwrap();
    stdout(&output) + &stderr(&output)
}

/// The Ghidra and the JDK that `setup` recorded.
pub fn installation(world: &World) -> (PathBuf, PathBuf) {
    let command = world.command(&[]);
    let cache = command.get_envs().find(|(name, _)| *name == "GHIDRA_GUARD_CACHE");
    let record = Path::new(cache.unwrap().1.unwrap()).join("installation.json");
    let record: Value = serde_json::from_slice(&fs::read(record).unwrap()).unwrap();
    let path = |key: &str| PathBuf::from(record[key].as_str().unwrap());
    (path("ghidra"), path("jdk"))
}
