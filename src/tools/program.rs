//! Reaching a program: to read it, to change it, or as one of several.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::context::Context;
use crate::catalog::models::ProgramFailure;
use crate::engine::{Answer, IfAbsent, Key, Request, Session, Turn};
use crate::error::{CallError, ErrorKind};
use crate::text::{prefix, quoted, visible};

/// An answer that the cache shares between calls.
pub type Shared<T> = Arc<Answer<T>>;

/// A program that exists and is not being analysed. All requests through it share one deadline.
#[derive(Clone)]
pub struct Program {
    pub cx: Context,
    pub name: String,
    pub session: Arc<Session>,
    since: Instant,
}

impl Context {
    pub async fn program(&self, name: &str) -> Result<Program, CallError> {
        self.project.analyses.refuse_if_running(name)?;
        let program = Program::open(self, name).await?;
        self.project.read_ahead.begin_once(&program);
        Ok(program)
    }

    /// Waits for the changes that came earlier, and keeps later ones waiting.
    pub async fn writer(&self, name: &str) -> Result<Writer, CallError> {
        let turn = self.turn_to_write(name).await?;
        Ok(Writer { program: Program::open(self, name).await?, changed: true, _turn: turn })
    }

    /// The same, whether or not a program has this name now.
    pub async fn writer_of_place(&self, name: &str) -> Result<Writer, CallError> {
        let turn = self.turn_to_write(name).await?;
        Ok(Writer { program: Program::place(self, name).await?, changed: true, _turn: turn })
    }

    async fn turn_to_write(&self, name: &str) -> Result<Turn, CallError> {
        self.project.analyses.refuse_if_running(name)?;
        self.project.analyses.forget(name);
        self.project.read_ahead.make_way(name);
        let turn = self.project.writers.take(name.to_owned());
        let turn = tokio::time::timeout(self.settings().query_timeout, turn);
        self.unless_cancelled(turn).await?.map_err(|_| {
            let message = format!("other calls are still changing {}; call again", quoted(name));
            CallError::new(ErrorKind::Busy, message)
        })
    }

    /// Asks each program that the call reaches, in order. One that fails becomes a failure row.
    pub async fn each_program<T, F>(
        &self,
        ask: impl Fn(Program) -> F,
    ) -> Result<(Vec<T>, Vec<ProgramFailure>), CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let names = &self.permit.reach().programs;
        if names.is_empty() {
            let message = "the project has no programs; import one with `analyze_binary`";
            return Err(CallError::bad_argument(message));
        }
        // A project that cannot be opened is one error, not a row and a wait for every program.
        let _open = match self.session(IfAbsent::Fail).await {
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            session => session,
        };
        let named_alone = self.permit.args().get("program").and_then(Value::as_str);
        let named_alone = named_alone.is_some_and(|name| name != "*");
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for name in names {
            match async { ask(self.program(name).await?).await }.await {
                Ok(answer) => answers.push(answer),
                Err(error) if named_alone || error.kind == ErrorKind::Cancelled => {
                    return Err(error);
                }
                Err(error) => failures.push(failure(name, error)),
            }
        }
        Ok((answers, failures))
    }
}

pub fn failure(program: &str, error: CallError) -> ProgramFailure {
    ProgramFailure {
        program: program.to_owned(),
        error: error.message,
        error_kind: Some(error.kind),
    }
}

/// The failure that a row of a batch reports, if any.
pub fn row_result(error: Option<String>, kind: Option<ErrorKind>) -> Result<(), CallError> {
    error.map_or(Ok(()), |message| {
        Err(CallError::new(kind.unwrap_or(ErrorKind::GhidraError), message))
    })
}

/// It suggests no near name, which might be one that the caller may not see.
pub fn unknown(name: &str) -> CallError {
    let name = quoted(prefix(&visible(name), 200));
    CallError::not_found(format!("no program named {name}; `list_programs` shows the names"))
}

pub fn on_program(name: &str, mut args: Value) -> Value {
    if let Some(args) = args.as_object_mut() {
        args.insert("program".to_owned(), name.into());
    }
    args
}

/// What the answer to a request is kept under.
pub fn question(op: &str, args: &Value) -> String {
    format!("{op} {args}")
}

impl Program {
    /// Does not mind an analysis of it, so that the analysis itself can use this.
    pub async fn open(cx: &Context, name: &str) -> Result<Self, CallError> {
        match cx.session(IfAbsent::Fail).await {
            Ok(session) if session.has(name) => {
                Ok(Self { cx: cx.clone(), name: name.to_owned(), session, since: Instant::now() })
            }
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Err(unknown(name)),
        }
    }

    /// Where the program of this name is or would be.
    pub async fn place(cx: &Context, name: &str) -> Result<Self, CallError> {
        let session = cx.session(IfAbsent::Create).await?;
        Ok(Self { cx: cx.clone(), name: name.to_owned(), session, since: Instant::now() })
    }

    pub fn time_left(&self) -> Duration {
        self.cx.settings().query_timeout.saturating_sub(self.since.elapsed())
    }

    pub fn request(&self, op: &'static str, args: Value) -> Request {
        Request::new(op, on_program(&self.name, args), &self.cx.work, self.time_left())
    }

    pub async fn ask<T>(&self, op: &'static str, args: Value) -> Result<T, CallError>
    where
        T: DeserializeOwned,
    {
        Ok(self.cx.accept(self.session.jvm.ask(self.request(op, args)).await?))
    }

    /// Like [`Self::ask`], but Ghidra is asked once for as long as the program stays as it is.
    pub async fn recall<T>(&self, op: &'static str, args: Value) -> Result<Shared<T>, CallError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let question = question(op, &args);
        self.cached(question, async { self.session.jvm.ask(self.request(op, args)).await }).await
    }

    pub async fn table<Row>(
        &self,
        op: &'static str,
        args: Value,
    ) -> Result<Shared<Vec<Row>>, CallError>
    where
        Row: DeserializeOwned + Send + Sync + 'static,
    {
        let question = question(op, &args);
        self.cached(question, async { self.session.jvm.table(self.request(op, args)).await }).await
    }

    pub fn key(&self, question: impl Into<String>) -> Key {
        self.session.cache.key(&self.name, question)
    }

    /// The kept answer to `question`, or else the one that `find` gives. Errors are not kept.
    pub async fn cached<T: Send + Sync + 'static>(
        &self,
        question: String,
        find: impl Future<Output = Result<Answer<T>, CallError>>,
    ) -> Result<Shared<T>, CallError> {
        let (cache, key) = (&self.session.cache, self.key(question));
        let answer = match cache.get(&key) {
            Some(answer) => answer,
            None => {
                let _turn = self.cx.unless_cancelled(cache.turn_to_ask(&key)).await?;
                match cache.get(&key) {
                    Some(answer) => answer,
                    None => cache.put(key, find.await?),
                }
            }
        };
        self.cx.pass_on(&answer.warnings);
        Ok(answer)
    }
}

/// The sole right to change a program. However the change ends, the kept answers go with it.
pub struct Writer {
    program: Program,
    changed: bool,
    _turn: Turn,
}

impl Writer {
    /// For when the kept answers are known to be true.
    pub fn leave_unchanged(mut self) {
        self.changed = false;
    }
}

impl Deref for Writer {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.changed {
            self.program.session.cache.forget(&self.program.name);
        }
    }
}
