//! Asking many programs the same.

use std::collections::HashSet;

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;

use super::context::Context;
use super::program::{Program, ProgramFailure, failure};
use super::remote::{Sought, fleet};
use super::store::{IfAbsent, Session};
use crate::fleet::{Outage, is_away};

pub struct Searched<T> {
    pub answers: Vec<T>,
    pub failures: Vec<ProgramFailure>,
    /// The programs that were not asked, as they cannot have what is sought.
    pub ruled_out: Vec<String>,
}

impl<T> Searched<T> {
    pub fn count(&self) -> usize {
        self.answers.len() + self.ruled_out.len()
    }
}

impl Context {
    /// Asks each program that the call reaches, in order. One that fails becomes a failure row,
    /// unless it `is_named_alone`.
    pub async fn each_program<T, F>(
        &self,
        is_named_alone: bool,
        sought: Sought<'_>,
        ask: impl Fn(Program) -> F,
    ) -> Result<Searched<T>, CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let names = self.program_names(false).await?;
        if names.is_empty() {
            let message = "the project has no programs; import one with `analyze_binary`";
            return Err(CallError::bad_argument(message));
        }
        // A project that cannot be opened is one error, not a row and a wait for every program.
        let session = match self.session(IfAbsent::Fail).await {
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            session => session.ok(),
        };
        let unpromising = match &session {
            Some(session) => self.ruled_out(session, &sought).await?,
            None => HashSet::new(),
        };
        let (ruled_out, names): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| unpromising.contains(name.as_str()));
        if let (Some(session), Sought::Code(_) | Sought::Words(_)) = (&session, &sought) {
            self.warn_of_gaps(session, &ruled_out);
        }
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for name in &names {
            match async { ask(self.open_named(name).await?).await }.await {
                Ok(answer) => answers.push(answer),
                Err(error)
                    if is_named_alone
                        || error.is_outdated()
                        || error.kind == ErrorKind::Cancelled
                        || is_away(&error) =>
                {
                    return Err(error);
                }
                Err(error) => failures.push(failure(name, error)),
            }
        }
        Ok(Searched { answers, failures, ruled_out })
    }

    fn warn_of_gaps(&self, session: &Session, ruled_out: &[String]) {
        let lacking = Vec::from_iter(ruled_out.iter().filter(|name| session.remote.lacks_c(name)));
        if let Some(first) = lacking.first() {
            let (count, first) = (lacking.len(), quoted(first));
            let message = format!(
                "in {count} programs without a match, such as {first}, some functions do not \
                 decompile, and were not searched"
            );
            self.warn("decompile_failed", message);
        }
    }

    /// Only a remote program is sure to be as the worker left it.
    async fn ruled_out(
        &self,
        session: &Session,
        sought: &Sought<'_>,
    ) -> Result<HashSet<&str>, CallError> {
        let Some(fleet) = fleet(self.settings())? else { return Ok(HashSet::new()) };
        let Some(sieve) = sought.sieve() else { return Ok(HashSet::new()) };
        let judged = self.permit.reach().identities();
        let judged = judged.filter(|(name, identity)| session.has_id(name, &identity.id));
        let remote = judged.filter_map(|(name, _)| Some((name, session.remote.analysis_of(name)?)));
        let remote = Vec::from_iter(remote);
        if remote.len() <= sieve.least_kept() {
            return Ok(HashSet::new());
        }
        let keys = Vec::from_iter(remote.iter().map(|(_, key)| key.as_str()));
        let out = Outage::OF_A_CALL.sit_out(&self.work, || fleet.ruled_out(&keys, &sieve)).await?;
        Ok(remote.iter().filter(|(_, key)| out.contains(key)).map(|(name, _)| *name).collect())
    }
}
