//! What the engine is doing, and for whom.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::{Context, Project};
use crate::call::Work;
use crate::engine::Request;

/// A JVM that is stuck must not hold up the question of why it is.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Activity {
    calls: Mutex<BTreeMap<String, Context>>,
    last_ended: Mutex<Option<Instant>>,
}

/// A call is listed for as long as this lives.
pub struct Listed<'a>(&'a Activity, String);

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

impl Task {
    pub fn of(cx: &Context, since: Instant) -> Self {
        let caller = cx.permit.caller();
        Self {
            id: cx.permit.call().to_owned(),
            who: caller.who.clone(),
            client: caller.client.clone(),
            attached: cx.terms.attached,
            tool: cx.permit.tool().to_owned(),
            program: cx.permit.args().get("program").and_then(Value::as_str).map(str::to_owned),
            seconds: super::analyses::seconds_since(since),
            progress: None,
        }
    }
}

impl Activity {
    pub fn list(&self, cx: &Context) -> Listed<'_> {
        self.calls.lock().insert(cx.permit.call().to_owned(), cx.clone());
        Listed(self, cx.permit.call().to_owned())
    }

    /// Returns how many calls it cancelled.
    pub fn cancel(&self, is_meant: impl Fn(&Task) -> bool) -> usize {
        let calls = self.calls.lock();
        calls
            .values()
            .filter(|cx| is_meant(&Task::of(cx, cx.started)))
            .map(|cx| cx.work.cancel.cancel())
            .count()
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        *self.0.last_ended.lock() = Some(Instant::now());
        self.0.calls.lock().remove(&self.1);
    }
}

impl Project {
    pub fn state(&self) -> &'static str {
        if self.analyses.any_running() { "busy" } else { self.resident.state() }
    }

    pub fn is_resting(&self) -> bool {
        !self.analyses.any_running() && self.activity.calls.lock().is_empty()
    }

    /// Returns once no call has run for this long.
    pub async fn has_rested(&self, rest: Duration) {
        let is_recent = |ended: Instant| ended.elapsed() < rest;
        while !self.is_resting() || self.activity.last_ended.lock().is_some_and(is_recent) {
            tokio::time::sleep(rest / 4).await;
        }
    }

    pub async fn status(&self) -> EngineStatus {
        let (jvm, holds_project) = self.resident.jvm().unzip();
        let ask = async {
            let request = Request::in_background("status", json!({}), &Work::default());
            Some(jvm.as_ref()?.ask(request).await.ok()?.value)
        };
        let told = tokio::time::timeout(PATIENCE, ask).await.ok().flatten();
        EngineStatus {
            state: self.state().to_owned(),
            ghidra: self.resident.launcher.ghidra_version(),
            holds_project: holds_project == Some(true),
            jvm_pid: jvm.and_then(|jvm| jvm.id()),
            jvm: told,
            kept_answers: self.resident.kept_answers(),
            calls: self.activity.calls.lock().values().map(|cx| Task::of(cx, cx.started)).collect(),
            jobs: self.analyses.jobs(),
        }
    }
}
