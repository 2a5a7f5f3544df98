//! The lines that a JVM writes.

use guard::call::{Progress, Warning};
use guard::error::{CallError, ErrorKind};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::disks::Disks;

pub const MOST_FRAME_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub enum Event {
    Progress(Progress),
    Rows(Box<RawValue>),
    Done(Box<RawValue>, Vec<Warning>),
    Failed(CallError),
    OutOfMemory,
    /// The JVM must not be used again, for this reason.
    Fatal(String),
}

#[derive(Deserialize)]
struct Frame {
    id: u64,
    progress: Option<Progress>,
    rows: Option<Box<RawValue>>,
    ok: Option<Box<RawValue>>,
    #[serde(default)]
    warnings: Vec<Warning>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    kind: String,
    message: String,
    #[serde(default)]
    is_write: bool,
}

/// The request that `line` belongs to, and what happened to it.
pub(super) fn parse(line: &[u8], disks: &Disks) -> Option<(u64, Event)> {
    let frame: Frame = serde_json::from_slice(line).ok()?;
    let event = match frame {
        Frame { error: Some(failure), .. } => failure.into_event(disks),
        Frame { rows: Some(rows), .. } => Event::Rows(rows),
        Frame { progress: Some(mut progress), .. } => {
            progress.total.take_if(|total| *total == 0.0);
            Event::Progress(progress)
        }
        Frame { ok, warnings, .. } => {
            Event::Done(ok.unwrap_or_else(|| RawValue::NULL.to_owned()), warnings)
        }
    };
    Some((frame.id, event))
}

impl Failure {
    fn into_event(self, disks: &Disks) -> Event {
        let message = if self.is_write { disks.added_to(&self.message) } else { self.message };
        // A JVM cannot pass for the guard by naming one of the guard's own kinds.
        let kind = match self.kind.as_str() {
            "out_of_memory" => return Event::OutOfMemory,
            "fatal" => return Event::Fatal(message),
            "bad_argument" => ErrorKind::BadArgument,
            "busy" => ErrorKind::Busy,
            "cancelled" => ErrorKind::Cancelled,
            "denied" => ErrorKind::Denied,
            "ghidra_error" => ErrorKind::GhidraError,
            "not_found" => ErrorKind::NotFound,
            "timeout" => ErrorKind::Timeout,
            _ => ErrorKind::Error,
        };
        Event::Failed(CallError::new(kind, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_message_is_an_event_only_for_the_request_that_it_names() {
        let seeds = [
            r#"{"id":1,"ok":{"a":[1]},"warnings":[{"code":"c","message":"m"}]}"#,
            r#"{"id":2,"progress":{"message":"m","done":3,"total":0}}"#,
            r#"{"id":3,"rows":[{"a":1}],"error":{"kind":"busy","message":"m"}}"#,
        ];
        fuzz::mutations(&seeds, 20_000, |line| {
            let plain = serde_json::from_slice::<serde_json::Value>(line);
            if let (Some((id, _)), Ok(plain)) = (parse(line, &Disks::default()), plain) {
                // Serde also reads a struct from a list of its fields.
                assert_eq!(plain.get("id").unwrap_or(&plain[0]), &serde_json::json!(id));
            }
        });
    }

    #[test]
    fn a_jvm_cannot_ask_for_an_approval() {
        let line = br#"{"id": 7, "error": {"kind": "approval_required", "message": "m"}}"#;
        let Some((7, Event::Failed(error))) = parse(line, &Disks::default()) else { panic!() };
        assert_eq!(error.kind, ErrorKind::Error);
    }
}
