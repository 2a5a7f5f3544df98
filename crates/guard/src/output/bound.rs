//! Cutting a result down to size, at a row or a line, and saying how to go on.

use policy::Args;
use serde_json::{Map, Value};

use crate::call::Warning;

/// Room for the warning itself, and for the `next_offset` of a page that was the last.
const WARNING_BYTES: usize = 500;
const MOST_CUTS_NAMED: usize = 3;

/// Fields that count the rows or lines beside them.
const COUNTS: [&str; 4] = ["returned", "count", "path_count", "instruction_count"];

/// How long a text may be: policies count characters, and clients bytes.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) chars: usize,
    pub(super) bytes: usize,
}

impl Room {
    pub(super) fn less(self, bytes: usize) -> Self {
        Self { chars: self.chars.saturating_sub(bytes), bytes: self.bytes.saturating_sub(bytes) }
    }

    pub(super) fn holds(self, text: &str) -> bool {
        text.len() <= self.chars.min(self.bytes) || self.after(text).is_some()
    }

    /// What `text` leaves, if it fits.
    pub(super) fn after(self, text: &str) -> Option<Self> {
        let bytes = self.bytes.checked_sub(text.len())?;
        Some(Self { chars: self.chars.checked_sub(text.chars().count())?, bytes })
    }
}

struct Cut {
    field: String,
    kept: usize,
    of: usize,
    is_text: bool,
    /// Whether the rows are a page, which `offset` moves.
    is_page: bool,
    /// How many rows went first, as they told only of a program in which nothing was found.
    empty: usize,
}

struct Cutter {
    /// Bytes keep within both limits, but are wasteful where only characters count.
    width: fn(char) -> usize,
    cuts: Vec<Cut>,
}

impl Cutter {
    fn size(&self, value: &Value) -> usize {
        value.to_string().chars().map(self.width).sum()
    }
}

pub(super) fn cut(value: &mut Value, room: Room, args: &Args) -> Option<Warning> {
    let counts_bytes = room.bytes / char::MAX.len_utf8() < room.chars;
    let width = if counts_bytes { char::len_utf8 } else { |_| 1 };
    let mut cutter = Cutter { width, cuts: Vec::new() };
    if let Value::Object(fields) = value {
        fit_object(fields, room.chars.min(room.bytes).saturating_sub(WARNING_BYTES), &mut cutter);
    }
    let cuts = cutter.cuts;
    let sentences: Vec<_> = cuts.iter().take(MOST_CUTS_NAMED).map(|cut| cut.advice(args)).collect();
    let message = format!("the result was too long, so {}", sentences.join("; and "));
    (!cuts.is_empty()).then(|| Warning::new("truncated", message))
}

impl Cut {
    fn advice(&self, args: &Args) -> String {
        let Self { field, kept, of, .. } = self;
        let next = |name: &str, first: u64| {
            let start = args.get(name)?.as_u64().unwrap_or_default().max(first);
            Some(format!("call again with {name}={}", start.saturating_add(*kept as u64)))
        };
        let way_on = match (self.is_text, self.is_page) {
            (true, _) if field == "c" => next("start_line", 1),
            (false, true) => next("offset", 0),
            _ => None,
        };
        let (empty, of) = (self.empty, of - self.empty);
        let thinned = format!("`{field}` leaves out {empty} rows without a hit");
        if empty > 0 && *kept == of {
            return thinned;
        }
        let start = if empty > 0 { thinned + ", and" } else { format!("`{field}`") };
        let unit = if self.is_text { "lines" } else { "rows" };
        let way_on = way_on.unwrap_or_else(|| "ask for the rest in a narrower call".to_owned());
        format!("{start} has the first {kept} of {of} {unit}: {way_on}")
    }
}

/// Shrinks the largest fields first. Large ones share the room, so that none is left empty.
fn fit_object(fields: &mut Map<String, Value>, room: usize, cutter: &mut Cutter) {
    let mut sizes: Vec<_> =
        fields.iter().map(|(name, value)| (cutter.size(value), name.clone())).collect();
    sizes.sort();
    // Each name has two quotes, a colon and a comma, and `false` may become `true`.
    let mut left = room.saturating_sub(fields.keys().map(|name| name.len() + 4).sum::<usize>() + 2);
    for (done, (needed, name)) in sizes.iter().enumerate() {
        let share = (left / (sizes.len() - done)).max(MIN_FIELD_SIZE);
        if *needed > share {
            fit_field(fields, name, share, cutter);
        }
        left = left.saturating_sub(fields.get(name).map_or(0, |field| cutter.size(field)));
    }
}

/// Names, addresses and the like are never cut.
const MIN_FIELD_SIZE: usize = 100;

fn fit_field(fields: &mut Map<String, Value>, name: &str, room: usize, cutter: &mut Cutter) {
    let mut empty = 0;
    let (kept, of, is_text) = match fields.get_mut(name) {
        Some(Value::Object(inner)) => return fit_object(inner, room, cutter),
        Some(Value::Array(rows)) => {
            let of = rows.len();
            rows.retain(|row| !is_without_hits(row));
            empty = of - rows.len();
            fit_rows(rows, room, cutter);
            if rows.len() == of {
                return;
            }
            (rows.len(), of, false)
        }
        Some(Value::String(text)) => {
            let of = text.lines().count();
            (fit_text(text, room, cutter.width), of, true)
        }
        _ => return,
    };
    let is_page = fields.contains_key("returned");
    for (field, value) in fields.iter_mut() {
        if COUNTS.contains(&field.as_str()) && *value == of {
            *value = kept.into();
        } else if field == "truncated" {
            *value = true.into();
        }
    }
    cutter.cuts.push(Cut { field: name.to_owned(), kept, of, is_text, is_page, empty });
}

/// A search of many programs has a row for each, and the few with a hit may be the last.
fn is_without_hits(row: &Value) -> bool {
    let is_zero = |count| row.get(count).map(|count| *count == 0);
    row.get("program").is_some_and(Value::is_string)
        && row.get("error").is_none_or(Value::is_null)
        && is_zero("total").or(is_zero("returned")) == Some(true)
}

/// Keeps the rows that fit, or else as much of the first as does.
fn fit_rows(rows: &mut Vec<Value>, room: usize, cutter: &mut Cutter) {
    let mut used = 1;
    let fitting = rows.iter().take_while(|row| {
        used += cutter.size(row) + 1;
        used <= room
    });
    let fitting = fitting.count();
    match rows.first_mut() {
        Some(Value::Object(first)) if fitting == 0 => {
            fit_object(first, room.saturating_sub(2), cutter);
            rows.truncate(1);
        }
        _ => rows.truncate(fitting),
    }
}

/// Keeps the lines that fit, or else as much of the first as does. Returns how many are whole.
fn fit_text(text: &mut String, room: usize, width: fn(char) -> usize) -> usize {
    let mut used = 2;
    let mut fitting = text.char_indices().skip_while(|(_, c)| {
        used += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => width(*c),
        };
        used <= room
    });
    text.truncate(fitting.next().map_or(text.len(), |(end, _)| end));
    if let Some(last) = text.rfind('\n') {
        text.truncate(last + 1);
    }
    text.matches('\n').count()
}
