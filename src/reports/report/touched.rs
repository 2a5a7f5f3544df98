//! Where in a report one call belongs.

use std::collections::BTreeMap;

use guard::call::Transport;
use guard::error::ErrorKind;
use policy::{Act, Basis, Effect, Verdict};
use serde::Serialize;

use crate::reports::Call;
use crate::reports::facts::path;
use crate::tools;

pub(super) const APPROVED_BY: &str = "approved by ";

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Section {
    FilesRead,
    FilesWritten,
    ProgramsRead,
    ProgramsChanged,
    Deleted,
    ScriptsRun,
    CodeRun,
    OtherTools,
    Refusals,
    Approvers,
}

impl Section {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::FilesRead => "Files read",
            Self::FilesWritten => "Files written",
            Self::ProgramsRead => "Programs read",
            Self::ProgramsChanged => "Programs changed",
            Self::Deleted => "Deleted or replaced",
            Self::ScriptsRun => "Scripts run",
            Self::CodeRun => "Code run",
            Self::OtherTools => "Other tools",
            Self::Refusals => "Refusals",
            Self::Approvers => "Approvers",
        }
    }
}

/// Each thing that `call` touched or was refused, with notes on it.
pub(super) fn by(call: &Call, approver: Option<&str>) -> BTreeMap<(Section, String), Vec<String>> {
    let decision = &call.decision;
    let mut found = BTreeMap::new();
    let refusal = |act: Option<&Act>| {
        let object = act.and_then(object).map(|object| format!(" {object}"));
        (Section::Refusals, format!("{}{}", decision.tool, object.unwrap_or_default()))
    };
    if call.was_refused() {
        let deciding =
            decision.acts.iter().find(|a| !a.skipped && a.verdict == decision.verdict_of_rules());
        found.insert(refusal(deciding.map(|a| &a.act)), vec![why_refused(call, approver)]);
    }
    if !call.went_ahead() {
        return found;
    }

    let approval = (decision.verdict == Verdict::Ask)
        .then(|| format!("{APPROVED_BY}{}", approver.unwrap_or("NO ONE IN THE LOG")));
    let is_listing = tools::own_tool(&decision.tool).is_some_and(|tool| tool.lists_programs);
    for judged in decision.acts.iter().filter(|_| !is_listing) {
        if judged.skipped && judged.verdict == Verdict::Deny {
            let note = format!("left out ({})", judged.rules.join(", "));
            found.insert(refusal(Some(&judged.act)), vec![note]);
        } else if !judged.skipped
            && let Some((place, mut notes)) = touched(&judged.act, call)
        {
            notes.extend(approval.clone());
            notes.extend(match call.outcome {
                Some(Ok(())) => None,
                Some(Err(kind)) => Some(format!("a call failed as {kind}")),
                None => Some("a call has no outcome".to_owned()),
            });
            found.entry(place).or_insert_with(Vec::new).extend(notes);
        }
    }
    found
}

fn touched(act: &Act, call: &Call) -> Option<((Section, String), Vec<String>)> {
    let tool = &call.decision.tool;
    let hash = act.sha256.known().map(|hash| format!("sha256:{hash}"));
    // Such a call ended before it reached anything.
    let was_missing = call.outcome == Some(Err(ErrorKind::NotFound)) && hash.is_none();
    if act.basis != Basis::Direct || was_missing {
        return None;
    }
    let program = act.program.known().cloned();
    let (section, subject, note) = match act.effect {
        Effect::Import => (Section::FilesRead, path(act)?, hash),
        Effect::Export => (Section::FilesWritten, path(act)?, Some(tool.clone())),
        Effect::Read => (Section::ProgramsRead, program?, None),
        Effect::Edit => {
            let tool = act.edit.as_ref().map_or(tool, |edit| &edit.tool);
            (Section::ProgramsChanged, program.unwrap_or("(unnamed)".into()), Some(tool.clone()))
        }
        Effect::Delete => (Section::Deleted, object(act).unwrap_or_default(), Some(tool.clone())),
        Effect::Script => {
            let name = act.script.known().unwrap_or(tool);
            let subject = hash.map_or(name.clone(), |hash| format!("{name} {hash}"));
            (Section::ScriptsRun, subject, program.map(|program| format!("on {program}")))
        }
        Effect::Compute => {
            let code = call.decision.args.get("code").and_then(|code| code.as_str());
            let start = code.map(|code| format!("{:.80}", code.trim().replace('\n', "; ")));
            let subject =
                format!("{} {}", start.as_ref().unwrap_or(tool), hash.unwrap_or_default());
            let made = (!call.inner.is_empty()).then(|| format!("called {}", call.inner));
            (Section::CodeRun, subject, made)
        }
        Effect::Network | Effect::Unknown => {
            (Section::OtherTools, tool.clone(), Some(act.effect.to_string()))
        }
    };
    Some(((section, subject), Vec::from_iter(note)))
}

fn object(act: &Act) -> Option<String> {
    path(act).or_else(|| act.script.known().or(act.program.known()).cloned())
}

fn why_refused(call: &Call, approver: Option<&str>) -> String {
    let rule = call.decision.rule.as_deref().unwrap_or_default();
    let said_no = call.answer.as_ref().is_some_and(|answer| !answer.is_yes);
    let is_hook = call.decision.transport == Transport::Hook;
    match (call.decision.verdict, call.outcome, approver) {
        (Verdict::Deny, _, _) if call.decision.limit.is_some() => format!("over the limit {rule}"),
        (Verdict::Deny, _, _) => format!("denied by {rule}"),
        (_, Some(Err(ErrorKind::RateLimited)), _) => "over a limit".to_owned(),
        (Verdict::Ask, _, Some(approver)) if said_no => format!("declined by {approver}"),
        (_, Some(Err(ErrorKind::ApprovalRequired)), _) if is_hook => {
            format!("asked by {rule} in a hook; the client's user may have allowed it")
        }
        (_, Some(Err(ErrorKind::ApprovalRequired)), _) => {
            format!("asked by {rule}, never answered")
        }
        (Verdict::Ask, _, _) => format!("asked by {rule}, not approved"),
        (Verdict::Allow, _, _) => "denied while it ran".to_owned(),
    }
}
