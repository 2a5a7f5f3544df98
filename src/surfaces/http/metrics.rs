//! `/metrics`, in Prometheus's text format. Calls are counted from the log's events, so the two
//! agree.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use guard::audit::{Event, Log};
use parking_lot::Mutex;
use policy::text::{prefix, visible};
use prometheus::core::Collector;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    Result, TextEncoder,
};

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const BUCKETS_S: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0];
const ENGINE_STATES: [&str; 5] = ["stopped", "starting", "ready", "busy", "stuck"];
/// An upstream chooses its tools' names, and each name is a set of series.
const MOST_TOOLS: usize = 512;
const MAX_LABEL_CHARS: usize = 128;

pub(super) struct Metrics {
    verdicts: IntCounterVec,
    errors: IntCounterVec,
    durations: HistogramVec,
    malformed: IntCounter,
    /// Not taken from the log, which leaves out most of a flood.
    pub(super) failed_logins: IntCounter,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    tools: HashSet<String>,
    /// The tool of each call, from its decision to its outcome.
    in_flight: HashMap<String, String>,
}

impl Counts {
    fn counted_as(&mut self, tool: &str) -> &str {
        if self.tools.len() < MOST_TOOLS {
            self.tools.insert(tool.to_owned());
        }
        self.tools.get(tool).map_or("other", String::as_str)
    }
}

impl Metrics {
    pub(super) fn new() -> Result<Self> {
        let verdicts = Opts::new("calls_total", "Calls, by the policy's verdict.");
        let errors = Opts::new("call_errors_total", "Calls that failed or were refused.");
        let durations =
            HistogramOpts::new("call_duration_seconds", "Calls, with any wait for approval.");
        Ok(Self {
            verdicts: IntCounterVec::new(verdicts, &["tool", "verdict"])?,
            errors: IntCounterVec::new(errors, &["kind"])?,
            durations: HistogramVec::new(durations.buckets(BUCKETS_S.into()), &["tool"])?,
            malformed: IntCounter::new("malformed_total", "Requests refused unjudged.")?,
            failed_logins: IntCounter::new("failed_logins_total", "Bad or missing tokens.")?,
            counts: Mutex::default(),
        })
    }

    pub(super) fn following(self, log: &Log) -> Arc<Self> {
        let metrics = Arc::new(self);
        let observer = Arc::clone(&metrics);
        log.observe(move |event| observer.count(event));
        metrics
    }

    pub(super) fn calls_in_flight(&self) -> usize {
        self.counts.lock().in_flight.len()
    }

    fn count(&self, event: &Event) {
        let mut counts = self.counts.lock();
        match event {
            // A call may be judged again after an approval, and is still one call.
            Event::Decision(decision) if !counts.in_flight.contains_key(&decision.call) => {
                let tool = label(counts.counted_as(&decision.tool));
                self.verdicts.with_label_values(&[&tool, &decision.verdict.to_string()]).inc();
                counts.in_flight.insert(decision.call.clone(), tool);
            }
            Event::Outcome(outcome) => {
                if let Some(kind) = outcome.kind {
                    self.errors.with_label_values(&[kind.to_string()]).inc();
                }
                if let Some(tool) = counts.in_flight.remove(&outcome.call) {
                    self.durations.with_label_values(&[tool]).observe(outcome.ms / 1000.0);
                }
            }
            Event::Malformed(_) => self.malformed.inc(),
            _ => {}
        }
    }

    /// The counts so far, with `gauges` (name, help, value) and each server's state as they are now.
    pub(super) fn page(
        &self,
        gauges: &[(&str, &str, usize)],
        states: &[(String, &str)],
    ) -> Result<String> {
        let page = Registry::new_custom(Some("ghidra_guard".into()), None)?;
        for &(name, help, value) in gauges {
            let gauge = IntGauge::new(name, help)?;
            gauge.set(value as i64);
            page.register(Box::new(gauge))?;
        }
        let engines = Opts::new("engine_state", "1 for the state that a server is in.");
        let engines = IntGaugeVec::new(engines, &["server", "state"])?;
        for (server, current) in states {
            for state in ENGINE_STATES.iter().chain([current]) {
                engines
                    .with_label_values(&[&*label(server), *state])
                    .set((state == current).into());
            }
        }
        let families: [Box<dyn Collector>; _] = [
            Box::new(engines),
            Box::new(self.verdicts.clone()),
            Box::new(self.errors.clone()),
            Box::new(self.durations.clone()),
            Box::new(self.malformed.clone()),
            Box::new(self.failed_logins.clone()),
        ];
        families.into_iter().try_for_each(|family| page.register(family))?;
        TextEncoder.encode_to_string(&page.gather())
    }
}

fn label(name: &str) -> String {
    visible(prefix(name, MAX_LABEL_CHARS)).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        let page = super::Metrics::new().unwrap().page(&[], &[("a\"} 1\nb\\".into(), "ready")]);
        assert!(page.unwrap().contains(r#"{server="a\"} 1\\nb\\",state="ready"} 1"#));
    }

    #[test]
    fn up_to_512_tools_are_counted_by_name() {
        let mut counts = super::Counts::default();
        (1..512).for_each(|tool| _ = counts.counted_as(&tool.to_string()));
        let names = ["512", "513", "1"].map(|tool| counts.counted_as(tool).to_owned());
        assert_eq!(names, ["512", "other", "1"]);
    }
}
