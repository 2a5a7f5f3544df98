//! When each caller was at work, as bars in the HTML report.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::html::Escaped;
use super::{Caller, Counts, Report};

/// As many as a phone can show.
const MOST_BARS: i64 = 60;
const MOST_LABELS: i64 = 4;
const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;
/// The minutes that a bar may stand for, before whole days.
const STEPS: [i64; 11] = [1, 2, 5, 10, 15, 30, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];

/// Times are minutes since 1970.
struct Scale {
    start: i64,
    step: i64,
    bars: i64,
}

impl Scale {
    /// The bars start at round local times.
    fn spanning(first: i64, last: i64) -> Self {
        let least = (last - first) / MOST_BARS + 1;
        let step = STEPS.into_iter().find(|step| *step >= least);
        let step = step.unwrap_or((least + DAY - 1) / DAY * DAY);
        let offset = i64::from(TimeZone::system().to_offset(moment(first)).seconds()) / 60;
        let start = first - (first + offset).rem_euclid(step.min(DAY));
        Self { start, step, bars: (last - start) / step + 1 }
    }

    fn label(&self, bar: i64) -> String {
        let time = moment(self.start + bar * self.step).to_zoned_datetime(TimeZone::system());
        time.strftime(if self.step < DAY { "%b %-d, %H:%M" } else { "%b %-d, %Y" }).to_string()
    }

    fn step_in_words(&self) -> String {
        match self.step {
            ..HOUR => format!("{} min", self.step),
            HOUR..DAY => format!("{} h", self.step / HOUR),
            _ => format!("{} d", self.step / DAY),
        }
    }
}

fn moment(minute: i64) -> Timestamp {
    Timestamp::from_second(minute * 60).unwrap_or_default()
}

impl Report {
    pub(super) fn write_timeline(&self, out: &mut impl Write) -> io::Result<()> {
        let minutes = || self.callers.values().flat_map(|caller| caller.minutes.keys().copied());
        let Some((first, last)) = minutes().min().zip(minutes().max()) else { return Ok(()) };
        let scale = Scale::spanning(first, last);
        writeln!(
            out,
            r#"<section class="timeline" style="--bars:{}"><h2>Timeline <small>calls in each {}</small></h2>"#,
            scale.bars,
            scale.step_in_words()
        )?;
        for (who, caller) in self.callers.iter().filter(|(_, caller)| !caller.minutes.is_empty()) {
            write_lane(who, caller, &scale, out)?;
        }
        write!(out, r#"<div class="axis">"#)?;
        let every = (scale.bars + MOST_LABELS - 1) / MOST_LABELS;
        for bar in (0..scale.bars).filter(|bar| bar % every == 0) {
            let span = every.min(scale.bars - bar);
            write!(out, r#"<time style="grid-column:span {span}">{}</time>"#, scale.label(bar))?;
        }
        writeln!(
            out,
            r#"</div><p><span class="tag allow">allowed</span> <span class="tag ask">asked</span> <span class="tag deny">refused</span></p></section>"#
        )
    }
}

/// Each lane has its own height, or one busy caller would flatten all the others.
fn write_lane(who: &str, caller: &Caller, scale: &Scale, out: &mut impl Write) -> io::Result<()> {
    let mut bars = BTreeMap::<i64, Counts>::new();
    for (minute, counts) in &caller.minutes {
        bars.entry((minute - scale.start) / scale.step).or_default().add(*counts);
    }
    let tallest = bars.values().map(|bar| bar.total()).max().unwrap_or(1);
    write!(out, r#"<h3>{} <small>up to {tallest}</small></h3><div class="lane">"#, Escaped(who))?;
    for (bar, counts) in bars {
        let (column, from, calls) = (bar + 1, scale.label(bar), counts.in_words());
        write!(out, r#"<div style="grid-column:{column}" title="{from}: {calls}">"#)?;
        let Counts { allowed, refused, .. } = counts;
        let asked = counts.total() - allowed - refused;
        for (tone, count) in [("deny", refused), ("ask", asked), ("allow", allowed)] {
            if count > 0 {
                write!(out, r#"<i class="{tone}" style="height:{}%"></i>"#, count * 100 / tallest)?;
            }
        }
        write!(out, "</div>")?;
    }
    writeln!(out, "</div>")
}
