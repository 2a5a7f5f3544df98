//! What every export takes from a record.

use std::net::{IpAddr, SocketAddr};

use guard::audit::{DecisionEvent, Event, OutcomeEvent};
use policy::Act;
use serde_json::{Map, Value, json};

pub(super) const PRODUCT: &str = env!("CARGO_PKG_NAME");
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// An event's fields as scalars and lists of strings. Callers choose the keys of `args`, so an
/// index gets those as one string.
pub(super) fn facts(event: &Event) -> Map<String, Value> {
    let Value::Object(mut facts) = without_blanks(json!(event)) else { return Map::new() };
    facts.retain(|key, _| {
        !matches!(key.as_str(), "event" | "args" | "acts" | "guessed" | "written")
    });
    if let Event::Outcome(OutcomeEvent { written, .. }) = event
        && !written.is_empty()
    {
        facts.insert("paths".into(), written.iter().map(|file| file.path.as_str()).collect());
        facts.insert("hashes".into(), written.iter().map(|file| file.sha256.as_str()).collect());
    }
    if let Event::Decision(decision) = event {
        facts.insert("args".into(), json!(decision.args).to_string().into());
        let lists = [
            ("effects", each(decision, |act| Some(act.effect.to_string()))),
            ("programs", each(decision, |act| act.program.known().cloned())),
            ("paths", each(decision, path)),
            ("scripts", each(decision, |act| act.script.known().cloned())),
            ("hashes", each(decision, |act| act.sha256.known().cloned())),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        facts.extend(lists.map(|(key, list)| (key.to_owned(), list.into())));
    }
    facts
}

pub(super) fn path(act: &Act) -> Option<String> {
    act.path.known().map(|path| path.resolved.as_ref().unwrap_or(&path.given).clone())
}

/// One fact of each act that is part of the call, without repeats.
pub(super) fn each(decision: &DecisionEvent, fact: impl Fn(&Act) -> Option<String>) -> Vec<String> {
    let acts = decision.acts.iter().filter(|act| !act.skipped && !act.act.basis.is_ancestry());
    let facts: std::collections::BTreeSet<_> = acts.filter_map(|act| fact(&act.act)).collect();
    facts.into_iter().collect()
}

/// Schemas want what is unknown left out, rather than null or empty.
pub(super) fn without_blanks(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let is_blank = |value: &Value| [Value::Null, json!({}), json!([])].contains(value);
    let fields = fields.into_iter().map(|(key, value)| (key, without_blanks(value)));
    fields.filter(|(_, value)| !is_blank(value)).collect()
}

/// The address in a record's `peer`, which for a failed login may come with a port.
pub(super) fn peer_ip(event: &Event) -> Option<IpAddr> {
    match event {
        Event::Decision(decision) => decision.peer,
        Event::Malformed(malformed) => malformed.peer,
        Event::Connection { peer, .. } => *peer,
        Event::SignIn { peer, .. } => Some(*peer),
        Event::LoginFailed { peer, .. } => {
            peer.parse().ok().or_else(|| Some(peer.parse::<SocketAddr>().ok()?.ip()))
        }
        _ => None,
    }
}
