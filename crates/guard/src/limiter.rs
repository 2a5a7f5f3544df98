//! `[[limit]]`: counting each caller's recent calls.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use policy::Limit;
use policy::text::{quoted, visible};

use crate::error::{CallError, ErrorKind};

/// Caller, file, name and mode, so that counts last through a reload of the policy.
type Key = (String, String, String, bool);

#[derive(Default)]
pub(crate) struct Limiter {
    recent: Mutex<HashMap<Key, VecDeque<Instant>>>,
}

/// The limits that one call is done with, however often it is judged, and when it was counted.
#[derive(Default)]
pub(crate) struct Tab(HashMap<Key, Option<Instant>>);

/// A limit that has no room for a call.
pub(crate) struct Over {
    pub(crate) limit: Arc<Limit>,
    pub(crate) retry_after_s: u64,
}

impl Limiter {
    /// The limit that the call is over: one in force, or else one that is observed. The call is
    /// counted if it `goes_ahead`, in the same step, so that two cannot take the last place.
    pub(crate) fn admit(
        &self,
        who: &str,
        limits: &[&Arc<Limit>],
        tab: &mut Tab,
        goes_ahead: bool,
        now: Instant,
    ) -> Option<Over> {
        if limits.is_empty() {
            return None;
        }
        let key = |it: &Limit| (who.to_owned(), it.file.clone(), it.name.clone(), it.is_observed);
        let mut recent = self.recent.lock();
        for is_observed in [false, true] {
            let mut due = limits.to_vec();
            due.retain(|limit| {
                limit.is_observed == is_observed && !tab.0.contains_key(&key(limit))
            });
            let over = due.iter().find_map(|limit| {
                let calls = recent.entry(key(limit)).or_default();
                while calls.pop_front_if(|&mut then| now - then >= limit.rate.per).is_some() {}
                let blocking = *calls.get(calls.len().checked_sub(limit.rate.calls)?)?;
                let retry_after_s = (blocking + limit.rate.per - now).as_secs() + 1;
                Some(Over { limit: Arc::clone(limit), retry_after_s })
            });
            // A call that one limit refuses, or would refuse, counts against none of its kind.
            if over.is_some() {
                tab.0.extend(due.iter().map(|limit| (key(limit), None)));
                return over;
            }
            for limit in due.iter().filter(|_| goes_ahead) {
                if tab.0.insert(key(limit), Some(now)).is_none() {
                    recent.entry(key(limit)).or_default().push_back(now);
                }
            }
        }
        None
    }

    /// For a call that was counted, and then did not run.
    pub(crate) fn refund(&self, tab: &mut Tab) {
        for (key, counted) in tab.0.drain() {
            if let Some(calls) = self.recent.lock().get_mut(&key)
                && let Some(at) = calls.iter().rposition(|&then| Some(then) == counted)
            {
                calls.remove(at);
            }
        }
    }
}

pub(crate) fn exceeded(limit: &Limit, retry_after_s: u64) -> CallError {
    let Limit { name, file, line, why, rate, .. } = limit;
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
        Arc::new(Limit {
            name: name.into(),
            file: "p.toml".into(),
            line: 1,
            why: None,
            rate,
            is_observed: false,
        })
    }

    #[test]
    fn the_window_slides_and_is_per_caller() {
        let (limiter, two, start) = (Limiter::default(), limit("two", 2), Instant::now());
        let call = |who, second| {
            limiter.admit(
                who,
                &[&two],
                &mut Tab::default(),
                true,
                start + Duration::from_secs(second),
            )
        };
        assert!(call("a", 0).is_none() && call("a", 30).is_none());
        assert_eq!(call("a", 50).unwrap().retry_after_s, 11);
        assert!(call("b", 50).is_none());
        assert!(call("a", 60).is_none());
        assert!(call("a", 61).is_some());
    }

    #[test]
    fn a_refused_call_counts_against_no_limit() {
        let (limiter, one, two) = (Limiter::default(), limit("one", 1), limit("two", 2));
        let passes = |limits: &[&Arc<Limit>]| {
            limiter.admit("a", limits, &mut Tab::default(), true, Instant::now()).is_none()
        };
        assert!(passes(&[&two, &one]));
        assert!(!passes(&[&two, &one]));
        assert!(passes(&[&two]));
    }
}
