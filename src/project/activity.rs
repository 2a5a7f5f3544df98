//! The calls that are running.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::analyses::Analyses;
use super::task::{Task, seconds_since};

pub struct Activity {
    calls: Mutex<BTreeMap<String, Running>>,
    last_ended: Mutex<Option<Instant>>,
    analyses: Arc<Analyses>,
}

struct Running {
    task: Task,
    started: Instant,
    cancel: CancellationToken,
}

/// A call is listed for as long as this lives.
pub struct Listed<'a>(&'a Activity, String);

impl Activity {
    pub fn beside(analyses: Arc<Analyses>) -> Self {
        Self { calls: Mutex::default(), last_ended: Mutex::default(), analyses }
    }

    pub fn list(&self, task: Task, cancel: CancellationToken) -> Listed<'_> {
        let id = task.id.clone();
        self.calls.lock().insert(id.clone(), Running { task, started: Instant::now(), cancel });
        Listed(self, id)
    }

    pub fn calls(&self) -> Vec<Task> {
        let task =
            |call: &Running| Task { seconds: seconds_since(call.started), ..call.task.clone() };
        self.calls.lock().values().map(task).collect()
    }

    /// Returns how many calls it cancelled.
    pub fn cancel(&self, is_meant: impl Fn(&Task) -> bool) -> usize {
        let calls = self.calls.lock();
        calls.values().filter(|call| is_meant(&call.task)).map(|call| call.cancel.cancel()).count()
    }

    pub fn is_resting(&self) -> bool {
        !self.analyses.any_running() && self.calls.lock().is_empty()
    }

    /// Whether no call has run for this long.
    pub fn is_rested(&self, rest: Duration) -> bool {
        self.is_resting() && self.last_ended.lock().is_none_or(|ended| ended.elapsed() >= rest)
    }

    /// Returns once that is so.
    pub async fn has_rested(&self, rest: Duration) {
        while !self.is_rested(rest) {
            tokio::time::sleep(rest / 4).await;
        }
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        *self.0.last_ended.lock() = Some(Instant::now());
        self.0.calls.lock().remove(&self.1);
    }
}
