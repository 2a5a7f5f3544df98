//! `audit show`: a line for each record that tells a person something.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use anstyle::{AnsiColor, Style};
use guard::audit::{Event, Record};
use jiff::tz::TimeZone;
use lru::LruCache;
use policy::Verdict;
use policy::text::visible;

use crate::reports::{Line, Sieve, Summary};

const CALLS_IN_FLIGHT: NonZeroUsize = NonZeroUsize::MIN.saturating_add(4096);

pub(super) struct Listing {
    zone: TimeZone,
    has_colour: bool,
    /// The caller and tool of each call that may yet fail.
    running: LruCache<String, (String, String)>,
    /// Every start of a guard records its policy. Only a change is news.
    policy: String,
}

impl Listing {
    pub(super) fn new() -> Self {
        let has_colour =
            anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let running = LruCache::new(CALLS_IN_FLIGHT);
        Self { zone: TimeZone::system(), has_colour, running, policy: String::new() }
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
        let Some(Summary { label, who, tool, detail }) = self.summary(event, sieve) else {
            return Ok(());
        };
        let time = self.zone.to_datetime(time);
        let style = if self.has_colour { style(&label) } else { Style::new() };
        let (date, clock) = (time.date(), time.time());
        write!(out, "{seq:>6} {date} {clock:.0}  {style}{label:<9}{style:#}")?;
        let parts = [who, tool, detail];
        parts.iter().filter(|part| !part.is_empty()).try_for_each(|part| write!(out, " {part}"))?;
        writeln!(out)
    }

    /// None for an outcome that its decision foretold, and for the same policy again.
    fn summary(&mut self, event: Event, sieve: &Sieve) -> Option<Summary> {
        if let Event::Outcome(outcome) = &event {
            let (who, tool) = self.running.pop(&outcome.call).filter(|_| !outcome.ok)?;
            return Some(Summary { who, tool, ..Summary::of(&event) });
        }
        let mut summary = Summary::of(&event);
        if let Event::Policy(_) = event
            && std::mem::replace(&mut self.policy, summary.detail.clone()) == summary.detail
        {
            return None;
        }
        if let Event::Decision(decision) = event {
            if let Some(approver) = decision.grant.and_then(|grant| sieve.approver(&grant)) {
                summary.detail += &format!(" approved by {}", visible(approver));
            }
            if decision.verdict != Verdict::Deny {
                self.running.put(decision.call, (summary.who.clone(), summary.tool.clone()));
            }
        }
        Some(summary)
    }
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
