//! Analyses belong to the project, not to the call that started them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use guard::call::{Progress, Warning};
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use policy::text::{quoted, visible};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::{Semaphore, SetOnce, watch};
use tokio_util::sync::CancellationToken;

use super::tables::ProgramInfo;
use super::task::{Task, seconds_since};

/// They share one heap. With two, a small file need not wait for a large one.
const AT_ONCE: usize = 2;
const OUTCOME_KEPT: Duration = Duration::from_mins(10);

pub type Options = Option<Map<String, Value>>;
pub(super) type Outcome = Result<(AnalysisResult, Vec<Warning>), CallError>;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisResult {
    pub program: String,
    pub already_analyzed: bool,
    pub duration_seconds: f64,
    pub info: ProgramInfo,
    pub options_applied: Option<Map<String, Value>>,
}

pub struct Analyses {
    pub(super) running: Mutex<HashMap<String, Arc<Analysis>>>,
    /// Each program's last one, for a caller that comes back only after it has ended.
    pub(super) ended: Mutex<HashMap<String, (Instant, Arc<Analysis>)>>,
    pub(super) slots: Semaphore,
}

pub(super) struct Analysis {
    /// Equal for calls that ask for the same thing.
    pub(super) purpose: Value,

    pub(super) task: Task,
    pub(super) cancel: CancellationToken,
    pub(super) started: Instant,
    pub(super) progress: watch::Sender<Progress>,
    pub(super) outcome: SetOnce<Outcome>,
    pub(super) is_delivered: AtomicBool,
}

impl Default for Analyses {
    fn default() -> Self {
        Self { running: Mutex::default(), ended: Mutex::default(), slots: Semaphore::new(AT_ONCE) }
    }
}

impl Analyses {
    pub fn any_running(&self) -> bool {
        !self.running.lock().is_empty()
    }

    pub fn jobs(&self) -> Vec<Task> {
        let mut jobs: Vec<_> =
            self.running.lock().iter().map(|(program, analysis)| analysis.task(program)).collect();
        jobs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        jobs
    }

    /// Returns how many analyses it ended.
    pub fn cancel(&self, is_meant: impl Fn(&Task) -> bool) -> usize {
        let running = self.running.lock();
        let meant = running.iter().filter(|(program, analysis)| is_meant(&analysis.task(program)));
        meant.map(|(_, analysis)| analysis.cancel.cancel()).count()
    }

    pub fn is_running(&self, program: &str, purpose: &Value) -> bool {
        self.running.lock().get(program).is_some_and(|analysis| analysis.purpose == *purpose)
    }

    /// Once a program has changed, asking for the same analysis means a new one.
    pub fn forget(&self, program: &str) {
        self.ended.lock().remove(program);
    }

    pub(super) fn ended(
        &self,
        program: &str,
        purpose: &Value,
        is_polled_batch: bool,
    ) -> Option<Arc<Analysis>> {
        let mut ended = self.ended.lock();
        ended.retain(|_, (when, _)| when.elapsed() < OUTCOME_KEPT);
        let (_, analysis) = ended.get(program)?;
        let is_awaited = is_polled_batch || !analysis.is_delivered.load(Ordering::Relaxed);
        (is_awaited && analysis.purpose == *purpose).then(|| Arc::clone(analysis))
    }

    pub fn refuse_if_running(&self, program: &str) -> Result<(), CallError> {
        self.running.lock().get(program).map_or(Ok(()), |analysis| Err(analysis.busy(program)))
    }
}

impl Analysis {
    fn task(&self, program: &str) -> Task {
        let progress = visible(&self.progress.borrow().to_string()).into_owned();
        Task {
            program: Some(program.to_owned()),
            progress: Some(progress),
            seconds: seconds_since(self.started),
            ..self.task.clone()
        }
    }

    pub(super) fn busy(&self, program: &str) -> CallError {
        let Task { id, who, client, tool, seconds, progress, .. } = self.task(program);
        let label = client
            .as_ref()
            .map(|client| format!(" (client {})", quoted(client)))
            .unwrap_or_default();
        let progress = progress.unwrap_or_default();
        let message = format!(
            "{} is being analysed: {}{label} called `{tool}` {seconds:.0} s ago (now: {progress}); \
             repeat that call to wait for it, or work on another program meanwhile. The user can \
             end it with `ghidra-guard stop --job {id}`",
            quoted(program),
            quoted(&who)
        );
        CallError::new(ErrorKind::Busy, message)
            .with("job", id)
            .with("holder", who)
            .with("client", client)
            .with("tool", tool)
            .with("seconds", seconds as u64)
            .with("progress", progress)
    }
}
