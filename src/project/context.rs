//! What a tool has to work with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use guard::call::{Encoded, Reply, Warning, Work};
use guard::error::{CallError, ErrorKind};
use guard::{Access, Grant, Permit, ProgramArg};
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::identity::Meaning;
use super::shared::Project;
use super::store::{IfAbsent, Session};
use crate::config::settings::Settings;
use crate::engine::{Answer, blocking, sandbox};

/// What each user of a shared engine has its own of.
#[derive(Clone)]
pub struct Terms {
    pub settings: Arc<Settings>,
    /// For the JVMs that serve a single call.
    pub sandbox: sandbox::Rules,
    /// The number of an attached process.
    pub attached: Option<u64>,
}

/// One call.
#[derive(Clone)]
pub struct Context {
    pub(super) project: Arc<Project>,
    pub(super) permit: Arc<Permit>,
    pub(super) work: Work,
    pub(super) terms: Terms,
    pub(super) started: Instant,
    /// What the names of the programs that it reads meant as it opened them.
    pub(super) reading: Arc<Mutex<Vec<Meaning>>>,
    warnings: Arc<Mutex<Vec<Warning>>>,
}

impl Context {
    pub(super) fn new(
        project: Arc<Project>,
        terms: Terms,
        permit: Arc<Permit>,
        work: Work,
    ) -> Self {
        let (reading, warnings) = Default::default();
        Self { project, permit, work, terms, started: Instant::now(), reading, warnings }
    }

    /// For work that may outlast the call.
    pub(super) fn detached(&self, work: Work) -> Self {
        Self { work, warnings: Arc::default(), ..self.clone() }
    }

    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    pub(super) fn grant<A: Access>(&self, program: &ProgramArg<A>) -> Result<Grant<A>, CallError> {
        self.permit.grant(program.name())
    }

    pub fn check_cancelled(&self) -> Result<(), CallError> {
        if self.work.cancel.is_cancelled() { Err(CallError::cancelled()) } else { Ok(()) }
    }

    /// Makes the folder that holds the project, as an import would.
    pub fn create_location(&self) -> Result<(), CallError> {
        self.project.resident.folder.create_location()
    }

    pub fn settings(&self) -> &Settings {
        &self.terms.settings
    }

    pub fn warn(&self, code: &str, message: impl Into<String>) {
        self.pass_on(&[Warning::new(code, message)]);
    }

    pub(super) fn pass_on(&self, warnings: &[Warning]) {
        let mut all = self.warnings.lock();
        for warning in warnings {
            if !all.contains(warning) {
                all.push(warning.clone());
            }
        }
    }

    /// The value of `answer`, whose warnings become the call's.
    pub(super) fn accept<T>(&self, answer: Answer<T>) -> T {
        self.pass_on(&answer.warnings);
        answer.value
    }

    pub(super) fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn reply(&self, value: impl Serialize) -> Result<Encoded, CallError> {
        Reply { value, warnings: self.take_warnings() }.encode()
    }

    pub(super) async fn unless_cancelled<T>(
        &self,
        step: impl Future<Output = T>,
    ) -> Result<T, CallError> {
        self.work.cancel.run_until_cancelled(step).await.ok_or_else(CallError::cancelled)
    }

    pub(super) async fn session(&self, if_absent: IfAbsent) -> Result<Arc<Session>, CallError> {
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
