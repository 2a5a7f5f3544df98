//! Sending records to an OpenTelemetry collector, as OTLP logs in JSON over HTTP.
//!
//! The sender reads the log like any other reader, so no call waits for it, and what a collector
//! missed is sent later.

use std::fs::TryLockError;
use std::io;
use std::path::Path;
use std::time::Duration;

use guard::audit::tail::appending;
use guard::audit::{Event, head};
use guard::store::Stored;
use policy::Verdict;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::collector::{Receipt, offer};
use super::facts::{PRODUCT, RELEASE, facts};
use super::{Line, checked_reader};
use crate::config::post::Endpoint;
use crate::config::settings::Settings;

const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
const SENT: &str = ".otlp.json";
/// Of the log's own text. A request is a few times that.
const BATCH_BYTES: usize = 256 << 10;

/// The last record that the collector has taken, or has rejected for good.
#[derive(Default, Deserialize, Serialize)]
struct Sent {
    seq: u64,
}

impl Stored for Sent {
    const VERSION: u32 = 1;
}

pub(super) fn sent_up_to(folder: &Path) -> io::Result<u64> {
    Ok(Sent::load(&folder.join(SENT))?.unwrap_or_default().seq)
}

#[derive(Default)]
pub struct Delivery {
    pub records: usize,
    /// How many more the collector would not take. Each such loss has been reported on stderr.
    pub rejected: usize,
    /// What is wrong with the first of them that is not sound.
    pub fault: Option<String>,
}

/// Starts whatever a running guard sends its records to.
pub fn start_reporting(settings: &Settings) {
    if let Some(collector) = settings.reporting.collector.clone() {
        let settings = settings.clone();
        tokio::spawn(async move { keep_sending(|| send_pending(&settings, &collector)).await });
    }
}

async fn keep_sending<F: Future<Output = io::Result<Option<Delivery>>>>(
    mut send: impl FnMut() -> F,
) {
    let mut pause = PAUSE;
    loop {
        match send().await {
            Ok(sent) => {
                sent.and_then(|sent| sent.fault).inspect(|fault| tracing::error!("{fault}"));
                pause = PAUSE;
            }
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                return tracing::error!(
                    "records wait for a restart or for `ghidra-guard audit send`, since the \
                     OpenTelemetry collector is of no use: {error}"
                );
            }
            Err(error) => {
                if pause == PAUSE {
                    tracing::warn!("records wait for the OpenTelemetry collector: {error}");
                }
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
        tokio::time::sleep(pause).await;
    }
}

/// None if another process is sending them.
pub async fn send_pending(
    settings: &Settings,
    collector: &Endpoint,
) -> io::Result<Option<Delivery>> {
    let folder = &settings.audit_dir();
    if !folder.exists() {
        return Ok(Some(Delivery::default()));
    }
    let lock = appending().open(folder.join(".otlp.lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        locked => locked?,
    }
    let place = folder.join(SENT);
    // After a cut the same numbers are used again.
    let mut reader = checked_reader(settings, sent_up_to(folder)?.min(head(folder)?.seq));
    let mut delivery = Delivery::default();
    loop {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        reader.each_while(|line| {
            batch.push((line.seq, log_record(line)));
            bytes += line.bytes.len();
            Ok(bytes < BATCH_BYTES)
        })?;
        if batch.is_empty() {
            return Ok(Some(Delivery { fault: reader.take_fault(), ..delivery }));
        }
        deliver(&batch, collector, &mut delivery, |seq| Sent { seq }.save(&place)).await?;
    }
}

/// A request that is refused is never repeated. Its halves are sent instead, so that one bad record
/// costs no other.
async fn deliver(
    batch: &[(u64, Value)],
    collector: &Endpoint,
    delivery: &mut Delivery,
    settle: impl Fn(u64) -> io::Result<()>,
) -> io::Result<()> {
    let mut parts = vec![batch];
    while let Some(part) = parts.pop() {
        let Some(((first, _), (last, _))) = part.first().zip(part.last()) else { continue };
        let (rejected, why) = match offer(collector, &request(part)).await? {
            Receipt::Taken { rejected, why } => (rejected.min(part.len()), why),
            Receipt::Refused { why } => {
                if part.len() == batch.len() {
                    check_that_it_takes_logs(collector).await?;
                }
                if part.len() > 1 {
                    let (earlier, later) = part.split_at(part.len() / 2);
                    parts.extend([later, earlier]);
                    continue;
                }
                (1, why)
            }
        };
        if rejected > 0 {
            tracing::error!(
                "the collector rejected {rejected} of the records {first} to {last}: {why}"
            );
        } else if !why.is_empty() {
            tracing::warn!("the collector warns: {why}");
        }
        settle(*last)?;
        delivery.records += part.len() - rejected;
        delivery.rejected += rejected;
    }
    Ok(())
}

/// A wrong port or scheme gets a 400 too, and no record is to be given up for that.
async fn check_that_it_takes_logs(collector: &Endpoint) -> io::Result<()> {
    match offer(collector, &json!({"resourceLogs": []})).await? {
        Receipt::Taken { .. } => Ok(()),
        Receipt::Refused { why } => Err(io::Error::new(
            io::ErrorKind::Unsupported,
            format!("it refuses even an empty request ({why}); check `otlp_endpoint`"),
        )),
    }
}

fn request(numbered: &[(u64, Value)]) -> Value {
    let records = Vec::from_iter(numbered.iter().map(|(_, record)| record));
    let service = [("service.name", PRODUCT), ("service.version", RELEASE)];
    json!({"resourceLogs": [{
        "resource": {"attributes": service.map(|(key, value)| attribute(key, &value.into()))},
        "scopeLogs": [{"scope": {"name": PRODUCT, "version": RELEASE}, "logRecords": records}],
    }]})
}

/// A damaged record goes too, without attributes, rather than hold up all that follow it.
fn log_record(line: &Line<'_>) -> Value {
    let record = line.record().ok();
    let event = record.as_ref().map(|record| &record.event);
    let is_refusal = match event {
        Some(Event::Decision(decision)) => decision.verdict == Verdict::Deny,
        other => matches!(other, Some(Event::Malformed(_) | Event::LoginFailed { .. }) | None),
    };
    let (severity, severity_text) = match (&line.fault, is_refusal) {
        (Some(_), _) => (17, "ERROR"),
        (None, true) => (13, "WARN"),
        (None, false) => (9, "INFO"),
    };
    let mut attributes = vec![
        attribute("log.record.uid", &line.hash.into()),
        attribute("ghidra_guard.seq", &line.seq.into()),
    ];
    attributes.extend(line.fault.as_deref().map(|it| attribute("ghidra_guard.fault", &it.into())));
    for (key, value) in event.map(facts).unwrap_or_default() {
        attributes.push(attribute(&format!("ghidra_guard.{key}"), &value));
    }
    json!({
        "timeUnixNano": record.as_ref().map_or(0, |record| record.time.as_nanosecond()).to_string(),
        "severityNumber": severity,
        "severityText": severity_text,
        "eventName": format!("ghidra_guard.{}", line.event),
        "body": {"stringValue": line.text()},
        "attributes": attributes,
    })
}

fn attribute(key: &str, value: &Value) -> Value {
    json!({"key": key, "value": any_value(value)})
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::String(text) => json!({"stringValue": text}),
        Value::Bool(flag) => json!({"boolValue": flag}),
        Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": items.iter().map(any_value).collect::<Vec<_>>()}})
        }
        other => json!({"stringValue": other.to_string()}),
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, timeout};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_collector_that_fails_is_tried_ever_more_slowly_until_it_is_back() {
        let (mut last, mut pauses) = (Instant::now(), Vec::new());
        let send = || {
            pauses.push(std::mem::replace(&mut last, Instant::now()).elapsed().as_secs());
            let is_down = (2..=8).contains(&pauses.len());
            std::future::ready(if is_down { Err(io::Error::other("down")) } else { Ok(None) })
        };
        timeout(Duration::from_millis(185_500), keep_sending(send)).await.unwrap_err();
        assert_eq!(pauses, [0, 1, 2, 4, 8, 16, 32, 60, 60, 1, 1]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_collector_that_refuses_everything_is_not_tried_again() {
        let send = || std::future::ready(Err(io::ErrorKind::Unsupported.into()));
        timeout(PAUSE, keep_sending(send)).await.unwrap();
    }
}
