//! `audit show`: a line for each record that tells a person something.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZeroUsize;

use anstyle::{AnsiColor, Style};
use guard::approval::barred;
use guard::audit::{DecisionEvent, Event, Record};
use jiff::tz::TimeZone;
use lru::LruCache;
use policy::Verdict;
use policy::text::visible;
use serde_json::Value;

use crate::reports::{InnerCalls, Line, Sieve, Summary, is_run};

/// Marks the line of a call that code made.
const INNER: &str = "   ↳";
const MARGIN: &str = "";
const CALLS_IN_FLIGHT: NonZeroUsize = NonZeroUsize::MIN.saturating_add(4096);

pub(super) struct Listing {
    zone: TimeZone,
    has_colour: bool,
    /// Each call that may yet fail.
    running: LruCache<String, Running>,
    /// Every start of a guard records its policy. Only a change is news.
    policy: String,
    unfolds: bool,
    /// What each run of code that has not ended was allowed to call.
    runs: BTreeMap<String, InnerCalls>,
}

enum Running {
    Shown { who: String, tool: String, is_inner: bool },
    FoldedInto(String),
}

impl Listing {
    pub(super) fn new(unfolds: bool) -> Self {
        let has_colour =
            anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let running = LruCache::new(CALLS_IN_FLIGHT);
        let (zone, policy, runs) = (TimeZone::system(), String::new(), BTreeMap::new());
        Self { zone, has_colour, running, policy, unfolds, runs }
    }

    pub(super) fn write(
        &mut self,
        line: &Line<'_>,
        sieve: &Sieve,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let Record { seq, time, event } = match line.record() {
            Ok(record) => record,
            Err(error) => return writeln!(out, "{}", visible(&error.to_string())),
        };
        if let Event::Outcome(outcome) = &event
            && let Some(inner) = self.runs.remove(&outcome.call)
        {
            write_folded(&outcome.call, &inner, out)?;
        }
        let Some((Summary { label, who, tool, detail }, is_inner)) = self.summary(&event, sieve)
        else {
            return Ok(());
        };
        let time = self.zone.to_datetime(time);
        let style = if self.has_colour { style(&label) } else { Style::new() };
        let (date, clock, mark) = (time.date(), time.time(), if is_inner { INNER } else { "" });
        write!(out, "{seq:>6} {date} {clock:.0}  {style}{label:<9}{style:#}{mark}")?;
        let parts = [who, tool, detail];
        parts.iter().filter(|part| !part.is_empty()).try_for_each(|part| write!(out, " {part}"))?;
        writeln!(out)?;
        if let Event::Decision(decision) = &event
            && let Some(Value::String(code)) = decision.args.get("code")
            && self.unfolds
            && is_run(decision)
        {
            barred(code).iter().try_for_each(|line| writeln!(out, "{MARGIN:37}{line}"))?;
        }
        Ok(())
    }

    /// For the runs that have no outcome.
    pub(super) fn finish(self, out: &mut impl Write) -> io::Result<()> {
        self.runs.iter().try_for_each(|(call, inner)| write_folded(call, inner, out))
    }

    /// With whether it is about an inner call. None for an outcome that its decision foretold, for
    /// a call that is folded, and for the same policy again.
    fn summary(&mut self, event: &Event, sieve: &Sieve) -> Option<(Summary, bool)> {
        let mut summary = Summary::for_people(event);
        let is_inner = match event {
            Event::Outcome(outcome) => {
                match self.running.pop(&outcome.call).filter(|_| !outcome.ok)? {
                    Running::Shown { who, tool, is_inner } => {
                        summary = Summary { who, tool, ..summary };
                        is_inner
                    }
                    Running::FoldedInto(run) => {
                        self.runs.get_mut(&run)?.failed += 1;
                        return None;
                    }
                }
            }
            Event::Policy(_) if self.policy == summary.detail => return None,
            Event::Policy(_) => {
                self.policy.clone_from(&summary.detail);
                false
            }
            Event::Decision(decision) if self.fold(decision) => return None,
            Event::Decision(decision) => {
                if let Some(approver) = decision.grant.as_ref().and_then(|id| sieve.approver(id)) {
                    summary.detail += &format!(" approved by {}", visible(approver));
                }
                let (who, tool) = (summary.who.clone(), summary.tool.clone());
                let is_inner = decision.parent.is_some();
                if decision.verdict != Verdict::Deny {
                    self.running.put(decision.call.clone(), Running::Shown { who, tool, is_inner });
                }
                is_inner
            }
            Event::Malformed(malformed) => malformed.parent.is_some(),
            _ => false,
        };
        Some((summary, is_inner))
    }

    /// Only a call that nothing spoke against is folded, and only into a run that was shown.
    fn fold(&mut self, decision: &DecisionEvent) -> bool {
        if is_run(decision) && !self.unfolds {
            self.runs.entry(decision.call.clone()).or_default();
        }
        let is_plain = decision.verdict == Verdict::Allow
            && decision.observed.is_none_or(|observed| observed == Verdict::Allow)
            && decision.limit.is_none()
            && !decision.acts.iter().any(|act| act.skipped);
        let Some(run) = decision.parent.as_ref().filter(|_| is_plain) else { return false };
        let Some(inner) = self.runs.get_mut(run) else { return false };
        if self.running.put(decision.call.clone(), Running::FoldedInto(run.clone())).is_none() {
            inner.count(&decision.tool);
        }
        true
    }
}

fn write_folded(run: &str, inner: &InnerCalls, out: &mut impl Write) -> io::Result<()> {
    let line = format!("allowed in {run}: {inner}");
    if inner.is_empty() { Ok(()) } else { writeln!(out, "{MARGIN:37}{INNER} {}", visible(&line)) }
}

fn style(label: &str) -> Style {
    match label {
        "allow" | "approved" => AnsiColor::Green.on_default(),
        "ask" | "waiting" | "failed" => AnsiColor::Yellow.on_default(),
        "deny" | "malformed" | "login" | "lost" | "torn" => AnsiColor::Red.on_default().bold(),
        "approval" => AnsiColor::Cyan.on_default(),
        _ => Style::new().dimmed(),
    }
}
