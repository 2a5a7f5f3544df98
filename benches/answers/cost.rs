//! The time that work takes, also of the processors, which other load changes less.

use std::time::{Duration, Instant};
use std::{fmt, process};

use crate::support::Client;
use crate::support::process::{own_seconds, seconds};

pub struct Cost {
    elapsed: Duration,
    seconds: f64,
}

impl Cost {
    /// Counts all that the project's owner and its descendants do meanwhile, also to start.
    pub fn of<T>(client: &Client, work: impl FnOnce() -> T) -> (T, Self) {
        Self::by(|| client.status()["pid"].as_u64().map_or(0.0, |pid| seconds(pid as u32)), work)
    }

    /// Counts the commands that `work` waits for.
    pub fn of_commands<T>(work: impl FnOnce() -> T) -> (T, Self) {
        Self::by(|| own_seconds(process::id()), work)
    }

    fn by<T>(used: impl Fn() -> f64, work: impl FnOnce() -> T) -> (T, Self) {
        let (start, before) = (Instant::now(), used());
        let result = work();
        (result, Self { elapsed: start.elapsed(), seconds: (used() - before).max(0.0) })
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} CPU-s ({:.1?})", self.seconds, self.elapsed)
    }
}
