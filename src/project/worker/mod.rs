//! `ghidra-guard worker`: taking one job after another from the fleet's queue.

mod desk;
mod indexing;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use guard::call::{Progress, Work, new_id};
use guard::error::CallError;
use policy::text::{prefix, visible};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::desk::{Desk, Product, is_refusal};
use crate::config::settings::Settings;
use crate::fleet::{Claim, Fleet, Outage, Post, is_away, is_damaged};

const IDLE_POLL: Duration = Duration::from_millis(250);
const MOST_PROGRESS_CHARS: usize = 200;

struct Worker {
    post: Post,
    /// Kept from job to job, as a warm JVM is quicker.
    desk: Desk,
}

/// Works until `stop`. It fails only for what a person has to mend, such as a wrong password.
pub async fn work(settings: Arc<Settings>, stop: CancellationToken) -> Result<(), CallError> {
    let unset = || CallError::bad_argument("a worker needs `--database` and `--store`");
    let fleet = Arc::new(Fleet::new(settings.fleet.as_ref().ok_or_else(unset)?)?);
    let desk = Desk::open(&settings).await?;
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let (name, ghidra) = (format!("{host}-{}", prefix(&new_id()?, 6)), desk.ghidra());
    tracing::info!("worker {name} takes jobs for Ghidra {ghidra}");
    let (mut worker, mut unfinished) = (Worker { post: Post { fleet, name, ghidra }, desk }, None);

    let ended = stop.run_until_cancelled(worker.run(&mut unfinished)).await;
    worker.desk.close().await;
    // Failing that, its lease runs out.
    let _ = worker.post.leave(unfinished.as_ref()).await;
    ended.transpose().map(drop)
}

impl Worker {
    async fn run(&mut self, current: &mut Option<Claim>) -> Result<Infallible, CallError> {
        patiently(|| self.probe()).await?;
        loop {
            *current = patiently(|| self.post.claim()).await?;
            let Some(claim) = current else {
                sleep(IDLE_POLL).await;
                continue;
            };
            let result = self.attempt(claim).await;
            if let Some(result) = &result {
                self.report(claim, result).await?;
            }
            *current = None;
            // After anything else the JVM may be dead, or in the middle of the job.
            if !result.is_some_and(|result| result.as_ref().err().is_none_or(is_refusal)) {
                self.desk.renew().await?;
                patiently(|| self.probe()).await?;
            }
        }
    }

    async fn probe(&self) -> Result<(), CallError> {
        self.post.fleet.objects.probe(&self.post.name).await
    }

    /// None if the job has ceased to be wanted.
    async fn attempt(&mut self, claim: &Claim) -> Option<Result<Product, CallError>> {
        let (key, started) = (prefix(&claim.key, 12), Instant::now());
        tracing::info!("job {key}: begun, try {}", claim.nth_try);
        let (reporter, progress) = watch::channel(Progress::default());
        let on_progress = Arc::new(move |now| drop(reporter.send_replace(now)));
        let work = Work { on_progress: Some(on_progress), ..Work::default() };
        let result = tokio::select! {
            result = self.desk.analyse(&self.post.fleet, claim, &work) => Some(result),
            () = hold(&self.post, claim, progress) => None,
        };
        match &result {
            Some(Ok(product)) => {
                let [all, moving] =
                    [started.elapsed(), product.in_transit].map(|it| it.as_secs_f64());
                tracing::info!(
                    "job {key}: done in {all:.2} s, {moving:.2} s of them for the store"
                );
            }
            Some(Err(error)) => tracing::warn!("job {key}: {}", visible(&error.message)),
            None => tracing::info!("job {key}: no longer wanted"),
        }
        result
    }

    async fn report(
        &self,
        claim: &Claim,
        result: &Result<Product, CallError>,
    ) -> Result<(), CallError> {
        let error = match result {
            Ok(Product { made, terms, .. }) => {
                return patiently(|| self.post.finish(claim, made, terms.as_deref())).await;
            }
            Err(error) if is_refusal(error) => {
                return patiently(|| self.post.refuse(claim, error)).await;
            }
            Err(error) => error,
        };
        // A worker that is at fault itself would use up the tries of one job after another.
        let is_sound = async {
            self.probe().await?;
            if is_damaged(error) { self.post.fleet.objects.expect_mark().await } else { Ok(()) }
        };
        match is_sound.await {
            Err(own) if !is_away(&own) => Err(own),
            Ok(()) if is_damaged(error) => patiently(|| self.post.forget(claim)).await,
            Ok(()) => patiently(|| self.post.fail(claim, error)).await,
            Err(_) => patiently(|| self.post.leave(Some(claim))).await,
        }
    }
}

/// Renews the lease until the job is no longer wanted. Without the database the work goes on.
async fn hold(post: &Post, claim: &Claim, progress: watch::Receiver<Progress>) {
    loop {
        sleep(post.pulse()).await;
        let now = progress.borrow().to_string();
        if post.hold(claim, &visible(prefix(&now, MOST_PROGRESS_CHARS))).await == Ok(false) {
            return;
        }
    }
}

async fn patiently<T, F>(step: impl Fn() -> F) -> Result<T, CallError>
where
    F: Future<Output = Result<T, CallError>> + Send,
{
    Outage::OF_A_WORKER.sit_out(&Work::default(), step).await
}
