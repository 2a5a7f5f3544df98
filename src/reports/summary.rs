//! A record in one line, for people.

use std::fmt::{self, Write};

use guard::audit::{DecisionEvent, Event};
use guard::catalog::Need;
use guard::error::ErrorKind;
use policy::Verdict;
use policy::text::{prefix, visible};
use serde::Serialize;
use serde_json::Value;

use crate::tools;

const MAX_VALUE_CHARS: usize = 120;

/// Every part is safe to print.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// A decision's verdict or `approved`, or else a word for the event.
    pub label: String,
    pub who: String,
    pub tool: String,
    pub detail: String,
}

impl Summary {
    /// An approved call reads as ask, waiting, approved. Exports keep to the words of [`Self::of`],
    /// which programs match.
    pub fn for_people(event: &Event) -> Self {
        match event {
            Event::Decision(decision) if decision.grant.is_some() => {
                Self { label: "approved".into(), ..Self::of_decision(decision) }
            }
            Event::Outcome(outcome) if outcome.kind == Some(ErrorKind::ApprovalRequired) => {
                Self::new("waiting", "", "", "for an answer")
            }
            _ => Self::of(event),
        }
    }

    pub fn of(event: &Event) -> Self {
        Self::without_team(event).in_team(event.team())
    }

    fn in_team(self, team: Option<&str>) -> Self {
        let team = team.filter(|_| !self.who.is_empty()).map(visible);
        Self { who: in_full(&self.who, team.as_deref()), ..self }
    }

    fn without_team(event: &Event) -> Self {
        match event {
            Event::Decision(it) => Self::new(it.verdict, &it.who, &it.tool, &particulars(it)),
            Event::Approval(a) => {
                let said = match a.answer.as_str() {
                    "once" => "allowed once",
                    "session" => "allowed for the session",
                    "deny" => "denied",
                    other => other,
                };
                let mut detail = format!("{said} by {}, via {}", a.approver, a.via);
                if a.needs > 0 {
                    let _ = write!(detail, "; waits for {} more", a.needs);
                }
                Self::new("approval", &a.who, &a.tool, &detail)
            }
            Event::Outcome(o) => match o.kind {
                None => Self::new("ok", "", "", &format!("after {:.0} ms", o.ms)),
                Some(kind) => Self::new("failed", "", "", &format!("{kind} after {:.0} ms", o.ms)),
            },
            Event::Policy(p) => {
                let (files, hash) = (p.files.join(", "), prefix(&p.policy, 12));
                let detail = match p.error.as_deref().and_then(|error| error.lines().next()) {
                    Some(error) => format!("a change was refused: {error}"),
                    None if p.sandboxed => format!("{files} ({hash})"),
                    None => format!("{files} ({hash}), WITHOUT a sandbox"),
                };
                Self::new("policy", "", "", &detail)
            }
            Event::Malformed(m) => {
                Self::new("malformed", &m.who, m.tool.as_deref().unwrap_or_default(), &m.message)
            }
            Event::LoginFailed { peer, reason, .. } => {
                Self::new("login", "", "", &format!("failed, from {peer}: {reason}"))
            }
            Event::SignIn { who, peer } => {
                Self::new("signed in", who, "", &format!("to the console, from {peer}"))
            }
            Event::Token { name, change, .. } => Self::new("token", name, "", change),
            Event::Pin { server, tool, change, .. } => {
                Self::new("pin", "", tool, &format!("{change}, on {server}"))
            }
            Event::Connection { change, who, transport, pid, .. } => {
                let label = if change == "opened" { "connected" } else { "left" };
                Self::new(label, who, "", &format!("({transport}, guard process {pid})"))
            }
            Event::Restore { who, program, restored, conflicts, .. } => {
                let detail = format!(
                    "{program}: calls taken back: {}, conflicts: {conflicts}",
                    restored.len()
                );
                Self::new("restore", who, "", &detail)
            }
            Event::Stop { who, what, subject, project, .. } => {
                let project = project.as_deref().unwrap_or("every project");
                let subject =
                    subject.as_ref().map(|subject| format!("{subject} in ")).unwrap_or_default();
                Self::new("stop", who, what, &format!("{subject}{project}"))
            }
            Event::Forget { who, caller, .. } => {
                Self::new("forget", who, "", &format!("cleared the past of {caller}"))
            }
            Event::Prune { who, last, until } => {
                let seq = last.split(':').next().unwrap_or_default();
                Self::new(
                    "prune",
                    who,
                    "",
                    &format!("dropped the records up to {seq}, of {until:.0}"),
                )
            }
            Event::Purge { who, program, paths, error, .. } => {
                let detail = match error {
                    None => format!("{program}, with folders and files: {}", paths.len()),
                    Some(error) => format!("{program} failed: {error}"),
                };
                Self::new("purge", who, "", &detail)
            }
            Event::Torn { bytes, .. } => {
                Self::new("torn", "", "", &format!("a crash left {bytes} bytes of a line"))
            }
            Event::Lost { last } => {
                let seq = last.split(':').next().unwrap_or_default();
                let detail =
                    format!("the log was removed, cut off or replaced: record {seq} is gone");
                Self::new("lost", "", "", &detail)
            }
            Event::Other => Self::new("other", "", "", "an event of a later release"),
        }
    }

    pub fn of_decision(decision: &DecisionEvent) -> Self {
        Self::new(decision.verdict, &decision.who, &decision.tool, &particulars(decision))
            .in_team(decision.team.as_deref())
    }

    fn new(label: impl ToString, who: &str, tool: &str, detail: &str) -> Self {
        let [who, tool, detail] = [who, tool, detail].map(|text| visible(text).into_owned());
        Self { label: label.to_string(), who, tool, detail }
    }
}

/// Two teams may each have a caller of one name.
pub(super) fn in_full(who: &str, team: Option<&str>) -> String {
    team.map_or_else(|| who.to_owned(), |team| format!("{team}/{who}"))
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.who, &self.tool, &self.detail];
        f.write_str(&self.label)?;
        parts.iter().filter(|part| !part.is_empty()).try_for_each(|part| write!(f, " {part}"))
    }
}

/// The arguments that differ from their defaults, then whatever the policy had against the call.
fn particulars(decision: &DecisionEvent) -> String {
    let tool = tools::own_tool(&decision.tool).filter(|tool| tool.server == decision.server);
    let mut text = String::new();
    for (name, value) in &decision.args {
        let need = tool.and_then(|tool| tool.param(name)).map(|param| &param.need);
        if !matches!(need, Some(Need::Default(usual)) if usual == value) {
            let _ = write!(text, "{}={} ", shortened(name), shortened(&as_typed(value)));
        }
    }
    let rule = decision.rule.as_deref().unwrap_or_default();
    let _ = match (decision.verdict, decision.observed) {
        (Verdict::Deny, _) if decision.limit.is_some() => write!(text, "[limit {rule}] "),
        (Verdict::Allow, _) if decision.limit.is_some() => Ok(()),
        (Verdict::Allow, None | Some(Verdict::Allow)) => Ok(()),
        (Verdict::Allow, Some(observed)) => write!(text, "[observed: {observed}] "),
        _ => write!(text, "[{rule}] "),
    };
    if let Some(limit) = decision.limit.as_ref().filter(|_| decision.verdict != Verdict::Deny) {
        let _ = write!(text, "[observed: deny, limit {limit}] ");
    }
    let skipped = decision.acts.iter().filter(|act| act.skipped).filter_map(|act| act.act.member);
    let skipped = skipped.collect::<std::collections::BTreeSet<_>>().len();
    if skipped > 0 {
        let _ = write!(text, "[{skipped} left out]");
    }
    text.truncate(text.trim_end().len());
    text
}

/// Quoted unless it is one plain word, so that no value can pass for more of the line.
fn as_typed(value: &Value) -> String {
    let is_plain = |text: &str| !text.is_empty() && !text.contains([' ', '"', '[', '=']);
    value.as_str().filter(|text| is_plain(text)).map_or_else(|| value.to_string(), str::to_owned)
}

fn shortened(text: &str) -> String {
    let shown = prefix(text, MAX_VALUE_CHARS);
    format!("{shown}{}", if shown.len() < text.len() { "…" } else { "" })
}
