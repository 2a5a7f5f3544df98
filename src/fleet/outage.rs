//! Waiting for a database or a store that is away.

use std::fmt::Display;
use std::time::Duration;

use futures::FutureExt;
use guard::call::{Progress, Work};
use guard::error::{CallError, ErrorKind};
use tokio::time::{Instant, sleep};

const AWAY: &str = "away";
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub fn away(what: &str, cause: impl Display) -> CallError {
    CallError::new(ErrorKind::Busy, format!("{what} cannot be reached: {cause}")).with(AWAY, true)
}

pub fn is_away(error: &CallError) -> bool {
    error.details.contains_key(AWAY)
}

/// The longest one to sit out.
#[derive(Clone, Copy)]
pub struct Outage(Duration);

impl Outage {
    pub const OF_A_CALL: Self = Self(Duration::from_secs(120));
    /// After this, another worker may do better.
    pub const OF_A_JOB: Self = Self(Duration::from_secs(300));
    pub const OF_A_WORKER: Self = Self(Duration::MAX);

    /// Repeats `step`, which has to be harmless to repeat, while it fails for an outage.
    pub async fn sit_out<T, F>(self, work: &Work, step: impl Fn() -> F) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, CallError>> + Send,
    {
        let (since, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let tried = work.cancel.run_until_cancelled(step().boxed()).await;
            let error = match tried.ok_or_else(CallError::cancelled)? {
                Err(error) if is_away(&error) && since.elapsed() < self.0 => error,
                ended => return ended,
            };
            if pause == FIRST_PAUSE {
                tracing::warn!("{error}; trying again");
            }
            work.report(Progress { message: error.message, ..Progress::default() });
            work.cancel.run_until_cancelled(sleep(pause)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_call_sits_out_two_minutes_and_a_worker_any_time() {
        let outlasts = async |outage: Outage, seconds, error: CallError| {
            let back = Instant::now() + Duration::from_secs(seconds);
            let step = || async { if Instant::now() < back { Err(error.clone()) } else { Ok(()) } };
            outage.sit_out(&Work::default(), step).await.is_ok()
        };
        let down = || away("it", "down");
        assert!(outlasts(Outage::OF_A_CALL, 110, down()).await);
        assert!(!outlasts(Outage::OF_A_CALL, 130, down()).await);
        assert!(outlasts(Outage::OF_A_WORKER, 86_400, down()).await);
        assert!(!outlasts(Outage::OF_A_WORKER, 1, CallError::failed("sign in", "no")).await);
    }
}
