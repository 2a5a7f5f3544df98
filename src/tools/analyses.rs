//! Analyses belong to the project, not to the call that started them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Semaphore, SetOnce, watch};

use super::context::Context;
use crate::call::{Progress, Warning, Work};
use crate::catalog::models::{AnalysisResult, ProgramInfo};
use crate::engine::{Request, Session};
use crate::error::{CallError, ErrorKind};
use crate::text::{quoted, visible};

/// They share one heap. With two, a small file need not wait for a large one.
const AT_ONCE: usize = 2;
/// An analysis that runs out of time is still saved, which takes a while for a large program.
const SAVING: Duration = Duration::from_secs(120);

pub type Options = Option<Map<String, Value>>;
type Outcome = Result<(AnalysisResult, Vec<Warning>), CallError>;

pub struct Analyses {
    running: Mutex<HashMap<String, Arc<Analysis>>>,
    slots: Semaphore,
}

struct Analysis {
    /// Equal for calls that ask for the same thing.
    purpose: Value,
    holder: String,
    tool: String,
    started: Instant,
    progress: watch::Sender<Progress>,
    outcome: SetOnce<Outcome>,
}

impl Default for Analyses {
    fn default() -> Self {
        Self { running: Mutex::default(), slots: Semaphore::new(AT_ONCE) }
    }
}

impl Analyses {
    pub fn any_running(&self) -> bool {
        !self.running.lock().is_empty()
    }

    pub fn is_running(&self, program: &str, purpose: &Value) -> bool {
        self.running.lock().get(program).is_some_and(|analysis| analysis.purpose == *purpose)
    }

    pub fn refuse_if_running(&self, program: &str) -> Result<(), CallError> {
        self.running.lock().get(program).map_or(Ok(()), |analysis| Err(analysis.busy(program)))
    }
}

impl Analysis {
    fn busy(&self, program: &str) -> CallError {
        let Progress { message, done, total } = self.progress.borrow().clone();
        let steps = total.map(|total| format!(", {done} of {total}")).unwrap_or_default();
        let progress = format!("{}{steps}", visible(&message));
        let seconds = self.started.elapsed().as_secs();
        let message = format!(
            "{} is being analysed: {} called `{}` {seconds} s ago (now: {progress}); repeat that \
             call to wait for it, or work on another program meanwhile",
            quoted(program),
            quoted(&self.holder),
            self.tool,
        );
        CallError::new(ErrorKind::Busy, message)
            .with("holder", self.holder.as_str())
            .with("tool", self.tool.as_str())
            .with("seconds", seconds)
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
        let analysis = {
            let mut running = self.project.analyses.running.lock();
            match running.get(program) {
                Some(same) if same.purpose == purpose => Arc::clone(same),
                Some(other) => return Err(other.busy(program)),
                None => {
                    let started = self.start_analysis(program.to_owned(), purpose, analyse);
                    running.insert(program.to_owned(), Arc::clone(&started));
                    started
                }
            }
        };
        let mut progress = analysis.progress.subscribe();
        progress.mark_changed();
        loop {
            tokio::select! {
                outcome = analysis.outcome.wait() => {
                    let (result, warnings) = outcome.clone()?;
                    self.pass_on(&warnings);
                    return Ok(result);
                }
                Ok(()) = progress.changed() => self.work.report(progress.borrow_and_update().clone()),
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
        let analysis = Arc::new(Analysis {
            purpose,
            holder: self.permit.caller().who.clone(),
            tool: self.permit.tool().to_owned(),
            started: Instant::now(),
            progress: progress.clone(),
            outcome: SetOnce::new(),
        });
        let work = Work {
            cancel: self.project.closing.clone(),
            on_progress: Some(Arc::new(move |now| drop(progress.send_replace(now)))),
        };
        let cx = Context::new(Arc::clone(&self.project), Arc::clone(&self.permit), work);
        let (analysing, shared) = (analyse(cx.clone()), Arc::clone(&analysis));
        self.project.tasks.spawn(async move {
            let turn = cx.project.writers.take(program.clone()).await;
            let slot = cx.project.analyses.slots.acquire().await;
            cx.work.report(step("starting"));
            // In a task of its own, so that even a panic frees the program.
            let result = tokio::spawn(analysing).await;
            let result = result.unwrap_or_else(|error| Err(CallError::failed("analyse", error)));
            cx.project.analyses.running.lock().remove(&program);
            drop((slot, turn));
            let _ = shared.outcome.set(result.map(|result| (result, cx.take_warnings())));
        });
        analysis
    }

    /// Has Ghidra import or reanalyse `program`.
    pub async fn run_analysis(
        &self,
        session: &Session,
        program: &str,
        (op, args): (&'static str, Value),
        options_applied: Options,
    ) -> Result<AnalysisResult, CallError> {
        let started = Instant::now();
        let request = Request::new(op, args, &self.work, self.settings().analyze_timeout);
        let answer = session.jvm.ask(Request { grace: SAVING, ..request }).await;
        session.cache.forget(program);
        self.project.resident.folder.drop_foreign_cache(program);
        let listed = session.list_again().await;
        let info: ProgramInfo = self.accept(answer?);
        listed?;
        if info.function_count == 0 {
            let advice = "in a raw image it needs an entry point, which a script can mark";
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
