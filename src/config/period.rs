//! Times as people type them.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

/// A whole day, or one moment.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Period {
    pub start: Timestamp,
    /// The first moment after a day. For a moment, that moment.
    pub end: Timestamp,
}

impl Period {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        Self::seen_from(&ZonedDateTime::now(), text).ok_or(
            "write a time such as `2h`, `3 days ago`, `yesterday`, `last tuesday`, `14:30`, \
             `2026-03-17`, `2026-03-17 14:30` or `2026-03-17T14:30:00Z`",
        )
    }

    fn seen_from(now: &ZonedDateTime, text: &str) -> Option<Self> {
        let moment = |at| Some(Self { start: at, end: at });
        let text = text.trim().to_lowercase();
        let zone = now.time_zone();
        if text == "now" {
            return moment(now.timestamp());
        }
        if let Ok(exact) = text.to_uppercase().parse() {
            return moment(exact);
        }
        if let Some(date) = day(now.date(), &text) {
            return Some(Self {
                start: dawn(date, zone)?,
                end: dawn(date.tomorrow().ok()?, zone)?,
            });
        }
        let (date, time) = match text.rsplit_once(' ').or_else(|| text.split_once('t')) {
            Some((date, time)) => (day(now.date(), date.trim_end_matches(" at")), time),
            None => (Some(now.date()), text.as_str()),
        };
        if let Some((date, time)) = date.zip(clock(time)) {
            return moment(zone.to_timestamp(date.to_datetime(time)).ok()?);
        }
        let length = text.strip_prefix("last ").map(|unit| format!("1 {unit}"));
        let length: Span = length.unwrap_or(text).parse().ok()?;
        moment(now.checked_sub(length.abs()).ok()?.timestamp())
    }
}

fn dawn(date: Date, zone: &TimeZone) -> Option<Timestamp> {
    Some(date.to_zoned_datetime(zone.clone()).ok()?.timestamp())
}

/// On a Tuesday, `tuesday` is today and `last tuesday` a week ago.
fn day(today: Date, text: &str) -> Option<Date> {
    let name = text.trim_start_matches("last ");
    let is_named = |date: &Date| date.strftime("%A").to_string().to_lowercase().starts_with(name);
    let days = std::iter::successors(Some(today), |date| date.yesterday().ok());
    let weekday = days.skip((name != text).into()).take(7).find(is_named);
    match text {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        _ => weekday.filter(|_| name.len() >= 3).or_else(|| Date::strptime("%Y-%m-%d", text).ok()),
    }
}

fn clock(text: &str) -> Option<Time> {
    let formats = ["%H:%M", "%H:%M:%S%.f", "%I%P", "%I:%M%P"];
    formats.iter().find_map(|format| Time::strptime(format, text).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On Tuesday 17 March 2026 at 15:00, two hours east of Greenwich.
    fn read(text: &str) -> Option<String> {
        let now: Timestamp = "2026-03-17T13:00:00Z".parse().unwrap();
        let now = now.to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(2)));
        let Period { start, end } = Period::seen_from(&now, text)?;
        Some(format!(
            "{} +{}h",
            start.strftime("%m-%d %H:%M"),
            start.duration_until(end).as_hours()
        ))
    }

    #[test]
    fn reads_what_people_type() {
        for (typed, utc) in [
            ("now", "03-17 13:00 +0h"),
            ("2h", "03-17 11:00 +0h"),
            ("90 minutes", "03-17 11:30 +0h"),
            ("3 days ago", "03-14 13:00 +0h"),
            ("last week", "03-10 13:00 +0h"),
            ("today", "03-16 22:00 +24h"),
            ("Yesterday", "03-15 22:00 +24h"),
            ("tuesday", "03-16 22:00 +24h"),
            ("last Tuesday", "03-09 22:00 +24h"),
            ("fri", "03-12 22:00 +24h"),
            ("tues", "03-16 22:00 +24h"),
            ("wed", "03-10 22:00 +24h"),
            ("9:05", "03-17 07:05 +0h"),
            ("yesterday at 2pm", "03-16 12:00 +0h"),
            ("last sat 14:30", "03-14 12:30 +0h"),
            ("2026-03-01", "02-28 22:00 +24h"),
            ("2026-03-01 08:00", "03-01 06:00 +0h"),
            ("2026-03-01T08:00:00", "03-01 06:00 +0h"),
            ("2026-03-01T08:00:00Z", "03-01 08:00 +0h"),
        ] {
            assert_eq!(read(typed).as_deref(), Some(utc), "{typed}");
        }
    }

    #[test]
    fn guesses_nothing() {
        for typed in ["", "soon", "3", "t", "03/04/2026", "2026-02-30", "25:00", "99999 years"] {
            assert_eq!(read(typed), None, "{typed}");
        }
    }

    #[test]
    fn fuzzed_text_is_no_period_or_one_that_runs_forwards() {
        let now = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        let seeds = ["3 days ago", "last sat 14:30", "yesterday at 2pm", "2026-03-01T08:00:00Z"];
        fuzz::texts(&seeds, 5000, |text| {
            assert!(Period::seen_from(&now, text).is_none_or(|it| it.start <= it.end));
        });
    }
}
