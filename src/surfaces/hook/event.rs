//! What a client says it is about to do, as a call that the guard can judge.

use std::path::PathBuf;

use guard::catalog::{Also, Host, Need, Role, Tool};
use policy::{Args, Effect};
use serde::Deserialize;
use serde_json::Value;

use super::{arguments, shell};
use crate::proxy::profile::describe::recognise;
use crate::tools;

/// What policies and the log call the server of a client's own tools.
const CLIENT_SERVER: &str = "client";

#[derive(Debug, Deserialize)]
pub struct ToolUse {
    tool_name: String,
    tool_input: Args,
    cwd: Option<PathBuf>,
    /// Gemini CLI's, whose tool names do not show where the server's name ends.
    mcp_context: Option<McpContext>,
}

#[derive(Debug, Deserialize)]
struct McpContext {
    server_name: String,
    tool_name: String,
}

/// The tool that `doctor` pretends to call. It is denied, and is not logged.
pub const PROBE: &str = "ghidra-guard-probe";

impl ToolUse {
    pub(super) fn is_probe(&self) -> bool {
        self.tool_name == PROBE
    }

    /// False wherever the tool's name could also be that of another server's tool.
    pub fn goes_to(&self, server: &str) -> bool {
        if let Some(context) = &self.mcp_context {
            return context.server_name == server;
        }
        let tool = self.tool_name.strip_prefix(&format!("mcp__{server}__"));
        tool.is_some_and(|tool| !tool.starts_with('_') && !tool.contains("__"))
    }

    /// The tool, its arguments, and the folder in which it runs, if that is not the workspace.
    pub(super) fn into_call(mut self, ghidra_servers: &[String]) -> (Tool, Args, Option<PathBuf>) {
        // Gemini CLI adds this to every call, for its own use.
        self.tool_input.retain(|name, value| name != "wait_for_previous" || !value.is_boolean());
        if let Some(tool) = self.ghidra_tool(ghidra_servers) {
            return (tool, self.tool_input, None);
        }
        let name = self.tool_name.to_lowercase();
        let is_shell = shell::ARGUMENTS.iter().any(|key| self.tool_input.contains_key(*key));
        let writes = ["write", "edit", "replace", "patch"].iter().any(|word| name.contains(word));
        let paths_only = match (is_shell, writes || arguments::removes(&name)) {
            (false, false) => vec![Effect::Import],
            _ => vec![Effect::Import, Effect::Export],
        };

        let given_folder =
            ["workdir", "dir_path", "directory"].iter().find_map(|key| self.tool_input.get(*key));
        let folder = self
            .cwd
            .unwrap_or_default()
            .join(given_folder.and_then(Value::as_str).unwrap_or_default());
        let args = match name.as_str() {
            "apply_patch" => {
                Args::from_iter([("paths".to_owned(), patched_files(&self.tool_input))])
            }
            _ => arguments::without_text(&name, self.tool_input),
        };
        let mut tool = Tool::unknown(CLIENT_SERVER, &self.tool_name);
        tool.paths_only = paths_only;
        (tool, args, Some(folder))
    }

    /// A server counts as Ghidra's when it is among `named`, or has "ghidra" in its name.
    fn ghidra_tool(&self, named: &[String]) -> Option<Tool> {
        let name = &self.tool_name;
        let is_ghidra = |server: &str| {
            server.to_lowercase().contains("ghidra") || named.iter().any(|n| n == server)
        };
        let (server, tool) = match &self.mcp_context {
            Some(context) => (context.server_name.as_str(), context.tool_name.as_str()),
            None if name.contains("__") => name.trim_start_matches("mcp__").split_once("__")?,
            None => {
                let rest = name.strip_prefix("mcp_")?;
                let splits = || {
                    rest.match_indices('_')
                        .filter_map(|(at, _)| rest.get(..at).zip(rest.get(at + 1..)))
                };
                let known = splits().find(|(_, tool)| tools::own_tool(tool).is_some());
                known.or_else(|| splits().find(|(server, _)| is_ghidra(server)))?
            }
        };
        is_ghidra(server).then(|| described(server, tool, &self.tool_input))
    }
}

/// Our tool of that name if it takes these arguments, else that of a shipped profile.
fn described(server: &str, name: &str, args: &Args) -> Tool {
    let own = tools::own_tool(name);
    let fits = |tool: &Tool| args.keys().all(|key| tool.param(key).is_some());
    let mut tool = match (own, recognise(server, name, args)) {
        (Some(own), _) if fits(own) => Tool::clone(own),
        (_, Some(profiled)) if own.is_none() || !profiled.has_role(Role::Guessed) => profiled,
        // Servers drop an argument that they do not know, so one must not hide what the rest do.
        (Some(own), _) => {
            let mut tool = Tool::clone(own);
            tool.params
                .iter_mut()
                .filter(|p| p.need == Need::Required)
                .for_each(|p| p.need = Need::Optional);
            (tool.open_ended, tool.also) = (true, vec![Also::always(Effect::Unknown)]);
            tool
        }
        (None, _) => Tool::unknown(server, name),
    };
    (tool.server, tool.host) = (server.to_owned(), Host::Local);
    tool
}

/// The files that a patch names in its headers. Its body is only text.
fn patched_files(input: &Args) -> Value {
    let mut files = Vec::new();
    for value in input.values() {
        guard::json::each_string(value, &mut |patch| {
            let headers = patch.lines().filter_map(|line| line.trim_start().strip_prefix("*** "));
            files.extend(headers.filter_map(|header| Some(header.split_once(':')?.1.trim())));
        });
    }
    files.into()
}
