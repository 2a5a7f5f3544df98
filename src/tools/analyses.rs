//! Analyses belong to the project, not to the call that started them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Semaphore, SetOnce, watch};
use tokio_util::sync::CancellationToken;

use super::activity::Task;
use super::context::Context;
use super::program::Program;
use super::recording::Recording;
use crate::call::{Progress, Warning, Work};
use crate::catalog::models::{AnalysisResult, ProgramInfo};
use crate::engine::{Answer, Request};
use crate::error::{CallError, ErrorKind};
use crate::history::Undo;
use crate::text::{quoted, visible};

/// They share one heap. With two, a small file need not wait for a large one.
const AT_ONCE: usize = 2;
/// An analysis that runs out of time is still saved, which takes a while for a large program.
const SAVING: Duration = Duration::from_secs(240);

const OUTCOME_KEPT: Duration = Duration::from_mins(10);

pub type Options = Option<Map<String, Value>>;
type Outcome = Result<(AnalysisResult, Vec<Warning>), CallError>;

pub struct Analyses {
    running: Mutex<HashMap<String, Arc<Analysis>>>,
    /// Each program's last one, for a caller that comes back only after it has ended.
    ended: Mutex<HashMap<String, (Instant, Arc<Analysis>)>>,
    slots: Semaphore,
}

struct Analysis {
    /// Equal for calls that ask for the same thing.
    purpose: Value,

    task: Task,
    cancel: CancellationToken,
    started: Instant,
    progress: watch::Sender<Progress>,
    outcome: SetOnce<Outcome>,
    is_delivered: AtomicBool,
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

    /// A batch that is polled asks about its finished files again each time.
    fn ended(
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

    fn busy(&self, program: &str) -> CallError {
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

impl Context {
    /// Starts `analyse`, or rejoins the analysis of `program` that has the same `purpose`, and
    /// waits for it. It runs as the program's only writer, and goes on if this call is cancelled.
    pub async fn join_analysis<F>(
        &self,
        program: &str,
        purpose: Value,
        analyse: impl FnOnce(Context) -> F,
    ) -> Result<AnalysisResult, CallError>
    where
        F: Future<Output = Result<AnalysisResult, CallError>> + Send + 'static,
    {
        let wait =
            self.permit.args().get("wait_s").and_then(Value::as_u64).map(Duration::from_secs);
        let is_polled_batch = wait.is_some() && self.permit.reach().inputs.len() > 1;
        let analysis = {
            let mut running = self.project.analyses.running.lock();
            match running.get(program) {
                Some(same) if same.purpose == purpose => Arc::clone(same),
                Some(other) => return Err(other.busy(program)),
                None if let Some(ended) =
                    self.project.analyses.ended(program, &purpose, is_polled_batch) =>
                {
                    ended
                }
                None => {
                    let started = self.start_analysis(program.to_owned(), purpose, analyse);
                    running.insert(program.to_owned(), Arc::clone(&started));
                    started
                }
            }
        };
        let mut progress = analysis.progress.subscribe();
        progress.mark_changed();

        let patience = tokio::time::sleep(
            wait.unwrap_or(Duration::MAX).saturating_sub(self.started.elapsed()),
        );
        tokio::pin!(patience);
        loop {
            tokio::select! {
                biased;
                outcome = analysis.outcome.wait() => {
                    analysis.is_delivered.store(true, Ordering::Relaxed);
                    let (result, warnings) = outcome.clone()?;
                    self.pass_on(&warnings);
                    return Ok(result);
                }
                Ok(()) = progress.changed() => self.work.report(progress.borrow_and_update().clone()),
                () = &mut patience => return Err(analysis.busy(program)),
                () = self.work.cancel.cancelled() => return Err(CallError::new(
                    ErrorKind::Cancelled,
                    "the call was cancelled, but its analysis goes on; the same call rejoins it",
                )),
            }
        }
    }

    fn start_analysis<F>(
        &self,
        program: String,
        purpose: Value,
        analyse: impl FnOnce(Context) -> F,
    ) -> Arc<Analysis>
    where
        F: Future<Output = Result<AnalysisResult, CallError>> + Send + 'static,
    {
        let progress = watch::Sender::new(step("waiting for its turn"));
        let reporter = progress.clone();
        let cx = self.detached(Work {
            cancel: self.project.closing.child_token(),
            on_progress: Some(Arc::new(move |now| drop(reporter.send_replace(now)))),
        });
        let analysis = Arc::new(Analysis {
            purpose,
            task: Task::of(&cx, cx.started),
            cancel: cx.work.cancel.clone(),
            started: Instant::now(),
            progress,
            outcome: SetOnce::new(),
            is_delivered: false.into(),
        });
        let (analysing, shared) = (analyse(cx.clone()), Arc::clone(&analysis));
        self.project.tasks.spawn(async move {
            let queued = async {
                (
                    cx.project.writers.take(program.clone()).await,
                    cx.project.analyses.slots.acquire().await,
                )
            };
            let place = cx.unless_cancelled(queued).await;
            cx.work.report(step("starting"));
            // In a task of its own, so that even a panic frees the program.
            let result = match &place {
                Ok(_) => tokio::spawn(analysing)
                    .await
                    .unwrap_or_else(|error| Err(CallError::failed("analyse", error))),
                Err(cancelled) => Err(cancelled.clone()),
            };
            let result = result.map_err(|error| match error.kind {
                ErrorKind::Cancelled => {
                    CallError::new(error.kind, "the analysis was stopped, and changed nothing")
                }
                _ => error,
            });
            let Analyses { running, ended, .. } = &cx.project.analyses;
            let mut running = running.lock();
            running.remove(&program);
            match cx.work.cancel.is_cancelled() {
                true => ended.lock().remove(&program),
                false => ended.lock().insert(program, (Instant::now(), Arc::clone(&shared))),
            };
            drop((running, place));
            let _ = shared.outcome.set(result.map(|result| (result, cx.take_warnings())));
        });
        analysis
    }

    pub fn analysis_request(&self, op: &'static str, args: Value) -> Request {
        Request {
            grace: SAVING,
            ..Request::new(op, args, &self.work, self.settings().analyze_timeout)
        }
    }

    /// Records and announces what `analysis` does to `program`. `kind` is `import` or `reanalyze`.
    pub async fn run_analysis(
        &self,
        program: &Program,
        kind: &str,
        analysis: impl Future<Output = Result<Answer<ProgramInfo>, CallError>>,
        options_applied: Options,
    ) -> Result<AnalysisResult, CallError> {
        let (started, recording) =
            (Instant::now(), Recording::begin(program, Undo::of(kind)).await?);
        let (session, program) = (&program.session, program.name.as_str());
        self.project.read_ahead.make_way(program);
        let answer = analysis.await;
        session.cache.forget(program);
        self.project.resident.folder.drop_foreign_cache(program);
        let listed = session.list_again().await;
        let info = self.accept(answer?);
        listed?;
        recording
            .finish_whole(kind, format!("analysis found {} functions", info.function_count))
            .await?;
        if info.function_count == 0 {
            let advice = "in a raw image, mark one with the edit `create_function`";
            let program = quoted(program);
            self.warn("no_functions", format!("Ghidra found no function in {program}; {advice}"));
        }
        Ok(AnalysisResult {
            program: program.to_owned(),
            already_analyzed: false,
            duration_seconds: seconds_since(started),
            info,
            options_applied,
        })
    }
}

fn step(message: &str) -> Progress {
    Progress { message: message.to_owned(), ..Progress::default() }
}

pub fn seconds_since(start: Instant) -> f64 {
    (start.elapsed().as_secs_f64() * 10.0).round() / 10.0
}

pub fn check_options(options: &Options) -> Result<(), CallError> {
    if options.as_ref().is_some_and(Map::is_empty) {
        let message = "`analyzer_options` is empty; leave it out to keep the current options";
        return Err(CallError::bad_argument(message));
    }
    Ok(())
}
