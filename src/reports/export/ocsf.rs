//! Open Cybersecurity Schema Framework.

use guard::audit::{DecisionEvent, Event, Record};
use policy::{Effect, Verdict};
use serde_json::{Value, json};

use crate::reports::facts::{PRODUCT, RELEASE, each, facts, path, peer_ip, without_blanks};
use crate::reports::{Line, Summary};

const VERSION: &str = "1.8.0";

/// A member of one of the schema's enumerations: its number and its caption.
type Member = (u32, &'static str);

const BASE_EVENT: Member = (0, "Base Event");
const AUTHENTICATION: Member = (3002, "Authentication");
const API_ACTIVITY: Member = (6003, "API Activity");
const OTHER: u32 = 99;

const INFORMATIONAL: u32 = 1;
const LOW: u32 = 2;
const MEDIUM: u32 = 3;
const HIGH: u32 = 4;

const SUCCESS: u32 = 1;
const FAILURE: u32 = 2;

pub(super) fn event(line: &Line<'_>, record: &Record) -> Value {
    let facts = facts(&record.event);
    let ((class, class_name), activity, own) = classified(&record.event);
    let (activity, activity_name) = activity.unwrap_or((OTHER, line.event));
    let mut event = json!({
        "time": record.time.as_millisecond(),
        "category_uid": class / 1000,
        "class_uid": class,
        "class_name": class_name,
        "activity_id": activity,
        "activity_name": activity_name,
        "type_uid": class * 100 + activity,
        "severity_id": INFORMATIONAL,
        "message": Summary::of(&record.event).to_string(),
        "metadata": {
            "version": VERSION,
            "product": {"name": PRODUCT, "vendor_name": PRODUCT, "version": RELEASE},
            "profiles": ["security_control"],
            "uid": line.hash,
            "sequence": line.seq,
            "event_code": line.event,
            "correlation_uid": facts.get("call"),
            "tenant_uid": facts.get("team"),
        },
        "raw_data": line.text(),
        "unmapped": facts,
    });
    if let (Value::Object(common), Value::Object(own)) = (&mut event, own) {
        common.extend(own);
    }
    without_blanks(event)
}

/// The class, the activity if the schema has one for it, and the attributes of that class.
fn classified(event: &Event) -> (Member, Option<Member>, Value) {
    let status = |is_success| if is_success { SUCCESS } else { FAILURE };
    match event {
        Event::Decision(decision) => (API_ACTIVITY, activity(decision), decided(decision)),
        Event::Approval(approval) => {
            // Observed and Delayed, Allowed and Approved, or Denied and Rejected.
            let (action, disposition) = match approval.needs {
                1.. => (3, 14),
                0 if approval.is_yes() => (1, 8),
                0 => (2, 25),
            };
            let own = json!({
                "actor": {"user": {"name": approval.approver}},
                "api": {"operation": approval.tool, "request": {"uid": approval.call}},
                "src_endpoint": {"svc_name": approval.via},
                "action_id": action,
                "disposition_id": disposition,
            });
            (API_ACTIVITY, None, own)
        }
        Event::Malformed(malformed) => {
            let own = json!({
                "actor": {"user": {"name": malformed.who}},
                "api": {"operation": malformed.tool.as_deref().unwrap_or("unknown")},
                "src_endpoint": {"svc_name": malformed.transport, "ip": malformed.peer},
                "severity_id": LOW,
                "status_id": FAILURE,
                "status_code": malformed.kind,
            });
            (API_ACTIVITY, None, own)
        }
        Event::LoginFailed { peer, reason, .. } => {
            let own = json!({
                "user": {"name": "unknown"},
                "service": {"name": PRODUCT},
                "src_endpoint": {"name": peer, "ip": peer_ip(event)},
                "severity_id": MEDIUM,
                "status_id": FAILURE,
                "status_detail": reason,
            });
            (AUTHENTICATION, Some((1, "Logon")), own)
        }
        Event::SignIn { who, peer } => {
            let own = json!({
                "user": {"name": who},
                "service": {"name": PRODUCT},
                "src_endpoint": {"ip": peer},
                "status_id": SUCCESS,
            });
            (AUTHENTICATION, Some((1, "Logon")), own)
        }
        Event::Connection { connection, change, who, .. } => {
            let own = json!({
                "user": {"name": who},
                "service": {"name": PRODUCT},
                "session": {"uid": connection},
                "src_endpoint": {"ip": peer_ip(event)},
                "status_id": SUCCESS,
            });
            let activity = if change == "opened" { (1, "Logon") } else { (2, "Logoff") };
            (AUTHENTICATION, Some(activity), own)
        }
        Event::Outcome(outcome) => {
            let (status, ms) = (status(outcome.ok), outcome.ms.round() as u64);
            (
                BASE_EVENT,
                None,
                json!({"status_id": status, "status_code": outcome.kind, "duration": ms}),
            )
        }
        Event::Policy(policy) => {
            let status = status(policy.error.is_none());
            (BASE_EVENT, None, json!({"policy": {"uid": policy.policy}, "status_id": status}))
        }
        Event::Lost { .. } => (BASE_EVENT, None, json!({"severity_id": HIGH})),
        _ => (BASE_EVENT, None, Value::Null),
    }
}

/// By the call's weightiest effect.
fn activity(decision: &DecisionEvent) -> Option<Member> {
    let acts = || decision.acts.iter().filter(|act| !act.skipped);
    let has = |effects: &[Effect]| acts().any(|act| effects.contains(&act.act.effect));
    if has(&[Effect::Delete]) {
        Some((4, "Delete"))
    } else if has(&[Effect::Script, Effect::Network, Effect::Unknown]) {
        None
    } else if has(&[Effect::Edit]) {
        Some((3, "Update"))
    } else if has(&[Effect::Import, Effect::Export]) {
        Some((1, "Create"))
    } else {
        Some((2, "Read"))
    }
}

fn decided(decision: &DecisionEvent) -> Value {
    // Actions: Allowed, Denied, Observed. Dispositions: Allowed, Blocked, Approved, Delayed.
    let (action, disposition, severity) = match (decision.verdict, &decision.grant) {
        (Verdict::Allow, _) => (1, 1, INFORMATIONAL),
        (Verdict::Ask, Some(_)) => (1, 8, INFORMATIONAL),
        (Verdict::Ask, None) => (3, 14, LOW),
        (Verdict::Deny, _) => (2, 2, MEDIUM),
    };
    let named = [
        ("program", each(decision, |act| act.program.known().cloned())),
        ("file", each(decision, path)),
        ("script", each(decision, |act| act.script.known().cloned())),
    ];
    let resources = named.iter().flat_map(|(kind, names)| {
        names.iter().map(move |name| json!({"type": kind, "name": name}))
    });
    json!({
        "actor": {"user": {"name": decision.who}, "app_name": decision.client},
        "api": {
            "operation": decision.tool,
            "service": {"name": decision.server},
            "request": {"uid": decision.call},
        },
        "src_endpoint": {"svc_name": decision.transport, "ip": decision.peer},
        "resources": resources.collect::<Vec<_>>(),
        "policy": {"uid": decision.policy, "name": decision.rule},
        "action_id": action,
        "disposition_id": disposition,
        "severity_id": severity,
    })
}
