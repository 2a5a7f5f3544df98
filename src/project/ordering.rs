//! Having a worker analyse a file.

use std::sync::Arc;
use std::time::Duration;

use guard::call::Progress;
use guard::error::{CallError, ErrorKind};
use serde_json::Value;

use super::context::Context;
use super::remote::{NAMELESS, Summary, fleet, is_cut_short};
use super::source::Source;
use crate::engine::blocking;
use crate::fleet::{Fleet, Haste, Job, Made, Outage, Standing, away};

const POLL: Duration = Duration::from_millis(100);
/// Of a file that workers keep finding damaged.
const MOST_UPLOADS: usize = 3;

pub struct Order {
    pub key: String,
    job: Job,
    source: Source,
    haste: Haste,
    fleet: Arc<Fleet>,
}

impl Order {
    /// None without a fleet. `options` are those of the op `import`.
    pub async fn of(
        cx: &Context,
        source: Source,
        options: Value,
        haste: Haste,
    ) -> Result<Option<Self>, CallError> {
        let Some(fleet) = fleet(cx.settings())? else { return Ok(None) };
        let files = source.files(cx, Some(NAMELESS))?.into_iter();
        let job = Job {
            team: cx.permit.caller().team.clone().unwrap_or_default(),
            ghidra: cx.project.resident.launcher.installation().await?.ghidra.version.to_string(),
            files: files.map(|(name, input)| (name, input.sha256.clone())).collect(),
            options,
        };
        Ok(Some(Self { key: job.key(), job, source, haste, fleet }))
    }

    /// Queues it, unless the same analysis is under way or has ended. `tries_again` is for one
    /// that has failed or run out of time.
    pub async fn place(&self, cx: &Context, tries_again: bool) -> Result<(), CallError> {
        let Self { fleet, key, job, haste, .. } = self;
        match Outage::OF_A_CALL.sit_out(&cx.work, || fleet.standing(key)).await? {
            Standing::Unknown | Standing::Withdrawn => self.upload(cx).await?,
            Standing::Failed(_) if tries_again => self.upload(cx).await?,
            Standing::Done(made) if tries_again && is_cut_short(&Summary::of(&made)?.warnings) => {
                self.upload(cx).await?;
                return Outage::OF_A_CALL.sit_out(&cx.work, || fleet.redo(key)).await;
            }
            Standing::Waiting { .. } if *haste == Haste::Urgent => {}
            _ => return Ok(()),
        }
        Outage::OF_A_CALL.sit_out(&cx.work, || fleet.queue(job, *haste)).await
    }

    async fn upload(&self, cx: &Context) -> Result<(), CallError> {
        let (source, copier) = (self.source, cx.clone());
        let copies = blocking(move || source.copies(&copier, NAMELESS)).await?;
        Outage::OF_A_CALL.sit_out(&cx.work, || self.fleet.objects.mark()).await?;
        for ((_, sha256), copy) in self.job.files.iter().zip(&copies) {
            let put = || self.fleet.objects.put(&self.key, sha256, copy);
            Outage::OF_A_CALL.sit_out(&cx.work, put).await?;
        }
        Ok(())
    }

    /// Waits for a worker to finish it.
    pub async fn outcome(&self, cx: &Context) -> Result<Made, CallError> {
        let (mut uploads, mut reported) = (0, String::new());
        loop {
            let message = match Outage::OF_A_CALL.sit_out(&cx.work, || self.standing()).await? {
                Standing::Done(made) => return Ok(made),
                Standing::Failed(error) => return Err(CallError::new(error.kind, error.message)),
                Standing::Withdrawn => return Err(CallError::cancelled()),
                Standing::Unknown if uploads == MOST_UPLOADS => {
                    let message = "workers keep finding the file damaged or missing; check that \
                                   they have the same `--store` as the guard";
                    return Err(CallError::new(ErrorKind::Error, message));
                }
                Standing::Unknown => {
                    uploads += 1;
                    self.place(cx, false).await?;
                    continue;
                }
                Standing::Waiting { .. } => "waiting for a worker".to_owned(),
                Standing::Running { progress } => progress,
            };
            if message != reported {
                reported.clone_from(&message);
                cx.work.report(Progress { message, ..Progress::default() });
            }
            cx.unless_cancelled(tokio::time::sleep(POLL)).await?;
        }
    }

    /// Keeps a purge of another program from erasing the result.
    pub async fn hold_for(&self, cx: &Context, program_id: &str) -> Result<(), CallError> {
        Outage::OF_A_CALL.sit_out(&cx.work, || self.fleet.hold(&self.key, program_id)).await
    }

    async fn standing(&self) -> Result<Standing, CallError> {
        match self.fleet.standing(&self.key).await? {
            Standing::Waiting { has_workers: false } => Err(away(
                &format!("a worker with Ghidra {}", self.job.ghidra),
                "none is running; the file stays in the queue",
            )),
            standing => Ok(standing),
        }
    }
}
