//! What the engine is doing, and for whom.

use std::time::Duration;

use guard::call::Work;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::shared::Project;
use super::task::Task;
use crate::engine::Request;

/// A JVM that is stuck must not hold up the question of why it is.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Debug, Deserialize, Serialize)]
pub struct EngineStatus {
    pub state: String,
    pub ghidra: Option<String>,
    pub holds_project: bool,
    pub jvm_pid: Option<u32>,
    /// None while there is no JVM, or it does not answer.
    pub jvm: Option<JvmStatus>,
    /// None while the project is not open.
    pub kept_answers: Option<usize>,
    /// The programs whose index is filled whenever no call runs.
    #[serde(default)]
    pub reading_ahead: Vec<String>,
    pub calls: Vec<Task>,
    /// Analyses, running or queued.
    pub jobs: Vec<Task>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct JvmStatus {
    pub open_programs: Vec<String>,
    pub decompilers: usize,
    pub heap_used: u64,
    pub heap_max: u64,
}

impl Project {
    pub fn state(&self) -> &'static str {
        if self.analyses.any_running() { "busy" } else { self.resident.state() }
    }

    pub async fn status(&self) -> EngineStatus {
        let (jvm, kept_answers) = (self.resident.jvm(), self.resident.kept_answers());
        let ask = async {
            let request = Request::in_background("status", json!({}), &Work::default());
            Some(jvm.as_ref()?.ask(request).await.ok()?.value)
        };
        let told = tokio::time::timeout(PATIENCE, ask).await.ok().flatten();
        EngineStatus {
            state: self.state().to_owned(),
            ghidra: self.resident.launcher.ghidra_version(),
            holds_project: kept_answers.is_some(),
            jvm_pid: jvm.and_then(|jvm| jvm.id()),
            jvm: told,
            kept_answers,
            reading_ahead: self.idle.reading_ahead(),
            calls: self.activity.calls(),
            jobs: self.analyses.jobs(),
        }
    }
}
