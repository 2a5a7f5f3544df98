//! `[[limit]]`: how much of what, and whose.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

const MOST_CALLS_OR_FILES: u64 = 1_000_000;
const BYTE_UNITS: [(&str, u64); 9] = [
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
    ("kB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
    ("", 1),
];

#[derive(Debug)]
pub struct Limit {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub why: Option<String>,
    pub rate: Rate,
    /// Its layer only observes, so a call over it is logged as that and goes ahead.
    pub is_observed: bool,
}

/// At `most` so many of `count`, `per` caller or team, in any stretch of `window`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Rate {
    pub most: u64,
    pub count: Count,
    pub per: Per,
    pub window: Duration,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    #[default]
    Calls,
    Files,
    Bytes,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Per {
    #[default]
    Who,
    /// The callers without a team count as one.
    Team,
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Per {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Rate {
    pub(crate) fn parse(text: &str, count: Count, per: Per) -> Result<Self, String> {
        let parsed = text.split_once('/').and_then(|(most, unit)| {
            let seconds = match unit.trim() {
                "s" | "sec" | "second" => 1,
                "m" | "min" | "minute" => 60,
                "h" | "hour" => 3600,
                "d" | "day" => 86_400,
                _ => return None,
            };
            let most = match count {
                Count::Bytes => bytes(most.trim()),
                _ => most.trim().parse().ok().filter(|most| *most <= MOST_CALLS_OR_FILES),
            };
            let most = most.filter(|most| *most > 0)?;
            Some(Self { most, count, per, window: Duration::from_secs(seconds) })
        });
        let units = "per `s`, `min`, `hour` or `day`";
        parsed.ok_or_else(|| match count {
            Count::Bytes => format!("a rate is a whole number of bytes {units}: `500MB/day`"),
            _ => format!("a rate is 1 to {MOST_CALLS_OR_FILES} {count} {units}: `10/min`"),
        })
    }
}

fn bytes(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    BYTE_UNITS.iter().find_map(|(unit, size)| {
        let number = text.strip_suffix(&unit.to_ascii_lowercase())?;
        number.trim_end().parse::<u64>().ok()?.checked_mul(*size)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bytes_have_a_unit() {
        let most = |text, count| Rate::parse(text, count, Per::Who).ok().map(|rate| rate.most);
        for (text, bytes) in [("7/s", 7), ("2kB/h", 2000), ("2 KiB/h", 2048), ("3gb/d", 3e9 as u64)]
        {
            assert_eq!(most(text, Count::Bytes), Some(bytes), "{text}");
        }
        for text in ["0/s", "1.5GB/day", "MB/day", "1PB/day", "99999999TiB/day", "1MB", "1MB/week"]
        {
            assert_eq!(most(text, Count::Bytes), None, "{text}");
        }
        assert_eq!(most("1000000/s", Count::Files), Some(1_000_000));
        assert_eq!([most("1000001/s", Count::Files), most("2MB/s", Count::Calls)], [None; 2]);
    }
}
