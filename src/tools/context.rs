//! What a tool has to work with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Terms;
use super::activity::Activity;
use super::analyses::Analyses;
use super::crashes::Crashes;
use super::read_ahead::ReadAhead;
use crate::call::{Encoded, Warning, Work};
use crate::engine::{Answer, IfAbsent, Launcher, Resident, Session, Turns, blocking};
use crate::error::{CallError, ErrorKind};
use crate::guard::Permit;
use crate::sandbox;
use crate::settings::Settings;

/// What all calls share.
pub struct Project {
    pub resident: Arc<Resident>,
    pub analyses: Analyses,
    /// Whoever changes a program takes its turn here first.
    pub writers: Turns<String>,
    /// Whoever writes or removes a program's decompiled code on disk does.
    pub storing: Turns<String>,
    pub activity: Activity,
    pub crashes: Crashes,
    pub read_ahead: ReadAhead,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
}

impl Project {
    pub fn new(settings: Arc<Settings>, rules: watch::Receiver<sandbox::Rules>) -> Self {
        let launcher = Launcher::new(Arc::clone(&settings), rules);
        Self {
            resident: Resident::new(settings, launcher),
            analyses: Analyses::default(),
            writers: Turns::default(),
            storing: Turns::default(),
            activity: Activity::default(),
            crashes: Crashes::default(),
            read_ahead: ReadAhead::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }
}

/// One call.
#[derive(Clone)]
pub struct Context {
    pub project: Arc<Project>,
    pub permit: Arc<Permit>,
    pub work: Work,
    pub terms: Terms,
    pub started: Instant,
    warnings: Arc<Mutex<Vec<Warning>>>,
}

impl Context {
    pub fn new(project: Arc<Project>, terms: Terms, permit: Arc<Permit>, work: Work) -> Self {
        Self { project, permit, work, terms, started: Instant::now(), warnings: Arc::default() }
    }

    /// For work that may outlast the call.
    pub fn detached(&self, work: Work) -> Self {
        Self { work, warnings: Arc::default(), ..self.clone() }
    }

    pub fn args<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        self.permit.parse()
    }

    pub fn settings(&self) -> &Settings {
        &self.terms.settings
    }

    pub fn warn(&self, code: &str, message: impl Into<String>) {
        self.pass_on(&[Warning::new(code, message)]);
    }

    pub fn pass_on(&self, warnings: &[Warning]) {
        let mut all = self.warnings.lock();
        for warning in warnings {
            if !all.contains(warning) {
                all.push(warning.clone());
            }
        }
    }

    /// The value of `answer`, whose warnings become the call's.
    pub fn accept<T>(&self, answer: Answer<T>) -> T {
        self.pass_on(&answer.warnings);
        answer.value
    }

    pub fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn reply(&self, result: Result<impl Serialize, CallError>) -> Result<Encoded, CallError> {
        Encoded::encode(&result?, self.take_warnings())
    }

    pub async fn unless_cancelled<T>(&self, step: impl Future<Output = T>) -> Result<T, CallError> {
        self.work.cancel.run_until_cancelled(step).await.ok_or_else(CallError::cancelled)
    }

    pub async fn session(&self, if_absent: IfAbsent) -> Result<Arc<Session>, CallError> {
        self.unless_cancelled(self.project.resident.session(if_absent)).await?
    }

    /// Runs a search on a thread of its own. It must check the budget as it goes.
    pub async fn compute<T: Send + 'static>(
        &self,
        search: impl FnOnce(&Budget) -> Result<T, CallError> + Send + 'static,
    ) -> Result<T, CallError> {
        let deadline = Instant::now().checked_add(self.settings().query_timeout);
        let budget = Budget { cancel: self.work.cancel.clone(), deadline };
        blocking(move || search(&budget)).await
    }
}

#[derive(Default)]
pub struct Budget {
    cancel: CancellationToken,
    deadline: Option<Instant>,
}

impl Budget {
    pub fn of(time: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(time), ..Self::default() }
    }

    pub fn check(&self) -> Result<(), CallError> {
        if self.cancel.is_cancelled() {
            Err(CallError::cancelled())
        } else if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            let message = "the search took longer than `QUERY_TIMEOUT_S`; use a simpler pattern";
            Err(CallError::new(ErrorKind::Timeout, message))
        } else {
            Ok(())
        }
    }
}
