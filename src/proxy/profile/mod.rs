//! What another server's tools do. Its own word for that is never taken.

pub mod describe;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use guard::catalog::{Also, Role};
use guard::error::ErrorKind;
use include_dir::{Dir, include_dir};
use policy::text::{nearest, quoted};
use policy::{Args, Effect, text};
use regex::Regex;
use serde::Deserialize;

use crate::tools;

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies/profiles");

const VERSION: u32 = 1;

/// The default profile knows no tool.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    version: u32,
    pub name: String,
    /// The tools that only this server has all of.
    detect: Vec<String>,
    /// Whether its tools are ours, by name and arguments.
    pub has_our_tools: bool,
    /// The tool that writes edits to disk.
    pub save: Option<String>,
    /// Something to say at start, unless the command has a certain flag.
    pub notice: Option<Notice>,
    /// Arguments that are only text or numbers. One that the profile does not know is guessed at.
    plain: Vec<String>,
    pub programs: Programs,
    roles: BTreeMap<String, Role>,
    effects: BTreeMap<Effect, Vec<String>>,
    pub same_as: BTreeMap<String, String>,
    tools: BTreeMap<String, Particulars>,
    errors: Errors,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notice {
    pub unless_flag: String,
    pub text: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Programs {
    pub suffix: Option<Expression>,
    pub list: Option<Listing>,
}

/// Where a listing has its programs, as JSON pointers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub tools: Vec<String>,
    pub rows: String,
    pub name: String,
    pub origin: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Particulars {
    roles: BTreeMap<String, Role>,
    also: Vec<Also>,
    /// Sent for arguments that are left out, where the server's own default has a further effect.
    defaults: Args,
}

#[derive(Debug, Default, Deserialize)]
struct Errors {
    /// Text that names programs other than the one that was asked about.
    #[serde(default)]
    hide: Vec<Expression>,
    #[serde(flatten)]
    kinds: BTreeMap<ErrorKind, Vec<Expression>>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(pub(super) Regex);

impl TryFrom<String> for Expression {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Profile {
    /// A shipped profile, a file, or `none`.
    pub fn named(name: &str, working_dir: &Path) -> Result<Arc<Self>, String> {
        if name == "none" {
            return Ok(Arc::default());
        }
        if let Some(profile) =
            Self::shipped().find(|profile| profile.name.eq_ignore_ascii_case(name))
        {
            return Ok(profile);
        }
        let refuse = |why: String| format!("the profile {}: {why}", quoted(name));
        let bytes = std::fs::read(working_dir.join(name)).map_err(|error| {
            let names: Vec<_> = Self::shipped().map(|profile| profile.name.clone()).collect();
            let meant = nearest(name, names.iter().map(String::as_str));
            let help = meant.map_or_else(|| names.join("`, `"), str::to_owned);
            refuse(format!("{}; did you mean `{help}`?", error.kind()))
        })?;
        let text = text::of_file(&bytes).map_err(refuse)?;
        Self::parse(&text).map(Arc::new).map_err(refuse)
    }

    /// One that does not parse would leave its server's tools `unknown`. A test rules that out.
    pub fn shipped() -> impl Iterator<Item = Arc<Self>> {
        SHIPPED.files().filter_map(|file| Self::parse(file.contents_utf8()?).ok().map(Arc::new))
    }

    pub fn detect(has_tool: impl Fn(&str) -> bool) -> Arc<Self> {
        Self::shipped()
            .find(|profile| profile.detect.iter().all(|tool| has_tool(tool)))
            .unwrap_or_default()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let table: toml::Table = text.parse().map_err(|error| text::toml_fault(text, &error))?;
        if table
            .get("version")
            .and_then(toml::Value::as_integer)
            .is_some_and(|v| v > VERSION.into())
        {
            return Err("it is for a newer ghidra-guard".into());
        }
        let profile: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        if profile.version != VERSION || profile.name.is_empty() {
            return Err(format!("it needs `version = {VERSION}` and a `name`"));
        }
        let listed: Vec<_> = profile.effects.values().flatten().collect();
        if let Some(twice) =
            listed.iter().find(|tool| listed.iter().filter(|t| t == tool).count() > 1)
        {
            return Err(format!("{} has two effects; use `also` for the second", quoted(twice)));
        }
        let mut described = profile.same_as.keys().chain(profile.tools.keys());
        if let Some(stray) = described.find(|tool| !listed.contains(tool)) {
            return Err(format!("{} is not under [effects]", quoted(stray)));
        }
        match profile.same_as.values().find(|ours| tools::own_tool(ours).is_none()) {
            Some(stray) => Err(format!("{} in [same_as] is none of our tools", quoted(stray))),
            None => Ok(profile),
        }
    }

    pub fn effect(&self, tool: &str) -> Option<Effect> {
        self.effects
            .iter()
            .find(|(_, tools)| tools.iter().any(|t| t == tool))
            .map(|(effect, _)| *effect)
    }

    pub fn also(&self, tool: &str) -> &[Also] {
        self.tools.get(tool).map_or(&[], |tool| &tool.also)
    }

    fn default_of(&self, tool: &str, argument: &str) -> Option<&serde_json::Value> {
        self.tools.get(tool)?.defaults.get(argument)
    }

    pub fn role(&self, tool: &str, argument: &str) -> Option<Role> {
        let particular = self.tools.get(tool).and_then(|tool| tool.roles.get(argument));
        let role = particular.or_else(|| self.roles.get(argument)).copied();
        role.or_else(|| self.plain.iter().any(|plain| plain == argument).then_some(Role::Plain))
    }

    /// The kind of a failure, and its text without the names of other programs.
    pub fn read_failure(&self, text: &str) -> (Option<ErrorKind>, String) {
        let is_met = |expressions: &[Expression]| expressions.iter().any(|e| e.0.is_match(text));
        let kind = self.errors.kinds.iter().find(|(_, signs)| is_met(signs)).map(|(kind, _)| *kind);
        let hide = |text: String, hidden: &Expression| hidden.0.replace_all(&text, "").into_owned();
        (kind, self.errors.hide.iter().fold(text.to_owned(), hide))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_profile_loads_and_is_told_from_the_others() {
        for file in SHIPPED.files() {
            let profile = Profile::parse(file.contents_utf8().unwrap()).unwrap();
            assert_eq!(file.path().file_stem().unwrap(), profile.name.as_str());
            let is_ours = |tool: &str| profile.has_our_tools && tools::own_tool(tool).is_some();
            let detected = Profile::detect(|tool| profile.effect(tool).is_some() || is_ours(tool));
            assert_eq!(detected.name, profile.name);
        }
    }

    #[test]
    fn a_faulty_profile_is_refused() {
        let refusal =
            |rest: &str| Profile::parse(&format!("version = 1\nname = 'p'\n{rest}")).unwrap_err();
        assert!(refusal("effects = { read = ['a'], edit = ['a'] }").contains("two effects"));
        assert!(refusal("effects.raed = ['a']").contains("raed"));
        assert!(refusal("same_as.a = 'delete_program'").contains("not under [effects]"));
        assert!(refusal("effects.read = ['a']\nsame_as.a = 'b'").contains("none of our tools"));
        assert!(Profile::parse("version = 2\nnew = 1").unwrap_err().contains("newer"));
    }
}
