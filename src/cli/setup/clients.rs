//! Adding the server to a client's settings, and leaving the rest of the file as it is.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use guard::store;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use policy::text::quoted;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, value};

use super::Registration;
use crate::config::settings::Settings;

#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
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
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
        })
    }
}

impl Client {
    /// Returns the file that it wrote.
    pub fn register(self, server: &Registration, settings: &Settings) -> Result<PathBuf, String> {
        let home = settings.user_home.as_deref().ok_or("HOME is not set; set it and try again")?;
        let file = self.settings_file(home);
        let edited = edit_file(&file, |text| match self {
            Self::Codex => add_to_toml(text, server, settings.analyze_timeout.as_secs()),
            Self::Vscode => add_to_json(text, "servers", true, server),
            _ => add_to_json(text, "mcpServers", self == Self::ClaudeCode, server),
        });
        let name = quoted(file.to_string_lossy());
        edited.map(|()| file).map_err(|why| format!("could not register in {name}: {why}"))
    }

    fn settings_file(self, home: &Path) -> PathBuf {
        let folder = |variable, default: &str| {
            let set = env::var_os(variable).filter(|value| !value.is_empty());
            set.map_or(home.join(default), PathBuf::from)
        };
        match self {
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            Self::Codex => folder("CODEX_HOME", ".codex").join("config.toml"),
            Self::Gemini => home.join(".gemini/settings.json"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Vscode if cfg!(target_os = "macos") => {
                home.join("Library/Application Support/Code/User/mcp.json")
            }
            Self::Vscode => folder("XDG_CONFIG_HOME", ".config").join("Code/User/mcp.json"),
        }
    }
}

/// Replaces the file's text in one step. A link stays a link, and the file keeps its mode.
fn edit_file(file: &Path, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<(), String> {
    let written = match file.canonicalize() {
        Ok(file) => {
            let old = fs::read_to_string(&file).map_err(|error| error.to_string())?;
            let new = edit(old.trim_start_matches('\u{feff}'))?;
            fs::metadata(&file).and_then(|before| {
                store::replace(&file, new.as_bytes())?;
                fs::set_permissions(&file, before.permissions())
            })
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound && !file.is_symlink() => {
            let new = edit("")?;
            store::private_folder(file.parent().unwrap_or(file))
                .and_then(|()| store::replace(file, new.as_bytes()))
        }
        Err(error) => Err(error),
    };
    written.map_err(|error| error.to_string())
}

/// An entry of ours keeps its arguments and variables: they may hold the user's policy.
fn add_to_json(
    text: &str,
    list: &str,
    states_type: bool,
    server: &Registration,
) -> Result<String, String> {
    let document = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|error| format!("it is not JSON: {error}"))?;
    let object = |parent: &CstObject, key: &str| {
        parent.object_value_or_create(key).ok_or(format!("its `{key}` is not an object"))
    };
    let root = document.object_value_or_create().ok_or("it is not a JSON object")?;
    let entry = object(&object(&root, list)?, &server.name)?;
    let command = CstInputValue::from(server.command.as_str());

    if entry.properties().is_empty() {
        if states_type {
            entry.append("type", "stdio".into());
        }
        entry.append("command", command);
        entry.append("args", CstInputValue::Array(vec!["serve".into()]));
    } else {
        let is_ours = |old: &CstObjectProp| {
            let old = old.value().and_then(|old| old.as_string_lit()?.decoded_value().ok());
            old.is_some_and(|old| server.may_replace(&old))
        };
        entry.get("command").filter(is_ours).ok_or_else(|| name_taken(server))?.set_value(command);
    }
    for (name, setting) in &server.env {
        let variables = object(&entry, "env")?;
        if variables.get(name).is_none() {
            variables.append(name, setting.as_str().into());
        }
    }
    Ok(document.to_string())
}

fn add_to_toml(text: &str, server: &Registration, timeout_s: u64) -> Result<String, String> {
    let mut document: DocumentMut =
        text.parse().map_err(|error| format!("it is not TOML: {error}"))?;
    let mut without_header = Table::new();
    without_header.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(without_header));
    // A table cannot be put inside an inline one.
    let empty = if servers.is_table() { toml_edit::table() } else { value(InlineTable::new()) };
    let entry = table(table(servers)?.entry(&server.name).or_insert(empty))?;

    let old = entry.get("command").and_then(Item::as_str);
    if !entry.is_empty() && !old.is_some_and(|old| server.may_replace(old)) {
        return Err(name_taken(server));
    }
    entry.insert("command", value(&server.command));
    entry.entry("args").or_insert(value(Array::from_iter(["serve"])));
    // By default Codex gives up on a call long before a large binary is analysed.
    entry.entry("tool_timeout_sec").or_insert(value(i64::try_from(timeout_s).unwrap_or(i64::MAX)));
    for (name, setting) in &server.env {
        let variables = entry.entry("env").or_insert(value(InlineTable::new()));
        table(variables)?.entry(name).or_insert(value(setting));
    }
    Ok(document.to_string())
}

fn table(item: &mut Item) -> Result<&mut dyn TableLike, String> {
    item.as_table_like_mut().ok_or("its `mcp_servers` is not made of tables".into())
}

fn name_taken(server: &Registration) -> String {
    format!("another server is called `{}` there; choose another name with `--name`", server.name)
}
