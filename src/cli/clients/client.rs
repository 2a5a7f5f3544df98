//! The clients that `setup` knows, and their files.

use std::path::{Path, PathBuf};
use std::{env, fmt};

#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    Opencode,
    Cursor,
    #[value(alias = "code", alias = "vs-code")]
    Vscode,
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "opencode",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
        })
    }
}

impl Client {
    /// The folder of the user's settings.
    pub(super) fn folder(self, home: &Path) -> PathBuf {
        let xdg = || path_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
        match self {
            Self::ClaudeCode => path_in("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Self::Codex => path_in("CODEX_HOME").unwrap_or(home.join(".codex")),
            Self::Gemini => path_in("GEMINI_CLI_HOME").unwrap_or(home.into()).join(".gemini"),
            Self::Opencode => xdg().join("opencode"),
            Self::Cursor => home.join(".cursor"),
            Self::Vscode if cfg!(target_os = "macos") => {
                home.join("Library/Application Support/Code/User")
            }
            Self::Vscode => xdg().join("Code/User"),
        }
    }

    /// The file that lists its servers. opencode also reads two others.
    pub(super) fn servers_file(self, home: &Path) -> PathBuf {
        let folder = self.folder(home);
        match self {
            Self::ClaudeCode => {
                path_in("CLAUDE_CONFIG_DIR").unwrap_or(home.into()).join(".claude.json")
            }
            Self::Codex => folder.join("config.toml"),
            Self::Gemini => folder.join("settings.json"),
            Self::Opencode => folder.join("opencode.json"),
            Self::Cursor | Self::Vscode => folder.join("mcp.json"),
        }
    }
}

pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
