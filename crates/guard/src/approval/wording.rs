//! What an approver reads. All that came from the caller is shown with nothing hidden.

use policy::text::{quoted, visible, visible_lines};
use policy::{Act, Decision, Effect, Fact, Panel};
use serde_json::Value;

use crate::call::Caller;
use crate::catalog::{Host, Role};
use crate::resolve::{Checked, Script};

/// All that a question is about.
pub(crate) struct Wording<'a> {
    pub(crate) caller: &'a Caller,
    pub(crate) call: &'a Checked,
    pub(crate) acts: &'a [Act],
    pub(crate) decision: &'a Decision,
    pub(crate) script: Option<&'a Script>,
    /// Why this system cannot confine a script, if it cannot.
    pub(crate) unsandboxed: Option<&'a str>,
}

impl Wording<'_> {
    pub(super) fn text(&self, panel: &Panel) -> String {
        let Self { caller, call, acts, decision, script, .. } = *self;
        let client = caller.client.as_ref().map(|client| format!(" (client {})", quoted(client)));
        // The client names itself, so it comes last, where it cannot reword the rest.
        let mut lines = vec![format!("{}{}.", self.request(), client.unwrap_or_default())];

        let mut rules = Vec::new();
        for (_, ruling) in decision.deciding(acts) {
            if let Some(rule) = ruling.enforced.as_ref().filter(|rule| !rules.contains(rule)) {
                let after = ruling.reason_for(rule).map(|earlier| format!(", after {earlier}"));
                let why = rule.why.as_ref().map(|why| format!(" {}", visible(why)));
                let (after, why) = (after.unwrap_or_default(), why.unwrap_or_default());
                lines.push(format!("Asked by {rule}{after}.{why}"));
                rules.push(rule);
            }
        }

        lines.extend((!panel.is_anyone()).then(|| format!("It needs a yes from {panel}.")));

        lines.push("\nIt needs approval to:".to_owned());
        lines.extend(decision.deciding(acts).map(|(act, _)| format!("  {}", describe_act(act))));
        lines.push("\nArguments:".to_owned());
        lines.extend(
            call.args.iter().map(|(name, value)| format!("  {}", self.argument(name, value))),
        );

        if let Some(confinement) = self.confinement() {
            lines.push(format!("\n{confinement}"));
            lines.extend(
                script.map_or_else(|| vec!["The guard cannot see its code.".into()], source),
            );
        }
        if let Some(code) = call.tool.python(&call.args) {
            lines.push("\nThe code can only call tools, and each call is judged:".to_owned());
            lines.extend(barred(code));
        }
        if let Some(parent) = &caller.parent {
            lines.push(format!("\nThis code makes the call (call {}):", parent.call));
            lines.extend(barred(&parent.code));
        }
        lines.join("\n")
    }

    /// In words, what [`Scope`](super::Scope) binds a `session` to.
    pub(super) fn session_covers(&self) -> String {
        let covered = |(act, _): (&Act, _)| match act.sha256.is_absent() {
            true => describe_act(act),
            false => describe_act(&Act { program: Fact::Absent, ..act.clone() }),
        };
        let mut lines: Vec<_> = self.decision.deciding(self.acts).map(covered).collect();
        lines.dedup();
        lines.extend(self.confinement());
        let is_nameless = |act: &Act| act.effect == Effect::Script && act.script.is_absent();
        lines.push(match self.decision.deciding(self.acts).any(|(act, _)| is_nameless(act)) {
            true => "With the same arguments only.".to_owned(),
            false => "With any other arguments that the policy does not deny.".to_owned(),
        });
        lines.join("\n")
    }

    pub(super) fn request(&self) -> String {
        let tool = &self.call.tool;
        let server = (tool.host != Host::Own).then(|| format!(" on {}", quoted(&tool.server)));
        let (who, tool) = (quoted(&self.caller.who), quoted(&tool.name));
        let how = if self.caller.parent.is_some() { " from its code" } else { "" };
        let team = self.caller.team.as_ref().map(|team| format!(" of the team {}", quoted(team)));
        let who = who + &team.unwrap_or_default();
        format!("{who} asks to call {tool}{}{how}", server.unwrap_or_default())
    }

    pub(super) fn argument(&self, name: &str, value: &Value) -> String {
        let is_source = |code: &str| self.script.is_some_and(|it| it.source == code.as_bytes());
        let shown = match (self.call.tool.param(name).map(|param| param.role), value) {
            (Some(Role::UploadContent), _) => "(the file)".to_owned(),
            (Some(Role::Code), Value::String(code)) if is_source(code) => "(below)".to_owned(),
            (Some(Role::Python), _) => "(below)".to_owned(),
            _ => value.to_string(),
        };
        format!("{} = {}", visible(name), visible(&shown))
    }

    /// What the call's script can reach, if it has one.
    pub(super) fn confinement(&self) -> Option<String> {
        const CHANGES: &str = "It CHANGES the program: what it edits is kept.";
        let has = |effect| self.decision.standing(self.acts).any(|(act, _)| act.effect == effect);
        let (tool, edits) = (&self.call.tool, has(Effect::Edit));
        (self.script.is_some() || has(Effect::Script)).then(|| {
            match (tool.host, self.unsandboxed) {
                (Host::Own, None) if edits => format!("It runs in a sandbox. {CHANGES}"),
                (Host::Own, Some(why)) if edits => {
                    format!("{CHANGES} It runs WITHOUT a sandbox: {why}.")
                }
                (Host::Own, None) => "It runs in a sandbox, on a copy of the program.".to_owned(),
                (Host::Own, Some(why)) => format!("It runs WITHOUT a sandbox: {why}."),
                _ => format!(
                    "It runs on the server {}, with all that server's rights.",
                    quoted(&tool.server)
                ),
            }
        })
    }
}

fn source(script: &Script) -> Vec<String> {
    let whose = if script.bundled { ", one of Ghidra's own" } else { "" };
    let mut lines = vec![format!("Source of {}{whose}:", quoted(&script.name))];
    let source = String::from_utf8_lossy(&script.source);
    lines.extend(barred(&source));
    if source.contains("\\u") {
        lines.push("Java reads `\\uXXXX` as that character everywhere, even in a comment.".into());
    }
    lines
}

/// The bar keeps code from passing its text off as part of what is around it.
pub fn barred(code: &str) -> Vec<String> {
    visible_lines(&code.replace("\r\n", "\n")).lines().map(|line| format!("  | {line}")).collect()
}

/// One line, with the path as resolved and in full.
pub fn describe_act(act: &Act) -> String {
    let mut words = vec![act.effect.to_string()];
    words.extend(act.edit.as_ref().map(|edit| format!("as `{}`", edit.tool)));
    words.extend(act.script.known().map(quoted));
    let path = act.path.known().map(|path| path.resolved.as_ref().unwrap_or(&path.given));
    words.extend(path.map(|path| format!("`{}`", visible(path))));
    words.extend(act.program.known().map(|program| format!("on program {}", quoted(program))));

    let content = act.content.known().map(|content| format!("content: {content}"));
    let facts: Vec<_> =
        content.into_iter().chain(act.sha256.known().map(|h| format!("sha256:{h}"))).collect();
    words.extend((!facts.is_empty()).then(|| format!("({})", facts.join(", "))));
    words.join(" ")
}
