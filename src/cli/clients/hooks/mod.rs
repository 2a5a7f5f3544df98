//! Installing the guard's hook in a client, and finding out whether the client runs it. No client
//! warns of a hook that it passes over.

mod claude_code;
mod codex;
mod command;
mod gemini;
mod installed;
mod obstacle;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::installed::Installed;
pub use self::obstacle::Obstacle;
use super::client::Client;
use super::file;
use super::registration::Registration;
use crate::surfaces::hook;

/// A client's list of hooks that run before a tool call.
pub struct Hooks {
    pub client: Client,
    /// What `--client` takes.
    pub name: &'static str,
    pub file: PathBuf,
    format: hook::Client,
    event: &'static str,
}

impl Hooks {
    pub fn of(client: Client, home: &Path) -> Option<Self> {
        let (name, format, file, event) = match client {
            Client::ClaudeCode => {
                ("claude-code", hook::Client::ClaudeCode, "settings.json", "PreToolUse")
            }
            Client::Codex => ("codex", hook::Client::Codex, "hooks.json", "PreToolUse"),
            Client::Gemini => ("gemini", hook::Client::GeminiCli, "settings.json", "BeforeTool"),
            Client::Opencode | Client::Cursor | Client::Vscode => return None,
        };
        Some(Self { client, name, file: client.folder(home).join(file), format, event })
    }

    pub async fn install(&self, server: &Registration, folder: &Path) -> Result<Installed, String> {
        file::edit_json(&self.file, |root| installed::add(root, self.event, self.name, server))
            .map_err(|why| {
                format!("could not add the hook to {}: {why}", file::named(&self.file))
            })?;
        let lost = || format!("{} does not hold the hook that was added", file::named(&self.file));
        let hook = self.find(server)?.ok_or_else(lost)?;
        if self.client == Client::Codex {
            codex::trust(&hook, &self.file, folder).await.map_err(|why| {
                format!("Codex will not run the hook until you trust it with `/hooks`: {why}")
            })?;
        }
        Ok(hook)
    }

    /// The guard's hook, if the user's settings have one.
    pub fn find(&self, server: &Registration) -> Result<Option<Installed>, String> {
        Ok(installed::find(&file::read_json(&self.file)?, self.event, server))
    }

    /// Whether the client, started in `folder`, runs the hook and heeds it.
    pub async fn check(&self, hook: &Installed, folder: &Path) -> Result<(), Obstacle> {
        let set_up = format!("run `ghidra-guard setup --client {} --hook`", self.name);
        if let Err(said) = command::probe(&hook.text).await {
            let what = format!("its command does not start, or gives no answer ({said})");
            return Err(Obstacle::certain(what, format!("correct it, or {set_up}")));
        }
        if hook.command.format() != Some(self.format) {
            let fix = format!("give its command `--client {}`", self.name);
            return Err(Obstacle::certain("it does not answer in this client's format", fix));
        }
        let is_gemini = self.format == hook::Client::GeminiCli;
        hook.check_fields(Duration::from_millis(if is_gemini { 1 } else { 1000 }))?;
        match self.format {
            hook::Client::ClaudeCode => claude_code::check(&self.file, folder),
            hook::Client::Codex => codex::check(hook, &self.file, folder, &set_up).await,
            hook::Client::GeminiCli => gemini::check(hook, &self.file, folder),
        }
    }
}
