//! The time that work takes, also of the processors, which other load changes less.

use std::time::{Duration, Instant};
use std::{fmt, fs, process};

use crate::support::Client;

const TICKS_PER_SECOND: f64 = 100.0;

pub struct Cost {
    elapsed: Duration,
    ticks: u64,
}

impl Cost {
    /// Counts all that the project's owner and its descendants do meanwhile, also to start.
    pub fn of<T>(client: &Client, work: impl FnOnce() -> T) -> (T, Self) {
        Self::by(|| client.status()["pid"].as_u64().map_or(0, |pid| ticks(pid as u32)), work)
    }

    /// Counts the commands that `work` waits for.
    pub fn of_commands<T>(work: impl FnOnce() -> T) -> (T, Self) {
        Self::by(|| own_ticks(process::id()), work)
    }

    fn by<T>(ticks: impl Fn() -> u64, work: impl FnOnce() -> T) -> (T, Self) {
        let (start, before) = (Instant::now(), ticks());
        let result = work();
        (result, Self { elapsed: start.elapsed(), ticks: ticks().saturating_sub(before) })
    }
}

fn own_ticks(pid: u32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    // After the name come eleven fields, and then its own times and those of its ended children.
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    fields.skip(11).take(4).map(|field| field.parse::<u64>().unwrap()).sum()
}

fn ticks(pid: u32) -> u64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    own_ticks(pid)
        + children.split_whitespace().map(|child| ticks(child.parse().unwrap())).sum::<u64>()
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} CPU-s ({:.1?})", self.ticks as f64 / TICKS_PER_SECOND, self.elapsed)
    }
}
