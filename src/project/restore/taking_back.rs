//! Taking back as many of some steps as can be without loss.

use std::collections::{BTreeMap, BTreeSet};

use guard::error::CallError;

use super::performing::Report;
use super::restorer::{RestoreResult, Restorer, row};
use crate::project::history::{At, Record, Step, Written};
use crate::project::mending::mend;
use crate::project::undo::Undo;

/// When calls cannot all be taken back together, this many of the latest are tried one by one.
const MOST_TRIED_SINGLY: usize = 20;

/// A plan that has worked, but for the steps named.
struct Done {
    conflicts: BTreeMap<At, String>,
    /// Whether the kept answers are still true.
    is_mended: bool,
}

impl Restorer {
    pub async fn take_back(
        self,
        is_wanted: impl Fn(&Record) -> bool,
    ) -> Result<RestoreResult, CallError> {
        let wanted = self
            .history
            .standing()
            .filter(|(_, record, _)| record.can_be_undone() && is_wanted(record));
        let targets = wanted.map(|(at, ..)| at).collect();
        self.take_back_steps(targets).await
    }

    /// They have to be standing, and of records that can be undone.
    pub async fn take_back_steps(
        self,
        mut targets: BTreeSet<At>,
    ) -> Result<RestoreResult, CallError> {
        let mut conflicts = self.history.spare_overwritten(&mut targets);
        let mut done = match self.attempt(&targets, Undo::Inverse, self.dry_run).await? {
            Ok(done) => done,
            Err(_) => self.attempt_in_parts(&targets).await?,
        };
        conflicts.append(&mut done.conflicts);
        targets.retain(|at| !conflicts.contains_key(at));
        let row =
            |at, conflict| self.history.get(at).map(|(record, step)| row(record, step, conflict));
        let restored = targets.into_iter().rev().filter_map(|at| row(at, None)).collect();
        let conflicts =
            conflicts.into_iter().rev().filter_map(|(at, why)| row(at, Some(why))).collect();
        Ok(self.result(restored, conflicts, done.is_mended))
    }

    /// Takes back all that has an inverse, and of the other calls each that can be.
    async fn attempt_in_parts(&self, targets: &BTreeSet<At>) -> Result<Done, CallError> {
        let has_inverse =
            |at: &At| self.history.get(*at).is_some_and(|(_, step)| step.undo() <= Undo::Inverse);
        let (mut possible, others): (BTreeSet<_>, BTreeSet<_>) =
            targets.iter().copied().partition(has_inverse);
        let (others, mut conflicts) = (Vec::from_iter(others), BTreeMap::new());
        for (tried, call) in others.chunk_by(|a, b| a.0 == b.0).rev().enumerate() {
            let more = possible.iter().chain(call).copied().collect();
            let outcome = match tried {
                ..MOST_TRIED_SINGLY => self.attempt(&more, Undo::Replay, true).await?,
                _ => Err("it was not tried; restore it on its own".to_owned()),
            };
            match outcome {
                Ok(_) => possible = more,
                Err(why) => conflicts.extend(call.iter().map(|at| (*at, why.clone()))),
            }
        }
        let done = self.attempt(&possible, Undo::Replay, self.dry_run).await?;
        let mut done = done.map_err(|why| CallError::failed("restore", why))?;
        done.conflicts.append(&mut conflicts);
        Ok(done)
    }

    /// The inner error is why this cannot be done without loss. Nothing has changed then.
    async fn attempt(
        &self,
        targets: &BTreeSet<At>,
        at_least: Undo,
        dry_run: bool,
    ) -> Result<Result<Done, String>, CallError> {
        if targets.is_empty() {
            return Ok(Ok(Done { conflicts: BTreeMap::new(), is_mended: true }));
        }
        let has_snapshot = |record: &Record| self.ledger.snapshot(&record.call).is_some();
        let plan =
            match self.history.replay(targets, at_least, self.revision.as_deref(), has_snapshot) {
                Ok(plan) => plan,
                Err(why) => return Ok(Err(why)),
            };
        let describe = |report: &Report, record: &mut Record| {
            let conflicts = report.conflicts(&plan);
            let undone = targets.iter().filter(|at| !conflicts.contains_key(at));
            let call_of = |at: &At| Some((self.history.get(*at)?.0.call.clone(), at.1));
            record.undoes = undone.filter_map(call_of).collect();
            let detail = format!("changes taken back: {}", record.undoes.len());
            record.steps = vec![Step::whole("restore", detail)];
        };
        let Written { result: report, before, after, .. } =
            self.perform(&plan, dry_run, describe).await?;
        if let Some((later, failure)) = self.failed_step(&plan, &report) {
            return Ok(Err(format!("{later} builds on it: {failure}")));
        }
        let conflicts = report.conflicts(&plan);
        if let Some((undone, why)) = conflicts.iter().find(|(at, _)| !targets.contains(at)) {
            let undone = self.history.name(*undone);
            return Ok(Err(format!("that would bring back {undone}, which was undone: {why}")));
        }
        let is_mended = before == after
            || plan.from.is_none() && mend(&self.writer, [&before, &after], report.reaches).await;
        Ok(Ok(Done { conflicts, is_mended }))
    }
}
