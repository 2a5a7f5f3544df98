//! What is declared only about the tools of other servers.

use std::sync::Arc;

use policy::{Args, Effect};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Where a tool runs, which decides what the guard can find out about a call.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Host {
    Own,
    /// Another server, which sees the files that we do.
    Local,
    /// Another machine. Its paths are judged by their text.
    Remote,
}

/// What a tool's schemas and results look like.
#[derive(Clone, Debug)]
pub enum Form {
    Ours,
    /// As its server publishes them. A result is a whole MCP tool result.
    Published(Arc<Published>),
    /// Not a tool at all, but another MCP request.
    Method,
}

#[derive(Debug)]
pub struct Published {
    pub input: Map<String, Value>,
    pub output: Option<Map<String, Value>>,
    /// Its title, icons and `_meta`, as in an MCP definition. They are for the client alone.
    pub labels: Value,
}

/// A further effect, always or when the argument `when` has one of the values `is`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Also {
    pub effect: Effect,
    pub when: Option<String>,
    #[serde(default)]
    is: Vec<Value>,
}

impl Also {
    pub fn always(effect: Effect) -> Self {
        Self { effect, when: None, is: Vec::new() }
    }

    pub fn when_true(effect: Effect, argument: &str) -> Self {
        Self { effect, when: Some(argument.to_owned()), is: vec![true.into()] }
    }

    /// Servers are lax about case and quotes, so this is too.
    pub fn applies(&self, args: &Args) -> bool {
        let word = |value: &Value| {
            value.as_str().map_or(value.to_string(), |text| text.trim().to_lowercase())
        };
        let is_listed =
            |value| self.is.is_empty() || self.is.iter().any(|listed| word(listed) == word(value));
        self.when.as_ref().is_none_or(|name| args.get(name).is_some_and(is_listed))
    }
}

/// The name by which policies know a program: `foo` for an upstream's `/lib/foo-abc123`.
pub fn program_name(spelled: &str, suffix: Option<&Regex>) -> String {
    let name = spelled.trim().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    suffix.map_or(name.into(), |suffix| suffix.replace(name, "")).into_owned()
}
