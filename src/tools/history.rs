//! Reading a program's history. It needs no Ghidra, unless a change was interrupted.

use serde::Deserialize;
use serde_json::Value;

use super::args::{OnProgram, Page, given};
use super::context::Context;
use super::program::unknown;
use super::recording::unreadable;
use crate::audit::Period;
use crate::catalog::models::{ChangedValue, HistoryCall, HistoryList, HistoryStep};
use crate::engine::blocking;
use crate::error::CallError;
use crate::history::{History, Record};

#[derive(Deserialize)]
pub struct Selection {
    pub who: Option<String>,
    pub since: Option<String>,
}

impl Selection {
    pub fn test(&self) -> Result<impl Fn(&Record) -> bool, CallError> {
        let since = given(&self.since).map(Period::parse).transpose();
        let since = since.map_err(|help| CallError::bad_argument(format!("`since`: {help}")))?;
        Ok(move |record: &Record| {
            given(&self.who)
                .is_none_or(|who| record.who == who || record.client.as_deref() == Some(who))
                && since.is_none_or(|since| record.time >= since.start)
        })
    }
}

/// A deleted program has one too.
pub async fn load(cx: &Context, program: &str) -> Result<History, CallError> {
    if let Some(_turn) = cx.project.writers.try_take(program.to_owned())
        && let Err(error) = cx.settle(program).await
    {
        cx.warn("not_in_history", format!("an interrupted call may be missing: {error}"));
    }
    let ledger = cx.ledger(program);
    let records = blocking(move || ledger.records().map_err(unreadable)).await?;
    if records.is_empty()
        && !cx.project.resident.programs().await?.iter().any(|entry| entry.name == program)
    {
        return Err(unknown(program));
    }
    Ok(History { records })
}

pub async fn list_history(cx: &Context) -> Result<HistoryList, CallError> {
    let (OnProgram { program }, selection, page) =
        (cx.args()?, cx.args::<Selection>()?, cx.args::<Page>()?);
    let (is_wanted, history) = (selection.test()?, load(cx, &program).await?);
    let undone = history.undone_before(usize::MAX);
    let mut found = Default::default();
    for (nth, record) in
        history.records.iter().enumerate().rev().filter(|(_, record)| is_wanted(record))
    {
        let steps = record.steps.iter().enumerate().map(|(index, step)| HistoryStep {
            kind: step.kind().to_owned(),
            detail: step.detail.clone(),
            undone_by: undone.get(&(nth, index)).map(|&call| call.to_owned()),
            // Who gave a name is Ghidra's own bookkeeping.
            changes: (step.real_changes().filter(|change| change.field != "source"))
                .map(|change| ChangedValue {
                    subject: change.subject.clone(),
                    place: change.place.clone(),
                    field: change.field.clone(),
                    before: shown(&change.before),
                    after: shown(&change.after),
                })
                .collect(),
        });
        page.add(&mut found, || HistoryCall {
            call: record.call.clone(),
            time: format!("{:.3}", record.time),
            who: record.who.clone(),
            client: record.client.clone(),
            tool: record.tool.clone(),
            steps: steps.collect(),
        });
    }
    Ok(HistoryList { program, total: found.total, returned: found.rows.len(), calls: found.rows })
}

/// The only value that is not text is a signature.
fn shown(value: &Value) -> Option<String> {
    #[derive(Deserialize)]
    struct Signature {
        returns: String,
        parameters: Vec<String>,
        varargs: bool,
    }
    let Ok(Signature { returns, parameters, varargs }) = Signature::deserialize(value) else {
        return value.as_str().map(str::to_owned);
    };
    let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let parameters: Vec<_> =
        parameters.iter().map(|path| name(path)).chain(varargs.then(|| "...".into())).collect();
    Some(format!("{} ({})", name(&returns), parameters.join(", ")))
}
