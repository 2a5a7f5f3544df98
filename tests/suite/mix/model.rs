//! What each caller may see: one program only if it is an insider, and of the comment that another
//! caller keeps counting up, no value that was out of date when it asked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

use super::DEADLINE;
use crate::http::surface::Outcome;
use crate::tools::every_tool;

/// The program that only insiders may use.
pub const SECRET: &str = "crackme";
/// A function that only it has.
const IN_THE_SECRET: &str = "check_password";
/// What an op has to stop in, after its deadline.
const GRACE: Duration = Duration::from_secs(20);

pub struct Model {
    pub counters: Vec<Mutex<Counter>>,
    /// The whole catalog, which is dealt out once before any call is drawn from it.
    pub undealt: Mutex<Vec<(String, Value)>>,
    outcomes: Mutex<BTreeMap<String, usize>>,
    slowest: Mutex<(Duration, String)>,
}

#[derive(Default)]
pub struct Counter {
    pub begun: u64,
    pub acknowledged: u64,
    /// Written by calls that were abandoned, and so may land at any time.
    pub doubtful: BTreeSet<u64>,
}

impl Model {
    pub fn new(callers: usize) -> Self {
        let counters = (0..callers).map(|_| Mutex::default()).collect();
        let (outcomes, slowest) = Default::default();
        Self { counters, undealt: every_tool::calls().into(), outcomes, slowest }
    }

    pub fn name(caller: usize) -> String {
        format!("{}-{caller}", if is_insider(caller) { "insider" } else { "outsider" })
    }

    pub fn check(&self, caller: usize, call: (&str, &Value), outcome: &Outcome, took: Duration) {
        let ((tool, args), said) = (call, format!("{outcome:?}"));
        let context = format!("{} {tool} {args}: {said:.2000}", Self::name(caller));
        assert!(took < Duration::from_secs(DEADLINE) + GRACE, "{took:?} for {context}");

        let kind = outcome.as_ref().map_or_else(|(kind, _)| kind.as_str(), |_| "ok");
        let names_the_secret = args.to_string().contains(SECRET);
        if is_insider(caller) || !names_the_secret {
            // Other callers rename, delete and analyse what it asks about.
            assert!(["ok", "busy", "not_found", "bad_argument"].contains(&kind), "{context}");
        } else {
            assert!(said.contains("denied by rule `inside`"), "{context}");
        }
        if !is_insider(caller) {
            assert!(!said.contains(IN_THE_SECRET), "{context}");
            assert!(names_the_secret || !said.contains(SECRET), "{context}");
        }
        self.count(kind);
        let mut slowest = self.slowest.lock();
        *slowest = slowest.clone().max((took, tool.to_owned()));
    }

    /// `at_least` had been acknowledged before the read began.
    pub fn check_counter(&self, writer: usize, at_least: u64, seen: u64) {
        let counter = self.counters[writer].lock();
        let is_possible =
            (at_least..=counter.begun).contains(&seen) || counter.doubtful.contains(&seen);
        assert!(is_possible, "{seen} of caller {writer}, after {at_least} was acknowledged");
    }

    pub fn count(&self, outcome: &str) {
        *self.outcomes.lock().entry(outcome.to_owned()).or_default() += 1;
    }

    /// The tools, and the ways for a call to end, that the run has missed.
    pub fn untried(&self) -> Vec<String> {
        let ways = ["ok", "denied", "cancel", "hang-up"].map(str::to_owned).into_iter();
        let ways = ways.filter(|way| !self.outcomes.lock().contains_key(way));
        ways.chain(self.undealt.lock().iter().map(|(tool, _)| tool.clone())).collect()
    }

    pub fn report(&self) {
        println!("{:?}; the slowest: {:?}", self.outcomes.lock(), self.slowest.lock());
    }
}

fn is_insider(caller: usize) -> bool {
    caller.is_multiple_of(2)
}
