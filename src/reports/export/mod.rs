//! Records in the shapes that other systems take.

mod ecs;
mod ocsf;

use std::io::{self, Write};

use guard::audit::{DecisionEvent, Event, Record};
use policy::text::{inert_json, visible};
use policy::{Act, Basis};
use serde_json::{Map, Value, json};

use super::{Line, Summary};

pub(super) const PRODUCT: &str = env!("CARGO_PKG_NAME");
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The columns of a CSV export between `event` and `summary`.
const COLUMNS: [&str; 17] = [
    "call", "who", "server", "tool", "verdict", "observed", "rule", "effects", "programs", "paths",
    "scripts", "grant", "answer", "approver", "ok", "kind", "ms",
];

#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The records as they are stored
    Jsonl,
    /// A row for each record
    Csv,
    /// Elastic Common Schema, a document on each line
    Ecs,
    /// Open Cybersecurity Schema Framework, an event on each line
    Ocsf,
}

impl Format {
    pub fn write_header(self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Csv => write!(out, "seq,time,event,{},summary,hash\r\n", COLUMNS.join(",")),
            _ => Ok(()),
        }
    }

    pub fn write(self, line: &Line<'_>, out: &mut impl Write) -> io::Result<()> {
        let document = match self {
            Self::Jsonl if is_plain(line.bytes) => {
                return out.write_all(line.bytes).and_then(|()| out.write_all(b"\n"));
            }
            Self::Jsonl => line.text().into_owned(),
            Self::Csv => return write_row(line, &line.record()?, out),
            Self::Ecs => ecs::document(line, &line.record()?).to_string(),
            Self::Ocsf => ocsf::event(line, &line.record()?).to_string(),
        };
        writeln!(out, "{}", inert_json(&document))
    }
}

/// Without an early exit, so that it is vectorised.
fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
}

fn write_row(line: &Line<'_>, record: &Record, out: &mut impl Write) -> io::Result<()> {
    fn text(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" | "),
            other => other.to_string(),
        }
    }

    let facts = facts(&record.event);
    let mut cells = vec![line.seq.to_string(), line.time.to_owned(), line.event.to_owned()];
    cells.extend(COLUMNS.map(|column| facts.get(column).map(text).unwrap_or_default()));
    cells.extend([Summary::of(&record.event).detail, line.hash.to_owned()]);
    let mut row = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(vec![]);
    row.write_record(cells.iter().map(|cell| inert_cell(cell)))?;
    out.write_all(&row.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// A spreadsheet runs a cell that starts like a formula, and in some locales `;` starts a cell.
fn inert_cell(text: &str) -> String {
    const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let inert = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        format!("{}{part}", if start.starts_with(FORMULA) { "'" } else { "" })
    };
    visible(text).split(';').map(inert).collect::<Vec<_>>().join(";")
}

/// An event's fields as scalars and lists of strings. Callers choose the keys of `args`, so an
/// index gets those as one string.
pub(super) fn facts(event: &Event) -> Map<String, Value> {
    let Value::Object(mut facts) = without_blanks(json!(event)) else { return Map::new() };
    facts.retain(|key, _| !matches!(key.as_str(), "event" | "args" | "acts" | "guessed"));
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

fn path(act: &Act) -> Option<String> {
    act.path.known().map(|path| path.resolved.as_ref().unwrap_or(&path.given).clone())
}

/// One fact of each act that is part of the call, without repeats.
fn each(decision: &DecisionEvent, fact: impl Fn(&Act) -> Option<String>) -> Vec<String> {
    let acts = decision.acts.iter().filter(|act| !act.skipped && act.act.basis != Basis::Origin);
    let facts: std::collections::BTreeSet<_> = acts.filter_map(|act| fact(&act.act)).collect();
    facts.into_iter().collect()
}

/// Schemas want what is unknown left out, rather than null or empty.
fn without_blanks(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let is_blank = |value: &Value| [Value::Null, json!({}), json!([])].contains(value);
    let fields = fields.into_iter().map(|(key, value)| (key, without_blanks(value)));
    fields.filter(|(_, value)| !is_blank(value)).collect()
}

/// The address in a record's `peer`, which may come with a port.
fn peer_ip(event: &Event) -> Option<std::net::IpAddr> {
    let Event::LoginFailed { peer, .. } = event else { return None };
    peer.parse().ok().or_else(|| Some(peer.parse::<std::net::SocketAddr>().ok()?.ip()))
}
