//! The hook's entry in a client's settings. All three clients give it the same shape.

use std::time::Duration;

use jsonc_parser::cst::{CstNode, CstObject};
use jsonc_parser::json;
use regex::Regex;
use serde_json::Value;

use super::super::file;
use super::super::registration::Registration;
use super::command::HookCommand;
use super::obstacle::Obstacle;

const EVERY_TOOL: &str = ".*";

pub struct Installed {
    /// The tools that it is run for, unless that is all of them.
    pub matcher: Option<String>,
    pub(super) command: HookCommand,
    /// The command exactly as the file has it.
    pub(super) text: String,
    pub(super) name: Option<String>,
    fields: Value,
}

impl Installed {
    /// What in its entry keeps a client from running it, or from waiting for its answer.
    pub(super) fn check_fields(&self, timeout_unit: Duration) -> Result<(), Obstacle> {
        let field = |key| self.fields.get(key).filter(|value| **value != false);
        if field("type").is_none_or(|kind| kind != "command") {
            return Err(Obstacle::certain(
                "it is not marked as a command",
                r#"add `"type": "command"`"#,
            ));
        }
        if let Some(key) = ["async", "asyncRewake"].into_iter().find(|key| field(key).is_some()) {
            let fix = format!("remove its `{key}`");
            return Err(Obstacle::certain("the client does not wait for it", fix));
        }
        let seconds =
            field("timeout").and_then(Value::as_f64).map(|n| n * timeout_unit.as_secs_f64());
        if seconds.is_some_and(|seconds| seconds < 1.0) {
            let what = "it has under a second, and then the client runs the call";
            return Err(Obstacle::certain(what, "remove its `timeout`"));
        }
        if field("if").is_some() {
            return Err(Obstacle::possible("it has a condition", "remove its `if`"));
        }
        match self.matcher.as_deref().map(Regex::new) {
            Some(Err(_)) => {
                Err(Obstacle::possible("its `matcher` is no pattern", "make that `.*`"))
            }
            _ => Ok(()),
        }
    }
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
                fields: hook.clone(),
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
