//! A call or an analysis, as `status` shows it.

use std::time::Instant;

use guard::Permit;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Task {
    /// The call's id in the log.
    pub id: String,
    pub who: String,
    pub client: Option<String>,
    /// The number of the attached process that it came from.
    pub attached: Option<u64>,
    pub tool: String,
    pub program: Option<String>,
    pub seconds: f64,
    pub progress: Option<String>,
}

impl Task {
    pub(super) fn of(permit: &Permit, attached: Option<u64>) -> Self {
        let caller = permit.caller();
        Self {
            id: permit.call().to_owned(),
            who: caller.who.clone(),
            client: caller.client.clone(),
            attached,
            tool: permit.tool().to_owned(),
            program: permit.args().get("program").and_then(Value::as_str).map(str::to_owned),
            seconds: 0.0,
            progress: None,
        }
    }
}

pub fn seconds_since(start: Instant) -> f64 {
    (start.elapsed().as_secs_f64() * 10.0).round() / 10.0
}
