//! The server's entry in a client's settings. One of ours keeps what it has but for the program's
//! path, as its arguments and variables may hold the user's policy.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::{CstInputValue, CstObject};
use toml_edit::{Array, InlineTable, Item, value};

use super::client::Client;
use super::file::{self, object, table};
use super::registration::Registration;
use crate::tools::code::{self, Shown};
use crate::tools::own_tools;

/// What Codex allows a result with OpenAI's models, and what the guard's own cut counts on.
const CODEX_RESULT_TOKENS: i64 = 10_000;

/// Returns the file that it wrote. `patience` is how long the client is to wait for a call: by
/// default several give up long before a large binary is analysed.
pub fn register(
    client: Client,
    server: &Registration,
    home: &Path,
    patience: Duration,
) -> Result<PathBuf, String> {
    let file = match client {
        Client::Opencode => opencodes_file(client.servers_file(home), server)?,
        _ => client.servers_file(home),
    };
    let edited = match client {
        Client::Codex => file::edit_toml(&file, |root| add_to_toml(root, server, patience)),
        _ => file::edit_json(&file, |root| add_to_json(root, client, server, patience)),
    };
    edited.map_err(|why| format!("could not register in {}: {why}", file::named(&file)))?;
    Ok(file)
}

/// opencode merges three files. An entry in another one would hide the user's, or be hidden by it.
fn opencodes_file(usual: PathBuf, server: &Registration) -> Result<PathBuf, String> {
    let strongest_first =
        ["opencode.jsonc", "opencode.json", "config.json"].map(|name| usual.with_file_name(name));
    for file in &strongest_first {
        if file::read_json(file)?.get("mcp").is_some_and(|list| list.get(&server.name).is_some()) {
            return Ok(file.clone());
        }
    }
    Ok(strongest_first.into_iter().find(|file| file.exists()).unwrap_or(usual))
}

fn add_to_json(
    root: &CstObject,
    client: Client,
    server: &Registration,
    patience: Duration,
) -> Result<(), String> {
    let (list, variables) = match client {
        Client::Opencode => ("mcp", "environment"),
        Client::Vscode => ("servers", "env"),
        _ => ("mcpServers", "env"),
    };
    let entry = object(&object(root, list)?, &server.name)?;
    let program = server.command.as_str();

    if entry.properties().is_empty() {
        if client == Client::Opencode {
            entry.append("type", "local".into());
            entry.append("command", [&[program], Registration::ARGUMENTS].concat().into());
        } else {
            if matches!(client, Client::ClaudeCode | Client::Vscode) {
                entry.append("type", "stdio".into());
            }
            entry.append("command", program.into());
            entry.append("args", Registration::ARGUMENTS.to_vec().into());
        }
    } else {
        let old = match entry.array_value("command") {
            Some(words) => words.elements().into_iter().next(),
            None => entry.get("command").and_then(|command| command.value()),
        };
        let ours = old.filter(|old| file::string(old).is_some_and(|old| server.may_replace(&old)));
        let old = ours.and_then(|old| old.as_string_lit()).ok_or_else(|| name_taken(server))?;
        old.replace_with(program.into());
    }

    if matches!(client, Client::Gemini | Client::Opencode) {
        // Their timers fire at once when they are set to more.
        let millis = i32::try_from(patience.as_millis()).unwrap_or(i32::MAX);
        add_if_absent(&entry, "timeout", millis.into());
    }
    if client == Client::Gemini {
        // The policy decides. Without this a headless run is refused every call.
        add_if_absent(&entry, "trust", true.into());
    }
    for (name, setting) in &server.env {
        add_if_absent(&object(&entry, variables)?, name, setting.as_str().into());
    }
    Ok(())
}

fn add_if_absent(object: &CstObject, key: &str, value: CstInputValue) {
    if object.get(key).is_none() {
        object.append(key, value);
    }
}

fn add_to_toml(root: &mut Item, server: &Registration, patience: Duration) -> Result<(), String> {
    let entry = table(root, &["mcp_servers", &server.name])?;
    let old = entry.get("command").and_then(Item::as_str);
    if !entry.is_empty() && !old.is_some_and(|old| server.may_replace(old)) {
        return Err(name_taken(server));
    }
    // In place, so that the comments around it stay.
    let command = entry.entry("command").or_insert(value(&server.command));
    if let Some(command) = command.as_value_mut() {
        let decor = command.decor().clone();
        *command = server.command.as_str().into();
        *command.decor_mut() = decor;
    }
    entry.entry("args").or_insert(value(Array::from_iter(Registration::ARGUMENTS.iter().copied())));
    let seconds = i64::try_from(patience.as_secs()).unwrap_or(i64::MAX);
    entry.entry("tool_timeout_sec").or_insert(value(seconds));
    // The policy decides. Without this a headless run is refused each tool that can replace
    // something, and an import with `force` can.
    entry.entry("default_tools_approval_mode").or_insert(value("approve"));
    for (name, setting) in &server.env {
        let variables = entry.entry("env").or_insert(value(InlineTable::new()));
        let variables = variables.as_table_like_mut().ok_or("its `env` is not a table")?;
        variables.entry(name).or_insert(value(setting));
    }
    // With a model that it does not know, Codex cuts the middle out of a page at a quarter of that.
    let limits = table(root, &["mcp_servers", &server.name, "tools"])?;
    for tool in own_tools().iter().chain(code::tools()).filter(|tool| Shown::Core.shows(tool)) {
        let settings = limits.entry(&tool.name).or_insert(value(InlineTable::new()));
        let settings = settings.as_table_like_mut().ok_or("its `tools` is not made of tables")?;
        settings.entry("output_token_limit").or_insert(value(CODEX_RESULT_TOKENS));
    }
    Ok(())
}

fn name_taken(server: &Registration) -> String {
    format!("another server is called `{}` there; choose another name with `--name`", server.name)
}
