//! Elastic Common Schema.

use guard::audit::{Event, Record};
use policy::Verdict;
use serde_json::{Value, json};

use crate::reports::facts::{PRODUCT, RELEASE, facts, peer_ip, without_blanks};
use crate::reports::{Line, Summary};

const VERSION: &str = "9.4.0";

pub(super) fn document(line: &Line<'_>, record: &Record) -> Value {
    let facts = facts(&record.event);
    let fact = |key| facts.get(key);
    let (category, kind, outcome) = categorized(&record.event);
    let mut users: Vec<_> = ["who", "approver"].into_iter().filter_map(fact).collect();
    users.dedup();
    let nanoseconds = fact("ms").and_then(Value::as_f64).map(|ms| (ms * 1e6) as u64);
    without_blanks(json!({
        "@timestamp": line.time,
        "ecs": {"version": VERSION},
        "message": Summary::of(&record.event).to_string(),
        "event": {
            "kind": "event",
            "category": [category],
            "type": [kind],
            "outcome": outcome,
            "action": line.event,
            "dataset": "ghidra_guard.audit",
            "id": line.hash,
            "sequence": line.seq,
            "duration": nanoseconds,
            "reason": fact("reason").or(fact("message")).or(fact("error")),
            "original": line.text(),
        },
        "observer": {"product": PRODUCT, "version": RELEASE},
        "user": {"name": fact("approver").or(fact("who"))},
        "organization": {"name": fact("team")},
        "source": {"ip": peer_ip(&record.event)},
        "transaction": {"id": fact("call")},
        "rule": {"name": fact("rule"), "ruleset": fact("policy")},
        "error": {"code": fact("kind")},
        "file": {"path": fact("paths")},
        "related": {"user": users, "hash": fact("hashes")},
        "ghidra_guard": facts,
    }))
}

/// `event.category`, `event.type` and `event.outcome`.
fn categorized(event: &Event) -> (&'static str, &'static str, &'static str) {
    let outcome = |is_success| if is_success { "success" } else { "failure" };
    match event {
        Event::Decision(decision) => match (decision.verdict, &decision.grant) {
            (Verdict::Deny, _) => ("api", "denied", "failure"),
            (Verdict::Ask, None) => ("api", "info", "unknown"),
            _ => ("api", "allowed", "success"),
        },
        Event::Approval(approval) if approval.needs > 0 => ("api", "info", "unknown"),
        Event::Approval(approval) if approval.is_yes() => ("api", "allowed", "success"),
        Event::Approval(_) | Event::Malformed(_) => ("api", "denied", "failure"),
        Event::Outcome(ended) => ("api", "end", outcome(ended.ok)),
        Event::Policy(policy) => ("configuration", "change", outcome(policy.error.is_none())),
        Event::Pin { .. } | Event::Forget { .. } => ("configuration", "change", "success"),
        Event::Stop { .. } => ("process", "end", "success"),
        Event::Purge { error, .. } => ("file", "deletion", outcome(error.is_none())),
        Event::Lost { .. } => ("file", "deletion", "unknown"),
        Event::Prune { .. } => ("file", "deletion", "success"),
        Event::SignIn { .. } => ("authentication", "start", "success"),
        Event::Restore { .. } => ("api", "change", "success"),
        Event::LoginFailed { .. } => ("authentication", "start", "failure"),
        Event::Token { change, .. } if change == "added" => ("iam", "creation", "success"),
        Event::Token { .. } => ("iam", "deletion", "success"),
        Event::Connection { change, .. } if change == "opened" => ("session", "start", "success"),
        Event::Connection { .. } => ("session", "end", "success"),
        _ => ("process", "info", "unknown"),
    }
}
