//! Reading a program's history.

use guard::error::CallError;
use guard::{History, ProgramArg, Read};
use policy::text::given;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::period::Period;
use crate::project::Context;
use crate::project::history::Record;
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Lists the calls that changed a program, newest first.
///
/// It says who made each, and gives every value before and after.
#[derive(Deserialize, JsonSchema)]
pub struct ListHistory {
    program: ProgramArg<History<Read>>,
    #[serde(flatten)]
    selection: Selection,
    #[serde(flatten)]
    page: Page<50>,
}

impl Tool for ListHistory {
    type Output = HistoryList;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (is_wanted, history) = (self.selection.test()?, cx.history(&self.program).await?);
        let undone = history.undone_before(usize::MAX);
        let mut found = Default::default();
        for (nth, record) in
            history.records.iter().enumerate().rev().filter(|(_, record)| is_wanted(record))
        {
            let steps = record.steps.iter().enumerate().map(|(index, step)| HistoryStep {
                step: step.number(index),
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
            self.page.add(&mut found, || HistoryCall {
                call: record.call.clone(),
                parent: record.parent.clone(),
                time: format!("{:.3}", record.time),
                who: record.who.clone(),
                client: record.client.clone(),
                tool: record.tool.clone(),
                steps: steps.collect(),
            });
        }
        Ok(HistoryList {
            program: self.program.name().into(),
            total: found.total,
            returned: found.rows.len(),
            calls: found.rows,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Selection {
    /// Only the calls of this caller or client.
    pub who: Option<String>,
    /// Only from this time on, such as `2h` or `yesterday`.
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

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HistoryList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub calls: Vec<HistoryCall>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HistoryCall {
    pub call: String,
    /// The call of `run_code` that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub time: String,
    pub who: String,
    pub client: Option<String>,
    pub tool: String,
    pub steps: Vec<HistoryStep>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HistoryStep {
    /// As `undo` takes it.
    #[serde(default)]
    pub step: usize,
    pub kind: String,
    pub detail: String,
    /// The call that has taken it back.
    pub undone_by: Option<String>,
    pub changes: Vec<ChangedValue>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChangedValue {
    pub subject: String,
    pub place: String,
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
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
