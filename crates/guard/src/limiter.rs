//! `[[limit]]`: counting each caller's recent calls.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use policy::Limit;
use policy::text::{quoted, visible};

use crate::error::{CallError, ErrorKind};

/// Caller, file and name, so that counts last through a reload of the policy.
type Key = (String, String, String);

#[derive(Default)]
pub(crate) struct Limiter {
    recent: Mutex<HashMap<Key, VecDeque<Instant>>>,
}

impl Limiter {
    /// Whether the call would be let through now, without counting it.
    pub(crate) fn check(&self, who: &str, limits: &[&Arc<Limit>]) -> Result<(), CallError> {
        self.admit(who, limits, Instant::now(), false)
    }

    pub(crate) fn spend(&self, who: &str, limits: &[&Arc<Limit>]) -> Result<(), CallError> {
        self.admit(who, limits, Instant::now(), true)
    }

    fn admit(
        &self,
        who: &str,
        limits: &[&Arc<Limit>],
        now: Instant,
        counts: bool,
    ) -> Result<(), CallError> {
        let key = |limit: &Limit| (who.to_owned(), limit.file.clone(), limit.name.clone());
        let mut recent = self.recent.lock();
        for limit in limits {
            let calls = recent.entry(key(limit)).or_default();
            while calls.pop_front_if(|&mut then| now - then >= limit.rate.per).is_some() {}
            if let Some(&blocking) =
                calls.len().checked_sub(limit.rate.calls).and_then(|at| calls.get(at))
            {
                return Err(exceeded(limit, (blocking + limit.rate.per - now).as_secs() + 1));
            }
        }
        // A call that one limit refuses counts against none.
        for limit in limits.iter().filter(|_| counts) {
            recent.entry(key(limit)).or_default().push_back(now);
        }
        Ok(())
    }
}

fn exceeded(limit: &Limit, retry_after_s: u64) -> CallError {
    let Limit { name, file, line, why, rate } = limit;
    let why = why.as_ref().map(|why| format!(" {}", visible(why))).unwrap_or_default();
    let message = format!(
        "rate limited by {} ({}:{line}): at most {} such calls in {} s.{why} Try again in \
         {retry_after_s} s.",
        quoted(name),
        visible(file),
        rate.calls,
        rate.per.as_secs(),
    );
    CallError::new(ErrorKind::RateLimited, message)
        .with("rule", name.as_str())
        .with("retry_after_s", retry_after_s)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use policy::Rate;

    use super::*;

    fn limit(name: &str, calls: usize) -> Arc<Limit> {
        let rate = Rate { calls, per: Duration::from_secs(60) };
        Arc::new(Limit { name: name.into(), file: "p.toml".into(), line: 1, why: None, rate })
    }

    #[test]
    fn the_window_slides_and_is_per_caller() {
        let (limiter, two, start) = (Limiter::default(), limit("two", 2), Instant::now());
        let call =
            |who, second| limiter.admit(who, &[&two], start + Duration::from_secs(second), true);
        assert!(call("a", 0).is_ok() && call("a", 30).is_ok());
        assert_eq!(call("a", 50).unwrap_err().details["retry_after_s"], 11);
        assert!(call("b", 50).is_ok());
        assert!(call("a", 60).is_ok());
        assert!(call("a", 61).is_err());
    }

    #[test]
    fn a_refused_call_counts_against_no_limit() {
        let (limiter, one, two) = (Limiter::default(), limit("one", 1), limit("two", 2));
        assert!(limiter.spend("a", &[&two, &one]).is_ok());
        assert!(limiter.spend("a", &[&two, &one]).is_err());
        assert!(limiter.spend("a", &[&two]).is_ok());
    }
}
