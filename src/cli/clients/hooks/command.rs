//! The line of shell that a client runs as the hook.

use std::fmt;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use clap::ValueEnum;
use policy::text::visible;
use regex::Regex;
use serde_json::json;
use tokio::process::Command;
use tokio::time::timeout;

use super::super::registration::Registration;
use crate::config::invocation::shell_words;
use crate::surfaces::hook::{Client, PROBE};

/// A client runs the call after any other status, such as the shell's for a missing program.
const OR_BLOCK: &str = " || exit 2";
const OPERATORS: [char; 5] = [';', '&', '|', '<', '>'];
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
        let is_ours = server.may_replace(shlex::split(program)?.first()?)
            && !before.trim_start().starts_with('#');
        is_ours.then(|| Self {
            before: before.into(),
            program: program.into(),
            flags: flags.into(),
        })
    }

    pub(super) fn updated(mut self, server: &Registration) -> Self {
        self.program = shell_words([server.command.as_str()]);
        let is_plain = !has_operators(&self.before);
        for (name, value) in server.env.iter().rev() {
            if !self.before.contains(&format!("{name}=")) {
                let at = if is_plain { 0 } else { self.before.len() };
                self.before.insert_str(at, &format!("{name}={} ", shell_words([value.as_str()])));
            }
        }
        if !self.values("--guarded").contains(&server.name) {
            self.flags.insert_str(0, &format!(" --guarded {}", server.name));
        }
        if !has_operators(&self.flags) {
            self.flags += OR_BLOCK;
        }
        self
    }

    pub(super) fn format(&self) -> Option<Client> {
        Client::from_str(self.values("--client").first()?, false).ok()
    }

    fn values(&self, flag: &str) -> Vec<String> {
        let words = shlex::split(&self.flags).unwrap_or_default();
        let mut words = words.iter().flat_map(|word| word.splitn(2, '='));
        let mut values = Vec::new();
        while words.any(|word| word == flag) {
            values.extend(words.next().map(|value| value.trim_end_matches(OPERATORS).to_owned()));
        }
        values
    }
}

impl fmt::Display for HookCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} hook{}", self.before, self.program, self.flags)
    }
}

/// Runs the whole line as a client would. The error is what it said instead of an answer.
pub(super) async fn probe(line: &str) -> Result<(), String> {
    let event = json!({"tool_name": PROBE, "tool_input": {}});
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"echo "$1" | /bin/sh -c "$0""#, line, &event.to_string()]);
    let run = timeout(START_LIMIT, shell.stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let output = run.map_err(|_| "it takes too long")?.map_err(|error| error.to_string())?;
    if output.status.success() && String::from_utf8_lossy(&output.stdout).contains(PROBE) {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(said.lines().next().map_or("it prints nothing".into(), |line| visible(line).into_owned()))
}

/// Whether `text` is more than words. The guard cannot tell where in that an addition belongs.
fn has_operators(text: &str) -> bool {
    let words = shlex::split(&text.replace('#', ";")).unwrap_or_default();
    let is_assignment =
        |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.contains(OPERATORS));
    words.iter().any(|word| word.contains(OPERATORS) && !is_assignment(word))
}

#[cfg(test)]
mod tests {
    use super::{HookCommand, Registration};

    #[test]
    fn a_fuzzed_shell_line_is_not_ours_or_is_kept_as_it_was_typed() {
        let server = Registration {
            name: "ghidra".into(),
            command: "/bin/ghidra-guard".into(),
            env: vec![("A", "b c".into())],
        };
        let seed = "B='c d' /opt/ghidra-guard hook --guarded=a --client codex || exit 2";
        fuzz::texts(&[seed], 2000, |line| {
            if let Some(command) = HookCommand::parse(line, &server) {
                assert!(command.to_string().split_whitespace().eq(line.split_whitespace()));
                assert!(command.updated(&server).to_string().contains("/bin/ghidra-guard"));
            }
        });
    }
}
