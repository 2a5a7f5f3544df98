//! Importing the files of a call.

use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};
use guard::call::{Progress, Work};
use guard::error::{CallError, ErrorKind};
use guard::resolve::Placement;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::analyses::AnalysisResult;
use super::analysing::check_options;
use super::context::Context;
use super::importing::{Importing, Loading};
use super::program::{ProgramFailure, failure};
use super::source::Source;
use super::store::IfAbsent;
use super::task::seconds_since;
use crate::fleet::{Haste, is_away};

const UPLOADS_AT_ONCE: usize = 4;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct AnalysisBatchResult {
    pub results: Vec<AnalysisResult>,
    pub failures: Vec<ProgramFailure>,
    pub imported: usize,
    pub skipped: usize,
    pub duration_seconds: f64,
    pub jvm_starts: usize,
}

impl Context {
    /// With `force`, it takes the place of a program of its name, if that was judged.
    pub async fn import(
        &self,
        source: Source,
        how: Loading,
        force: bool,
    ) -> Result<AnalysisResult, CallError> {
        check_options(&how.analyzer_options)?;
        let importing = Importing::plan(self, source, how, force, Haste::Urgent).await?;
        importing.queue(self, force).await?;
        importing.run(self, false).await
    }

    /// Imports each of the permit's files. One that fails becomes a failure row.
    pub async fn import_all(
        &self,
        how: Loading,
        force: bool,
    ) -> Result<AnalysisBatchResult, CallError> {
        let (started, starts_before) = (Instant::now(), self.project.resident.starts());
        let inputs = &self.permit.reach().inputs;
        let is_polled = how.patience.wait_s.is_some();
        let _open = self.session(IfAbsent::Create).await?;
        if self.settings().fleet.is_some() {
            self.queue_all(&how, force).await?;
        }
        let (mut results, mut plain, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (index, input) in inputs.iter().enumerate() {
            let name = input.placement.as_ref().map_or("", Placement::name);
            let cx = &counting(self, name, index, inputs.len());
            let is_plain = matches!(input.placement, Some(Placement::New(_)));
            let import = Importing::plan(cx, Source::Input(index), how.clone(), force, Haste::Bulk);
            match async { import.await?.run(cx, is_polled && inputs.len() > 1).await }.await {
                Ok(result) if is_plain => plain.push(result),
                Ok(result) => results.push(result),
                Err(error) if ends_a_batch(&error) => return Err(error),
                // Judging the call again would have a forced one import its earlier files twice.
                Err(error) if error.is_outdated() && (!force || plain.is_empty()) => {
                    return Err(error);
                }
                Err(error)
                    if error.kind == ErrorKind::Busy && is_polled && !error.is_outdated() =>
                {
                    return Err(error);
                }
                Err(mut error) => {
                    if is_plain
                        && matches!(error.kind, ErrorKind::BadArgument | ErrorKind::GhidraError)
                    {
                        error.kind = ErrorKind::ImportFailed;
                    }
                    failures.push(failure(&input.path.to_string_lossy(), error));
                }
            }
        }
        results.append(&mut plain);
        let skipped = results.iter().filter(|result| result.already_analyzed).count();
        Ok(AnalysisBatchResult {
            imported: results.len() - skipped,
            skipped,
            results,
            failures,
            duration_seconds: seconds_since(started),
            jvm_starts: self.project.resident.starts() - starts_before,
        })
    }

    /// Before any is waited for, so that all workers get some. A file's own fault shows in its turn.
    async fn queue_all(&self, how: &Loading, force: bool) -> Result<(), CallError> {
        let total = self.permit.reach().inputs.len();
        let queue = |index| async move {
            let source = Source::Input(index);
            Importing::plan(self, source, how.clone(), force, Haste::Bulk)
                .await?
                .queue(self, force)
                .await
        };
        let mut results = stream::iter(0..total).map(queue).buffered(UPLOADS_AT_ONCE).enumerate();
        while let Some((done, result)) = results.next().await {
            result.or_else(|error| if ends_a_batch(&error) { Err(error) } else { Ok(()) })?;
            // Progress that is counted has to rise, and the analyses are still to come.
            let message = format!("queued {} of {total} files", done + 1);
            self.work.report(Progress { message, done: 0.0, total: Some(total as f64) });
        }
        Ok(())
    }
}

fn ends_a_batch(error: &CallError) -> bool {
    error.kind == ErrorKind::Cancelled || is_away(error)
}

/// `cx`, with its progress told in files.
fn counting(cx: &Context, name: &str, done: usize, total: usize) -> Context {
    let (outer, name) = (cx.work.clone(), name.to_owned());
    let on_progress = move |step: Progress| {
        let message = format!("{name}: {}", step.message);
        outer.report(Progress { message, done: done as f64, total: Some(total as f64) });
    };
    let mut cx = cx.clone();
    cx.work = Work { on_progress: Some(Arc::new(on_progress)), ..cx.work };
    cx
}
