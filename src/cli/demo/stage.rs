//! The temporary machine that the demo plays on. Of the user's, it touches only the cache.

use std::path::PathBuf;
use std::process::Stdio;
use std::{env, fs, io};

use tempfile::TempDir;
use tokio::process::Command;

use crate::config::settings::Settings;
use crate::engine::install::Installation;

pub const CRACKME: &str = "crackme";
pub const SECRET: &str = "~/.ssh/id_ed25519";
pub const SCRIPT: &str = "Unscramble.java";

/// Harmless to the demo, and needed by a large binary or an unusual system.
const PASSED_ON: [&str; 4] = ["ANALYZE_TIMEOUT_S", "GHIDRA_GUARD_HEAP_MB", "PATH", "TMPDIR"];

pub struct Stage {
    folder: TempDir,
    program: PathBuf,
    variables: [(&'static str, PathBuf); 5],
}

impl Stage {
    pub fn set(installation: &Installation, settings: &Settings) -> io::Result<Self> {
        let folder = TempDir::with_prefix("ghidra-guard-demo-")?;
        let (home, workspace) = (folder.path().join("home"), folder.path().join("workspace"));
        let files: [(_, &[u8]); 3] = [
            (workspace.join(CRACKME), crate::engine::CRACKME),
            (home.join(SECRET.trim_start_matches("~/")), b"made up for the demo\n"),
            (home.join("ghidra_scripts").join(SCRIPT), include_bytes!("Unscramble.java")),
        ];
        for (file, content) in files {
            fs::create_dir_all(file.parent().unwrap_or(&file))?;
            fs::write(file, content)?;
        }
        let variables = [
            ("HOME", home),
            ("GHIDRA_GUARD_HOME", folder.path().join("state")),
            ("GHIDRA_GUARD_CACHE", settings.cache.clone()),
            ("GHIDRA_INSTALL_DIR", installation.ghidra.path.clone()),
            ("JAVA_HOME", installation.jdk.home.clone()),
        ];
        Ok(Self { folder, program: env::current_exe()?, variables })
    }

    /// `ghidra-guard` with these arguments, as the stage's user.
    pub fn command(&self, args: &[&str]) -> Command {
        let passed_on = PASSED_ON.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(&self.program);
        command.args(args).current_dir(self.folder.path().join("workspace"));
        command.env_clear().envs(passed_on).envs(self.variables.clone());
        // Nothing is to outlive the folder.
        command.env("GHIDRA_GUARD_IDLE_S", "0");
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Where the server's stderr goes.
    pub fn server_log(&self) -> PathBuf {
        self.folder.path().join("server.log")
    }
}
