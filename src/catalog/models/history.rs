//! Results about what has changed a program.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChangedValue {
    pub subject: String,
    pub place: String,
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HistoryStep {
    pub kind: String,
    pub detail: String,
    /// The call that has taken it back.
    pub undone_by: Option<String>,
    pub changes: Vec<ChangedValue>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HistoryCall {
    pub call: String,
    pub time: String,
    pub who: String,
    pub client: Option<String>,
    pub tool: String,
    pub steps: Vec<HistoryStep>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HistoryList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub calls: Vec<HistoryCall>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RestoredStep {
    pub call: String,
    pub who: String,
    pub detail: String,
    /// Why it stays as it is.
    pub conflict: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RestoreResult {
    pub program: String,
    pub dry_run: bool,
    pub restored: Vec<RestoredStep>,
    pub conflicts: Vec<RestoredStep>,
}
