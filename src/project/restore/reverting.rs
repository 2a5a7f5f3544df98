//! Taking a restore back.

use guard::error::CallError;

use super::performing::Report;
use super::restorer::{RestoreResult, Restorer, row};
use crate::project::history::{Plan, Record, Step, file_of};
use crate::project::recording::Recording;

impl Restorer {
    /// Goes back to before a restore.
    pub async fn revert(self, restore: &Record) -> Result<RestoreResult, CallError> {
        if restore.reverts.is_some() || restore.after != self.revision {
            return Err(CallError::bad_argument(
                "a restore can be taken back only once, and only while it is the latest change",
            ));
        }
        let detail = format!("took back the restore {}", restore.call);
        match self.ledger.snapshot(&restore.call) {
            None => self.make_again(restore, detail).await?,
            Some(_) if self.dry_run => {
                let from = self.history.records.iter().position(|it| it.call == restore.call);
                self.perform(&Plan { from, ..Plan::default() }, true, |_, _| {}).await?;
            }
            Some(_) => {
                let snapshot = self.snapshot(restore)?;
                let mut recording = Recording::of_whole(&self.writer, "restore").await?;
                recording.record.reverts = Some(restore.call.clone());
                recording.intend().await?;
                let unpacked = self.writer.unpack(snapshot, None, true).await;
                recording.attempt(unpacked).await.map_err(|it| self.naming(Some(restore), it))?;
                recording.finish_whole(detail).await?;
            }
        }
        let is_unchanged = self.dry_run;
        Ok(self.result(
            restore.steps.iter().map(|step| row(restore, step, None)).collect(),
            Vec::new(),
            is_unchanged,
        ))
    }

    /// For a restore that has only set old values again.
    async fn make_again(&self, restore: &Record, detail: String) -> Result<(), CallError> {
        let undone = self.history.undone_before(usize::MAX).into_iter();
        let redo = Vec::from_iter(undone.filter(|(_, by)| *by == restore.call).map(|(at, _)| at));
        let [before, after] =
            [&restore.before, &restore.after].map(|it| it.as_deref().map(file_of));
        if redo.len() < restore.undoes.len() || before != after {
            return Err(CallError::not_found("no snapshot from before that call is kept"));
        }
        let describe = |_: &Report, record: &mut Record| {
            record.reverts = Some(restore.call.clone());
            record.steps = vec![Step::whole("restore", detail.clone())];
        };
        let plan = Plan { redo, ..Plan::default() };
        let report = self.perform(&plan, self.dry_run, describe).await?.result;
        self.failed_step(&plan, &report).map_or(Ok(()), |(step, failure)| {
            Err(CallError::failed(format!("make {step} again"), failure))
        })
    }
}
