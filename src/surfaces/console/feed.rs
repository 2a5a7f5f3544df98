//! The log as the page lists it.

use std::path::Path;

use guard::audit::{Event, head};
use guard::error::CallError;
use policy::text::{inert_json, prefix, visible};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::teams::Teams;
use crate::reports::{Filter, Found, Search, Summary, progress};

const MAX_RECORD_CHARS: usize = 8000;
const MAX_TEXT_CHARS: usize = 500;
const MAX_RUNNING: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wanted {
    /// Only records with greater numbers, and none with a greater one than `upto`.
    after: u64,
    upto: Option<u64>,
    /// The calls that had not ended at `after`, separated by commas.
    running: String,
    parent: Option<String>,
    text: String,
    who: String,
    program: String,
    verdict: String,
    since: String,
    until: String,
}

impl Wanted {
    pub(super) fn look_up(&self, folder: &Path, teams: &Teams) -> Result<Value, CallError> {
        let Self { text, who, program, verdict, since, until, .. } = self;
        if [text, who, program].iter().any(|field| field.chars().count() > MAX_TEXT_CHARS) {
            let message = format!("a search takes up to {MAX_TEXT_CHARS} characters in each field");
            return Err(CallError::bad_argument(message));
        }
        let filter = Filter::from_fields([since, until], [who, program, verdict]);
        let filter = filter.map_err(CallError::bad_argument)?;
        let search = Search { filter, text, parent: self.parent.as_deref(), teams };
        self.page(folder, &search).map_err(|error| CallError::failed("read the audit log", error))
    }

    fn page(&self, folder: &Path, search: &Search<'_>) -> std::io::Result<Value> {
        let last = head(folder)?.seq;
        // A reader that is ahead of the log has seen another one.
        let after = if self.after > last { 0 } else { self.after };
        let (found, older) = search.page(folder, after, self.upto.unwrap_or(last).min(last))?;

        let running = self.running.split_terminator(',').take(MAX_RUNNING);
        let running = running.map(|call| (after, call.to_owned()));
        let begun = found.iter().filter_map(|it| Some((it.seq, call_of(&it.event)?.to_owned())));
        let progress = progress(folder, search.teams, running.chain(begun).collect(), last)?;
        let rows: Vec<_> = found.iter().map(row).collect();
        Ok(json!({"rows": rows, "progress": progress, "older": older, "last": last}))
    }
}

fn call_of(event: &Event) -> Option<&str> {
    if let Event::Decision(decision) = event { Some(&decision.call) } else { None }
}

fn row(Found { seq, event, record, approvers }: &Found) -> Value {
    json!({
        "seq": seq,
        "time": record.get("time"),
        "call": call_of(event),
        "team": event.team().map(visible),
        "grant": record.get("grant"),
        "approvers": approvers.as_deref().map(visible),
        "summary": Summary::for_people(event),
        "record": inert_json(prefix(&format!("{record:#}"), MAX_RECORD_CHARS)),
    })
}
