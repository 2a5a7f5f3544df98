//! What a translated call has to work with.

use std::fmt;

use guard::Permit;
use guard::call::Warning;
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::project::{ProgramFailure, failure};
use crate::proxy::Session;

#[derive(Clone, Copy)]
pub enum Server {
    Pyghidra,
    GhidraMcp,
}

impl Server {
    pub fn of(profile: &str) -> Option<Self> {
        match profile {
            "pyghidra-mcp" => Some(Self::Pyghidra),
            "ghidramcp" => Some(Self::GhidraMcp),
            _ => None,
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pyghidra => "pyghidra-mcp",
            Self::GhidraMcp => "GhidraMCP",
        })
    }
}

/// A program that a call names, and whether it can be reached.
pub type Named<P> = (String, Result<P, CallError>);

pub struct Context<'a> {
    pub server: Server,
    pub permit: &'a Permit,
    pub(super) session: &'a Session<'a>,
    warnings: Mutex<Vec<Warning>>,
    lacking: Mutex<Vec<&'static str>>,
}

impl<'a> Context<'a> {
    pub(super) fn new(server: Server, permit: &'a Permit, session: &'a Session<'a>) -> Self {
        Self { server, permit, session, warnings: Mutex::default(), lacking: Mutex::default() }
    }

    pub fn args<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        self.permit.parse()
    }

    /// `what` goes on from the server's name: "shows no labels".
    pub fn falls_short(&self, what: impl fmt::Display) {
        self.warn("partial", format!("{} {what}", self.server));
    }

    pub fn warn(&self, code: &str, message: impl Into<String>) {
        let (warning, mut all) = (Warning::new(code, message), self.warnings.lock());
        if !all.contains(&warning) {
            all.push(warning);
        }
    }

    /// Notes fields that are null only because the upstream does not tell them.
    pub fn lacks(&self, fields: &[&'static str]) {
        self.lacking.lock().extend(fields);
    }

    pub fn take_warnings(&self) -> Vec<Warning> {
        let mut fields = std::mem::take(&mut *self.lacking.lock());
        fields.sort_unstable();
        fields.dedup();
        if !fields.is_empty() {
            let fields = fields.join("`, `");
            self.warn(
                "not_supplied",
                format!("null where {} does not supply it: `{fields}`", self.server),
            );
        }
        std::mem::take(&mut self.warnings.lock())
    }

    /// `what` goes on from "cannot": "rename data".
    pub fn cannot(&self, what: impl fmt::Display) -> CallError {
        CallError::new(ErrorKind::Unsupported, format!("{} cannot {what}", self.server))
    }

    pub fn unreadable(&self, tool: &str, why: impl fmt::Display) -> CallError {
        let message =
            format!("the answer of {}'s `{tool}` cannot be translated: {why}", self.server);
        CallError::new(ErrorKind::UpstreamError, message)
    }

    /// Asks each program in order. Of several, one that fails becomes a failure row.
    pub async fn each<P, T, F>(
        &self,
        programs: Vec<Named<P>>,
        ask: impl Fn(P) -> F,
    ) -> Result<(Vec<T>, Vec<ProgramFailure>), CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let named_alone = self.permit.args().get("program").and_then(Value::as_str);
        let named_alone = named_alone.is_some_and(|name| name != "*");
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for (name, program) in programs {
            let answer = match program {
                Ok(program) => ask(program).await,
                Err(error) => Err(error),
            };
            match row(answer)? {
                Ok(answer) => answers.push(answer),
                Err(error) if named_alone => return Err(error),
                Err(error) => failures.push(failure(&name, error)),
            }
        }
        Ok((answers, failures))
    }
}

pub fn only<P>(mut programs: Vec<Named<P>>) -> Result<P, CallError> {
    programs.pop().ok_or_else(|| CallError::bad_argument("name a program in `program`"))?.1
}

/// One row of a batch may fail and leave the others standing, but a cancellation ends them all.
pub fn row<T>(result: Result<T, CallError>) -> Result<Result<T, CallError>, CallError> {
    match result {
        Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
        result => Ok(result),
    }
}

/// `None` in place of `not_found`.
pub fn found<T>(result: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
