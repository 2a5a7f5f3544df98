//! Records in the shapes that other systems take.

mod ecs;
mod ocsf;

use std::io::{self, Write};

use guard::audit::Record;
use policy::text::{inert_json, visible};
use serde_json::Value;

use super::facts::facts;
use super::{Line, Summary};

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
            Self::Csv => write!(out, "seq,time,event,{},summary,hash,team\r\n", COLUMNS.join(",")),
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
    cells.push(record.event.team().unwrap_or_default().to_owned());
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
