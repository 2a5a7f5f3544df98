//! A report for the terminal.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use policy::text::visible;

use super::{Counts, Report, Tally};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub(super) fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

impl Report {
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}\n{}", visible(&self.scope()), visible(&self.chain()))?;
        if self.callers.is_empty() {
            writeln!(out, "\nNo calls.")?;
        }
        for (who, caller) in &self.callers {
            writeln!(out, "\n{BOLD}{}{BOLD:#}: {}", visible(who), caller.calls.in_words())?;
            for (section, tallies) in &caller.sections {
                writeln!(out, "  {}", section.title())?;
                write_tallies(tallies, out)?;
            }
        }
        if !self.notices.is_empty() {
            writeln!(out, "\n{BOLD}Other events{BOLD:#}")?;
            write_tallies(&self.notices, out)?;
        }
        Ok(())
    }

    pub(super) fn scope(&self) -> String {
        let since = self.since.map_or("the start of the log".to_owned(), local);
        let until = self.until.unwrap_or_else(Timestamp::now);
        let zone = until.to_zoned_datetime(TimeZone::system()).strftime("%Z").to_string();
        let only = self.filters.iter().map(|filter| format!(", {filter}")).collect::<String>();
        format!("From {since} to {} {zone}{only}", local(until))
    }

    pub(super) fn chain(&self) -> String {
        match &self.fault {
            None => format!("The chain is intact up to {}", self.head),
            Some(fault) => format!("THE CHAIN IS BROKEN, so this may not be the truth: {fault}"),
        }
    }
}

impl Counts {
    pub(super) fn in_words(self) -> String {
        let Self { allowed, approved, refused, postponed, unsettled } = self;
        let rest = [(postponed, "postponed"), (unsettled, "unsettled")].into_iter();
        let rest: String =
            rest.filter(|(n, _)| *n > 0).map(|(n, how)| format!(", {n} {how}")).collect();
        let calls = format!("{} call{}", self.total(), if self.total() == 1 { "" } else { "s" });
        format!("{calls} ({allowed} allowed, {approved} approved, {refused} refused{rest})")
    }
}

fn write_tallies(tallies: &BTreeMap<String, Tally>, out: &mut impl Write) -> io::Result<()> {
    for (subject, Tally { count, last, notes, .. }) in tallies {
        writeln!(out, "  {count:>5}  {}  {DIM}last {}{DIM:#}", visible(subject), local(*last))?;
        if !notes.is_empty() {
            let notes: Vec<_> = notes.iter().map(|note| visible(note)).collect();
            writeln!(out, "           {}", notes.join("; "))?;
        }
    }
    Ok(())
}
