//! Starting an analysis, and waiting for it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use guard::call::{Progress, Work};
use guard::error::{CallError, ErrorKind};
use guard::{Edit, ProgramArg};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::{SetOnce, watch};

use super::analyses::{Analyses, Analysis, AnalysisResult, Options};
use super::context::Context;
use super::program::Program;
use super::recording::Recording;
use super::tables::ProgramInfo;
use super::task::{Task, seconds_since};
use crate::config::settings::Settings;
use crate::engine::{Answer, Request};
use crate::fleet::is_away;

/// An analysis that runs out of time is still saved, which takes a while for a large program.
const SAVING: Duration = Duration::from_secs(240);

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Patience {
    /// Fail as `busy` after this many seconds; the analysis goes on.
    pub wait_s: Option<u64>,
}

pub struct Waiting {
    pub patience: Patience,
    /// Such a call asks about its finished files again each time.
    pub is_polled_batch: bool,
    /// Whether a worker does the work, so that it takes no room here.
    pub is_elsewhere: bool,
}

impl Context {
    pub async fn reanalyze(
        &self,
        program: &ProgramArg<Edit>,
        options: Options,
        patience: Patience,
    ) -> Result<AnalysisResult, CallError> {
        check_options(&options)?;
        let (grant, purpose) = (self.grant(program)?, json!(["reanalyze", options]));
        if !self.project.analyses.is_running(grant.name(), &purpose) {
            self.read(&grant).await?;
        }
        self.join_analysis(
            program.name(),
            purpose,
            Waiting { patience, is_polled_batch: false, is_elsewhere: false },
            |cx| async move {
                let program = Program::granted(&cx, &grant).await?;
                let args = json!({
                    "program": program.name, "analyzer_options": options, "call": cx.permit.call(),
                });
                let jvm = program.reader.jvm().await?;
                let analysis =
                    jvm.ask(analysis_request("reanalyze", args, &cx.work, cx.settings()));
                let analysed = cx.run_analysis(&program, "reanalyze", analysis, options).await?;
                program.attend();
                Ok(analysed)
            },
        )
        .await
    }

    /// Starts `analyse`, or rejoins the analysis of `program` that has the same `purpose`, and
    /// waits for it. It runs as the program's only writer, and goes on if this call is cancelled.
    pub(super) async fn join_analysis<F>(
        &self,
        program: &str,
        purpose: Value,
        Waiting { patience, is_polled_batch, is_elsewhere }: Waiting,
        analyse: impl FnOnce(Context) -> F,
    ) -> Result<AnalysisResult, CallError>
    where
        F: Future<Output = Result<AnalysisResult, CallError>> + Send + 'static,
    {
        let wait = patience.wait_s.map(Duration::from_secs);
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
                    let started =
                        self.start_analysis(program.to_owned(), purpose, is_elsewhere, analyse);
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
        is_elsewhere: bool,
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
            task: Task::of(&cx.permit, cx.terms.attached),
            cancel: cx.work.cancel.clone(),
            started: Instant::now(),
            progress,
            outcome: SetOnce::new(),
            is_delivered: false.into(),
        });
        let (analysing, shared) = (analyse(cx.clone()), Arc::clone(&analysis));
        self.project.tasks.spawn(async move {
            let slots = if is_elsewhere { 0 } else { 1 };
            let queued = async {
                (
                    cx.project.writers.take(program.clone()).await,
                    cx.project.analyses.slots.acquire_many(slots).await,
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
            let Analyses { running, ended, .. } = &*cx.project.analyses;
            let mut running = running.lock();
            running.remove(&program);
            let may_pass = |error: &CallError| {
                error.is_outdated() || error.kind == ErrorKind::Cancelled || is_away(error)
            };
            match cx.work.cancel.is_cancelled() || result.as_ref().is_err_and(may_pass) {
                true => ended.lock().remove(&program),
                false => ended.lock().insert(program, (Instant::now(), Arc::clone(&shared))),
            };
            drop((running, place));
            let _ = shared.outcome.set(result.map(|result| (result, cx.take_warnings())));
        });
        analysis
    }

    /// Records and announces what `analysis` does to `program`. `kind` is `import` or `reanalyze`.
    pub(super) async fn run_analysis(
        &self,
        program: &Program,
        kind: &'static str,
        analysis: impl Future<Output = Result<Answer<ProgramInfo>, CallError>>,
        options_applied: Options,
    ) -> Result<AnalysisResult, CallError> {
        self.project.idle.make_way(&program.name);
        let (started, recording) = (Instant::now(), Recording::of_whole(program, kind).await?);
        let (session, program) = (&program.session, program.name.as_str());
        session.cache.freeze(program);
        let answer = analysis.await;
        session.cache.forget(program);
        session.cache.thaw(program);
        self.project.resident.folder.drop_foreign_cache(program);
        let listed = match session.ghidra.running() {
            Some(_) if !session.remote.has(program) => session.list_again().await,
            _ => Ok(()),
        };
        let info = self.accept(recording.attempt(answer).await?);
        recording.attempt(listed).await?;
        recording.finish_whole(format!("analysis found {} functions", info.function_count)).await?;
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

pub fn analysis_request(op: &str, args: Value, work: &Work, settings: &Settings) -> Request {
    Request { grace: SAVING, ..Request::new(op, args, work, settings.analyze_timeout) }
}

fn step(message: &str) -> Progress {
    Progress { message: message.to_owned(), ..Progress::default() }
}

pub fn check_options(options: &Options) -> Result<(), CallError> {
    if options.as_ref().is_some_and(Map::is_empty) {
        let message = "`analyzer_options` is empty; leave it out to keep the current options";
        return Err(CallError::bad_argument(message));
    }
    Ok(())
}
