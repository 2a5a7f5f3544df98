//! The line of shell that a client runs as the hook.

use std::fmt;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use clap::ValueEnum;
use regex::Regex;
use tokio::process::Command;
use tokio::time::timeout;

use super::super::registration::Registration;
use crate::config::invocation::shell_words;
use crate::surfaces::hook::Client;

/// A client runs the call after any other status, such as the shell's for a missing program.
const OR_BLOCK: &str = " || exit 2";
const START_LIMIT: Duration = Duration::from_secs(30);

static PARTS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let word = r#"(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+"#;
    Regex::new(&format!(r"(?s)^(\s*(?:{word}\s+)*?)({word})\s+hook(\s.*)$")).ok()
});

/// Each part is shell text, so that what the user added stays as it was typed.
pub struct HookCommand {
    /// Variables, or a wrapper.
    before: String,
    program: String,
    flags: String,
}

impl HookCommand {
    pub(super) fn new(client: &str, server: &Registration) -> Self {
        let flags = format!(" --client {client}");
        Self { before: String::new(), program: String::new(), flags }.updated(server)
    }

    /// None for a command that is not the guard's hook.
    pub(super) fn parse(text: &str, server: &Registration) -> Option<Self> {
        let (_, [before, program, flags]) = PARTS.as_ref()?.captures(text)?.extract();
        let is_ours = server.may_replace(shlex::split(program)?.first()?);
        is_ours.then(|| Self {
            before: before.into(),
            program: program.into(),
            flags: flags.into(),
        })
    }

    pub(super) fn updated(mut self, server: &Registration) -> Self {
        self.program = shell_words([server.command.as_str()]);
        for (name, value) in server.env.iter().rev() {
            if !self.before.contains(&format!("{name}=")) {
                self.before.insert_str(0, &format!("{name}={} ", shell_words([value.as_str()])));
            }
        }
        if !self.values("--guarded").contains(&server.name) {
            self.flags.insert_str(0, &format!(" --guarded {}", server.name));
        }
        if !self.flags.ends_with(OR_BLOCK) {
            self.flags += OR_BLOCK;
        }
        self
    }

    pub(super) fn format(&self) -> Option<Client> {
        Client::from_str(self.values("--client").first()?, false).ok()
    }

    /// Asks for the version, as a judged call would be written to the log.
    pub(super) async fn starts(&self) -> bool {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("{}{} --version", self.before, self.program));
        shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
        matches!(timeout(START_LIMIT, shell.status()).await, Ok(Ok(status)) if status.success())
    }

    fn values(&self, flag: &str) -> Vec<String> {
        let words = shlex::split(&self.flags).unwrap_or_default();
        let mut words = words.iter().flat_map(|word| word.splitn(2, '='));
        let mut values = Vec::new();
        while words.any(|word| word == flag) {
            values.extend(words.next().map(String::from));
        }
        values
    }
}

impl fmt::Display for HookCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} hook{}", self.before, self.program, self.flags)
    }
}
