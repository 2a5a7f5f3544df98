//! What each caller touched, what it was refused, and who approved the rest.

mod html;
mod text;
mod timeline;
mod touched;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;

use guard::audit::{Event, Record};
use jiff::Timestamp;
use policy::Verdict;
use policy::text::visible;
use serde::Serialize;

use self::touched::Section;
use super::archive::unpruned;
use super::summary::in_full;
use super::{Call, Calls, Filter, Sieve, Summary, verify};
use crate::config::settings::Settings;

/// The colours and basic shapes, which the console and `/docs` share.
pub const THEME: &str = include_str!("theme.css");

const MAX_NOTES: usize = 8;
const MAX_MOMENTS: usize = 500;

/// Text from callers is kept as it came. Each way of showing it makes it inert.
#[derive(Default, Serialize)]
pub struct Report {
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    filters: Vec<String>,
    /// The last record up to which the whole log verifies, and what is wrong after it.
    head: String,
    fault: Option<String>,
    callers: BTreeMap<String, Caller>,
    /// What concerns no one caller, such as failed logins and changes of policy.
    notices: BTreeMap<String, Tally>,
    /// The latest events other than plain reads, and calls that code was allowed to make.
    #[serde(skip)]
    moments: VecDeque<(Timestamp, Summary)>,
    #[serde(skip)]
    earlier_moments: u64,
}

#[derive(Default, Serialize)]
struct Caller {
    calls: Counts,
    #[serde(flatten)]
    sections: BTreeMap<Section, BTreeMap<String, Tally>>,
    /// By minutes since 1970.
    #[serde(skip)]
    minutes: BTreeMap<i64, Counts>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    allowed: u64,
    approved: u64,
    refused: u64,
    /// Ended before its yes came.
    postponed: u64,
    /// Asked, and over or still waiting without an answer or a refusal.
    unsettled: u64,
}

impl Counts {
    fn total(self) -> u64 {
        self.allowed + self.approved + self.refused + self.postponed + self.unsettled
    }

    fn add(&mut self, other: Self) {
        self.allowed += other.allowed;
        self.approved += other.approved;
        self.refused += other.refused;
        self.postponed += other.postponed;
        self.unsettled += other.unsettled;
    }
}

#[derive(Serialize)]
struct Tally {
    count: u64,
    first: Timestamp,
    last: Timestamp,
    notes: BTreeSet<String>,
}

impl Tally {
    fn count(all: &mut BTreeMap<String, Self>, subject: String, at: Timestamp, notes: Vec<String>) {
        let empty = Self { count: 0, first: at, last: at, notes: BTreeSet::new() };
        let tally = all.entry(subject).or_insert(empty);
        tally.count += 1;
        (tally.first, tally.last) = (tally.first.min(at), tally.last.max(at));
        for note in notes {
            // No approver may go unnamed, however many other notes there are.
            let has_room = tally.notes.len() < MAX_NOTES || note.starts_with(touched::APPROVED_BY);
            if !tally.notes.contains(&note) {
                tally.notes.insert(if has_room { note } else { "…".to_owned() });
            }
        }
    }
}

impl Report {
    pub fn gather(settings: &Settings, filter: Filter) -> io::Result<Self> {
        let found = verify(settings)?;
        let mut report = Self {
            since: filter.start(),
            until: filter.end(),
            filters: filter.conditions(),
            head: found.head.to_string(),
            fault: found.fault,
            ..Self::default()
        };
        let (mut sieve, mut calls) = (Sieve::new(filter), Calls::default());
        unpruned(&settings.audit_dir(), 0).each(|line| {
            // A record that cannot be read has shown as the chain's fault.
            if sieve.admits(line)
                && let Ok(record) = line.record()
            {
                report.add_event(&record);
                calls.add(record).iter().for_each(|call| report.add_call(call, &sieve));
            }
            Ok(())
        })?;
        calls.unfinished().for_each(|call| report.add_call(&call, &sieve));
        Ok(report)
    }

    fn add_event(&mut self, Record { time, event, .. }: &Record) {
        if matches!(event, Event::Decision(_) | Event::Outcome(_) | Event::Connection { .. }) {
            return;
        }
        let summary = Summary::of(event);
        let (who, section, subject, note) = match event {
            Event::Approval(a) => {
                (&a.who, Section::Approvers, a.approver.clone(), format!("{} {}", a.answer, a.tool))
            }
            Event::Malformed(m) => {
                let subject = m.tool.clone().unwrap_or_else(|| "a message".to_owned());
                (&m.who, Section::Refusals, subject, m.kind.to_string())
            }
            _ => return Tally::count(&mut self.notices, summary.to_string(), *time, Vec::new()),
        };
        let caller = self.callers.entry(in_full(who, event.team())).or_default();
        Tally::count(caller.sections.entry(section).or_default(), subject, *time, vec![note]);
        self.add_moment(*time, summary);
    }

    fn add_call(&mut self, call: &Call, sieve: &Sieve) {
        let mut counts = Counts::default();
        let (label, count) = match (call.went_ahead(), call.decision.verdict) {
            (true, Verdict::Allow) => ("allowed", &mut counts.allowed),
            (true, _) => ("approved", &mut counts.approved),
            _ if call.was_refused() => ("refused", &mut counts.refused),
            _ if call.was_postponed() => ("asked", &mut counts.postponed),
            _ => ("asked", &mut counts.unsettled),
        };
        *count = 1;
        let who = in_full(&call.decision.who, call.decision.team.as_deref());
        let caller = self.callers.entry(who).or_default();
        caller.calls.add(counts);
        caller.minutes.entry(call.time.as_second().div_euclid(60)).or_default().add(counts);

        let granter = call.decision.grant.as_ref().and_then(|grant| sieve.approver(grant));
        let approver = granter.or(call.answer.as_ref().map(|answer| answer.approver.as_str()));
        let mut is_notable = counts.allowed == 0;
        for ((section, subject), notes) in touched::by(call, approver) {
            is_notable |= section != Section::ProgramsRead && call.decision.parent.is_none();
            Tally::count(caller.sections.entry(section).or_default(), subject, call.time, notes);
        }
        if is_notable {
            let mut summary = Summary::of_decision(&call.decision);
            if !call.inner.is_empty() {
                summary.detail += &format!(" called {}", visible(&call.inner.to_string()));
            }
            self.add_moment(call.time, Summary { label: label.to_owned(), ..summary });
        }
    }

    fn add_moment(&mut self, time: Timestamp, summary: Summary) {
        // A call is complete only with its answer, so they do not come in order.
        let place = self.moments.partition_point(|(earlier, _)| *earlier <= time);
        self.moments.insert(place, (time, summary));
        if self.moments.len() > MAX_MOMENTS {
            self.moments.pop_front();
            self.earlier_moments += 1;
        }
    }
}
