//! Taking calls back.

use guard::error::CallError;
use guard::{Edit, History, ProgramArg};
use policy::text::{given, quoted};
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::Selection;
use crate::project::history::{self, At, Record};
use crate::project::{Context, RestoreResult};
use crate::tools::args::count;
use crate::tools::tool::Tool;

/// Takes back your own last call or run of code that changed a program; again for the one before.
///
/// Other people's later work stays, and what it has built on is listed in `conflicts`.
#[derive(Deserialize, JsonSchema)]
pub struct Undo {
    program: ProgramArg<History<Edit>>,
    /// An earlier call of yours, from `list_history`.
    call: Option<String>,
    /// Only the edit with this `index` in its batch.
    #[schemars(range(min = 0))]
    step: Option<i64>,
    /// Say what would happen, and change nothing.
    dry_run: bool,
}

impl Tool for Undo {
    type Output = RestoreResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let restorer = cx.restorer(&self.program, self.dry_run).await?;
        let (caller, named) = (cx.permit().caller(), given(&self.call));
        let is_own = |record: &Record| {
            record.can_be_undone()
                && record.is_by(caller)
                && named.is_none_or(|call| record.belongs_to(call))
        };
        // Code takes its own calls back one by one.
        let whole = |record: &Record| {
            let run = record.parent.clone().filter(|_| record.parent != caller.parent_call());
            named.map(str::to_owned).or(run).unwrap_or_else(|| record.call.clone())
        };
        let last = restorer.history().standing().rfind(|(_, record, _)| is_own(record));
        let Some(call) = last.map(|(_, record, _)| whole(record)) else {
            return Err(CallError::not_found(
                "you have no such call on this program to undo; the user can take back earlier work with \
             `ghidra-guard restore`",
            ));
        };
        let is_wanted = |record: &Record| record.belongs_to(&call) && is_own(record);
        let result = match self.step {
            Some(number) => {
                let step = step_of(restorer.history(), is_wanted, count(number))?;
                restorer.take_back_steps([step].into()).await?
            }
            None => restorer.take_back(is_wanted).await?,
        };
        if !result.conflicts.is_empty() {
            cx.warn(
                "conflicts",
                "some of that call stays; to undo the ones before it, name each as `call`",
            );
        }
        Ok(result)
    }
}

/// The standing step with this number, of the one record that `is_wanted`.
fn step_of(
    history: &history::History,
    is_wanted: impl Fn(&Record) -> bool,
    number: usize,
) -> Result<At, CallError> {
    let steps = history.standing().filter(|(_, record, _)| is_wanted(record));
    let (places, numbers): (Vec<_>, Vec<_>) =
        steps.map(|(at, _, step)| (at, step.number(at.1))).unzip();
    if places.first().map(|at| at.0) != places.last().map(|at| at.0) {
        return Err(CallError::bad_argument(
            "that run of code made several calls; for `step`, give one of them as `call`",
        ));
    }
    let found = places.into_iter().zip(&numbers).find(|(_, it)| **it == number);
    found.map(|(at, _)| at).ok_or_else(|| {
        CallError::not_found(format!(
            "that call has no step {number} to undo; those that stand are {numbers:?}"
        ))
    })
}

/// Takes back one call, or a caller's calls since some time.
#[derive(Deserialize, JsonSchema)]
pub struct Restore {
    program: ProgramArg<History<Edit>>,
    /// The call's id.
    call: Option<String>,
    #[serde(flatten)]
    selection: Selection,
    /// Say what would happen, and change nothing.
    dry_run: bool,
}

impl Tool for Restore {
    type Output = RestoreResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let Self { program, call, selection, dry_run } = self;
        match (given(&call), given(&selection.who), given(&selection.since)) {
            (Some(call), None, None) => {
                let restorer = cx.restorer(&program, dry_run).await?;
                let is_of_run = |record: &Record| record.belongs_to(call) && record.can_be_undone();
                let records = &restorer.history().records;
                match records
                    .iter()
                    .find(|record| record.call == call || is_of_run(record))
                    .cloned()
                {
                    None => Err(CallError::not_found(format!(
                        "the history has no call {}",
                        quoted(call)
                    ))),
                    Some(record) if record.is_restore() => restorer.revert(&record).await,
                    Some(record) if record.before.is_none() => Err(CallError::bad_argument(
                        "that call brought the program in, so only `delete_program` takes it back",
                    )),
                    Some(_) => restorer.take_back(is_of_run).await,
                }
            }
            (None, _, Some(_)) => {
                let is_wanted = selection.test()?;
                cx.restorer(&program, dry_run).await?.take_back(is_wanted).await
            }
            _ => Err(CallError::bad_argument("give either `call`, or `since` and perhaps `who`")),
        }
    }
}
