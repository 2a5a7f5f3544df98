//! `/metrics`, in Prometheus's text format. Calls are counted from the log's events, so the two
//! agree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use axum::http::header;
use axum::response::IntoResponse;
use parking_lot::Mutex;

use super::reply::Failure;
use crate::audit::{Event, Log};
use crate::serve::Service;
use crate::text::{prefix, visible};

const BUCKETS_S: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0, f64::INFINITY];
const ENGINE_STATES: [&str; 4] = ["stopped", "starting", "ready", "busy"];
/// An upstream chooses its tools' names, and each name is a set of series.
const MOST_TOOLS: usize = 512;
const MAX_LABEL_CHARS: usize = 128;

#[derive(Default)]
pub(super) struct Metrics(Mutex<Counts>);

/// The keys of the maps are labels, as they are written out.
#[derive(Default)]
struct Counts {
    tools: HashSet<String>,
    /// By call, from its decision to its outcome.
    in_flight: HashMap<String, String>,
    verdicts: BTreeMap<String, u64>,
    errors: BTreeMap<String, u64>,
    durations: BTreeMap<String, Histogram>,
    malformed: u64,
    failed_logins: u64,
}

#[derive(Default)]
struct Histogram {
    at_most: [u64; BUCKETS_S.len()],
    count: u64,
    sum: f64,
}

impl Metrics {
    pub(super) fn following(log: &Log) -> Arc<Self> {
        let metrics = Arc::new(Self::default());
        let observer = Arc::clone(&metrics);
        log.observe(move |event| observer.0.lock().count(event));
        metrics
    }

    /// Not taken from the log, which leaves out most of a flood.
    pub(super) fn count_failed_login(&self) {
        self.0.lock().failed_logins += 1;
    }

    pub(super) fn calls_in_flight(&self) -> usize {
        self.0.lock().in_flight.len()
    }
}

impl Counts {
    fn counted_as(&mut self, tool: &str) -> &str {
        if self.tools.len() < MOST_TOOLS {
            self.tools.insert(tool.to_owned());
        }
        self.tools.get(tool).map_or("other", String::as_str)
    }

    fn count(&mut self, event: &Event) {
        match event {
            // A call may be judged again after an approval, and is still one call.
            Event::Decision(decision) if !self.in_flight.contains_key(&decision.call) => {
                let tool = self.counted_as(&decision.tool);
                let (tool, verdict) = (label("tool", tool), label("verdict", decision.verdict));
                *self.verdicts.entry(format!("{tool},{verdict}")).or_default() += 1;
                self.in_flight.insert(decision.call.clone(), tool);
            }
            Event::Outcome(outcome) => {
                if let Some(kind) = outcome.kind {
                    *self.errors.entry(label("kind", kind)).or_default() += 1;
                }
                if let Some(tool) = self.in_flight.remove(&outcome.call) {
                    self.durations.entry(tool).or_default().add(outcome.ms / 1000.0);
                }
            }
            Event::Malformed(_) => self.malformed += 1,
            _ => {}
        }
    }

    fn write(&self, page: &mut Page) {
        page.family("calls_total", "counter", "Calls, by the policy's verdict.");
        self.verdicts.iter().for_each(|(labels, count)| page.sample("", labels, count));
        page.family("call_errors_total", "counter", "Calls that failed or were refused.");
        self.errors.iter().for_each(|(labels, count)| page.sample("", labels, count));
        page.family("call_duration_seconds", "histogram", "Calls, with any wait for approval.");
        for (tool, histogram) in &self.durations {
            for (bound, count) in BUCKETS_S.iter().zip(histogram.at_most) {
                let bound = label("le", bound.to_string().replace("inf", "+Inf"));
                page.sample("_bucket", &format!("{tool},{bound}"), count);
            }
            page.sample("_sum", tool, histogram.sum);
            page.sample("_count", tool, histogram.count);
        }
        page.single("calls_in_flight", "gauge", "Calls that are running.", self.in_flight.len());
        page.single("malformed_total", "counter", "Requests refused unjudged.", self.malformed);
        page.single("failed_logins_total", "counter", "Bad or missing tokens.", self.failed_logins);
    }
}

impl Histogram {
    fn add(&mut self, seconds: f64) {
        for (bound, count) in BUCKETS_S.iter().zip(&mut self.at_most) {
            *count += u64::from(seconds <= *bound);
        }
        self.count += 1;
        self.sum += seconds;
    }
}

impl Metrics {
    pub(super) fn report(
        &self,
        service: &Service,
        connections: usize,
        sessions: usize,
    ) -> Result<impl IntoResponse + use<>, Failure> {
        let mut page = Page::default();
        self.0.lock().write(&mut page);
        let questions = service.guard.queue.list()?;
        let open = questions.iter().filter(|question| question.settled.is_none()).count();
        page.single("open_questions", "gauge", "Questions that wait for an approver.", open);
        page.single("http_connections", "gauge", "Open connections.", connections);
        page.single("mcp_sessions", "gauge", "Open MCP sessions.", sessions);
        page.family("engine_state", "gauge", "1 for the state that a server is in.");
        for (server, current) in service.states() {
            let others = ENGINE_STATES.into_iter().filter(|&state| state != current);
            for state in [current].into_iter().chain(others) {
                let labels = format!("{},{}", label("server", &server), label("state", state));
                page.sample("", &labels, u8::from(state == current));
            }
        }
        Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.text))
    }
}

fn label(name: &str, value: impl Display) -> String {
    let value = value.to_string();
    let value = visible(prefix(&value, MAX_LABEL_CHARS)).replace('\\', r"\\").replace('"', "\\\"");
    format!("{name}=\"{value}\"")
}

#[derive(Default)]
struct Page {
    text: String,
    family: String,
}

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.family = format!("ghidra_guard_{name}");
        self.text += &format!("# HELP {0} {help}\n# TYPE {0} {kind}\n", self.family);
    }

    fn sample(&mut self, suffix: &str, labels: &str, value: impl Display) {
        self.text += &format!("{}{suffix}{{{labels}}} {value}\n", self.family);
    }

    fn single(&mut self, name: &str, kind: &str, help: &str, value: impl Display) {
        self.family(name, kind, help);
        self.text += &format!("{} {value}\n", self.family);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        assert_eq!(super::label("tool", "a\"} 1\nb\\"), r#"tool="a\"} 1\\nb\\""#);
    }

    #[test]
    fn up_to_512_tools_are_counted_by_name() {
        let mut counts = super::Counts::default();
        (1..512).for_each(|tool| _ = counts.counted_as(&tool.to_string()));
        let names = ["512", "513", "1"].map(|tool| counts.counted_as(tool).to_owned());
        assert_eq!(names, ["512", "other", "1"]);
    }
}
