//! The hook's entry in a client's settings. All three clients give it the same shape.

use jsonc_parser::cst::{CstNode, CstObject};
use jsonc_parser::json;
use serde_json::Value;

use super::super::file;
use super::super::registration::Registration;
use super::command::HookCommand;

const EVERY_TOOL: &str = ".*";

pub struct Installed {
    /// The tools that it is run for, unless that is all of them.
    pub matcher: Option<String>,
    pub(super) command: HookCommand,
    /// The command exactly as the file has it.
    pub(super) text: String,
    pub(super) name: Option<String>,
    pub(super) is_async: bool,
}

pub(super) fn find(settings: &Value, event: &str, server: &Registration) -> Option<Installed> {
    let text = |object: &Value, key| object.get(key)?.as_str().map(String::from);
    settings.get("hooks")?.get(event)?.as_array()?.iter().find_map(|group| {
        group.get("hooks")?.as_array()?.iter().find_map(|hook| {
            Some(Installed {
                command: HookCommand::parse(&text(hook, "command")?, server)?,
                text: text(hook, "command")?,
                name: text(hook, "name"),
                matcher: text(group, "matcher").filter(|m| !["", "*", EVERY_TOOL].contains(&&**m)),
                is_async: hook.get("async") == Some(&Value::Bool(true)),
            })
        })
    })
}

/// Updates the guard's hooks, or adds one at the end: Codex knows the others by their places.
pub(super) fn add(
    root: &CstObject,
    event: &str,
    client: &str,
    server: &Registration,
) -> Result<(), String> {
    let groups = file::object(root, "hooks")?.array_value_or_create(event);
    let groups = groups.ok_or(format!("its `{event}` is not a list"))?;
    let hooks_of = |group: CstNode| Some(group.as_object()?.array_value("hooks")?.elements());
    let if_ours = |hook: CstNode| {
        let property = hook.as_object()?.get("command")?;
        Some((HookCommand::parse(&file::string(&property.value()?)?, server)?, property))
    };
    let hooks = groups.elements().into_iter().filter_map(hooks_of).flatten();
    let ours: Vec<_> = hooks.filter_map(if_ours).collect();

    if ours.is_empty() {
        let command = HookCommand::new(client, server).to_string();
        groups.append(json!({
            "matcher": EVERY_TOOL,
            "hooks": [{"type": "command", "command": command}],
        }));
    }
    for (command, property) in ours {
        property.set_value(command.updated(server).to_string().into());
    }
    Ok(())
}
