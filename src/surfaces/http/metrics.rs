//! `/metrics`, in Prometheus's text format. Calls are counted from the log's events, so the two
//! agree.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use guard::audit::{Event, Log};
use parking_lot::Mutex;
use policy::text::{prefix, visible};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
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
    /// Not taken from the log, which leaves out most of a flood.
    pub(super) failed_logins: IntCounter,
    by_team: Mutex<HashMap<Option<String>, Counts>>,
}

/// What a page says of one team, or of the callers without any, beside their counts.
pub(super) struct Section {
    pub(super) team: Option<String>,
    /// Each with its name, its help and its value.
    pub(super) gauges: Vec<(&'static str, &'static str, usize)>,
    /// Of each server.
    pub(super) states: Vec<(String, &'static str)>,
}

struct Counts {
    verdicts: IntCounterVec,
    errors: IntCounterVec,
    durations: HistogramVec,
    malformed: IntCounter,
    tools: HashSet<String>,
    /// The tool of each call, from its decision to its outcome.
    in_flight: HashMap<String, String>,
}

impl Metrics {
    pub(super) fn new() -> Result<Self> {
        let failed_logins = IntCounter::new("failed_logins_total", "Bad or missing tokens.")?;
        Ok(Self { failed_logins, by_team: Mutex::default() })
    }

    pub(super) fn following(self, log: &Log) -> Arc<Self> {
        let metrics = Arc::new(self);
        let observer = Arc::clone(&metrics);
        log.observe(move |event| {
            _ = observer.with_counts(event.team(), |counts| counts.count(event));
        });
        metrics
    }

    pub(super) fn calls_in_flight(&self) -> usize {
        self.by_team.lock().values().map(|counts| counts.in_flight.len()).sum()
    }

    fn with_counts<T>(&self, team: Option<&str>, act: impl FnOnce(&mut Counts) -> T) -> Result<T> {
        Ok(match self.by_team.lock().entry(team.map(str::to_owned)) {
            Entry::Occupied(known) => act(known.into_mut()),
            Entry::Vacant(new) => act(new.insert(Counts::new()?)),
        })
    }

    /// A team's series have the label `team`.
    pub(super) fn page(&self, sections: &[Section]) -> Result<String> {
        let mut families = BTreeMap::<String, MetricFamily>::new();
        for mut family in
            sections.iter().map(|it| self.gather(it)).collect::<Result<Vec<_>>>()?.concat()
        {
            match families.get_mut(family.name()) {
                Some(first) => first.mut_metric().append(&mut family.take_metric()),
                None => _ = families.insert(family.name().to_owned(), family),
            }
        }
        TextEncoder.encode_to_string(&Vec::from_iter(families.into_values()))
    }

    fn gather(&self, Section { team, gauges, states }: &Section) -> Result<Vec<MetricFamily>> {
        let labels = team.clone().map(|team| HashMap::from([("team".to_owned(), team)]));
        let page = Registry::new_custom(Some("ghidra_guard".into()), labels)?;
        let (mut families, in_flight) =
            self.with_counts(team.as_deref(), |it| (it.families(), it.in_flight.len()))?;
        let in_flight = ("calls_in_flight", "Calls that are running.", in_flight);
        for &(name, help, value) in gauges.iter().chain([&in_flight]) {
            let gauge = IntGauge::new(name, help)?;
            gauge.set(value as i64);
            families.push(Box::new(gauge));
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
        families.push(Box::new(engines));
        if team.is_none() {
            families.push(Box::new(self.failed_logins.clone()));
        }
        families.into_iter().try_for_each(|family| page.register(family))?;
        Ok(page.gather())
    }
}

impl Counts {
    fn new() -> Result<Self> {
        let verdicts = Opts::new("calls_total", "Calls, by the policy's verdict.");
        let errors = Opts::new("call_errors_total", "Calls that failed or were refused.");
        let durations =
            HistogramOpts::new("call_duration_seconds", "Calls, with any wait for approval.");
        Ok(Self {
            verdicts: IntCounterVec::new(verdicts, &["tool", "verdict"])?,
            errors: IntCounterVec::new(errors, &["kind"])?,
            durations: HistogramVec::new(durations.buckets(BUCKETS_S.into()), &["tool"])?,
            malformed: IntCounter::new("malformed_total", "Requests refused unjudged.")?,
            tools: HashSet::new(),
            in_flight: HashMap::new(),
        })
    }

    fn families(&self) -> Vec<Box<dyn Collector>> {
        vec![
            Box::new(self.verdicts.clone()),
            Box::new(self.errors.clone()),
            Box::new(self.durations.clone()),
            Box::new(self.malformed.clone()),
        ]
    }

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
                let tool = label(self.counted_as(&decision.tool));
                self.verdicts.with_label_values(&[&tool, &decision.verdict.to_string()]).inc();
                self.in_flight.insert(decision.call.clone(), tool);
            }
            Event::Outcome(outcome) => {
                if let Some(kind) = outcome.kind {
                    self.errors.with_label_values(&[kind.to_string()]).inc();
                }
                if let Some(tool) = self.in_flight.remove(&outcome.call) {
                    self.durations.with_label_values(&[tool]).observe(outcome.ms / 1000.0);
                }
            }
            Event::Malformed(_) => self.malformed.inc(),
            _ => {}
        }
    }
}

fn label(name: &str) -> String {
    visible(prefix(name, MAX_LABEL_CHARS)).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        let states = vec![("a\"} 1\nb\\".into(), "ready")];
        let section = super::Section { team: None, gauges: Vec::new(), states };
        let page = super::Metrics::new().unwrap().page(&[section]);
        assert!(page.unwrap().contains(r#"{server="a\"} 1\\nb\\",state="ready"} 1"#));
    }

    #[test]
    fn up_to_512_tools_are_counted_by_name() {
        let mut counts = super::Counts::new().unwrap();
        (1..512).for_each(|tool| _ = counts.counted_as(&tool.to_string()));
        let names = ["512", "513", "1"].map(|tool| counts.counted_as(tool).to_owned());
        assert_eq!(names, ["512", "other", "1"]);
    }
}
