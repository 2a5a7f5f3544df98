//! How a client has to start this server.

use std::path::{self, Path};
use std::{env, io};

use crate::config::invocation::{self, PROGRAM, shell_words};

/// These move the guard's folders, and some clients start a server without them.
const PASSED_ON: [&str; 6] = [
    "GHIDRA_GUARD_CACHE",
    "GHIDRA_GUARD_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

pub struct Registration {
    pub name: String,
    /// Absolute, since a client that is started from a desktop has a short `PATH`.
    pub command: String,
    pub env: Vec<(&'static str, String)>,
}

impl Registration {
    pub const DEFAULT_NAME: &str = "ghidra";
    pub(super) const ARGUMENTS: &[&str] = &["serve", "--compact", "--tools", "core"];

    pub fn of_this_program(name: &str) -> io::Result<Self> {
        let value = |name| path::absolute(env::var_os(name)?).ok()?.to_str().map(String::from);
        Ok(Self {
            name: name.to_owned(),
            command: invocation::program()?.to_string_lossy().into_owned(),
            env: PASSED_ON.into_iter().filter_map(|name| Some((name, value(name)?))).collect(),
        })
    }

    /// Whether an existing entry with this command is an earlier registration of ours.
    pub fn may_replace(&self, command: &str) -> bool {
        command == self.command || Path::new(command).ends_with(PROGRAM)
    }

    pub fn instructions(&self) -> String {
        let variables = self.env.iter().map(|(name, value)| format!("--env={name}={value}"));
        let mut words = vec![self.name.clone()];
        words.extend(variables.chain(["--".into(), self.command.clone()]));
        words.extend(Self::ARGUMENTS.iter().copied().map(String::from));
        let program = shell_words([self.command.as_str()]);
        let words = shell_words(words.iter().map(String::as_str));
        format!(
            "Register the server with your client (claude-code, codex, gemini, opencode, cursor or vscode):\n\
             \n  {program} setup --client NAME\n\n\
             or through the client's own command, such as:\n\
             \n  claude mcp add --transport stdio --scope user {words}"
        )
    }
}
