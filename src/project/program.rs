//! Reading a program, or each of several.

use std::sync::Arc;

use guard::call::Warning;
use guard::error::{CallError, ErrorKind};
use guard::{Grant, ProgramArg, Read};
use policy::text::{prefix, quoted, visible};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::code::{Code, decompile};
use super::context::Context;
use super::decompiled::Decompiled;
use super::identity::Meaning;
use super::reader::{Reader, Shape, Shared};
use super::store::{IfAbsent, Session};
use super::tables::{FunctionSummary, ProgramInfo};
use super::{identity, lookup, ops};
use crate::engine::{Answer, Request};

/// A program that exists and is not being analysed. Nothing public here can change it. All requests
/// through it share one deadline.
#[derive(Clone)]
pub struct Program {
    pub(super) cx: Context,
    pub(super) name: String,
    /// Its identity's, or the one that an import is about to give it.
    pub(super) id: String,
    pub(super) session: Arc<Session>,
    pub(super) reader: Reader,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ProgramFailure {
    pub program: String,
    pub error: String,
    pub error_kind: Option<ErrorKind>,
}

impl Context {
    pub async fn open(&self, program: &ProgramArg<Read>) -> Result<Program, CallError> {
        self.open_named(program.name()).await
    }

    pub(super) async fn open_named(&self, name: &str) -> Result<Program, CallError> {
        let (program, meaning) = self.read(&self.permit.grant::<Read>(name)?).await?;
        self.reading.lock().push(meaning);
        Ok(program)
    }

    /// Whoever calls this has to confirm the meaning before anything of the program gets out.
    pub(super) async fn read<A>(&self, grant: &Grant<A>) -> Result<(Program, Meaning), CallError> {
        self.project.analyses.refuse_if_running(grant.name())?;
        let meaning = self.unless_cancelled(self.project.meanings.now(grant.name())).await?;
        let program = Program::granted(self, grant).await?;
        program.attend();
        Ok((program, meaning))
    }

    /// The programs that the caller may see. With `ask_ghidra`, those of them that it has too.
    pub async fn program_names(&self, ask_ghidra: bool) -> Result<Vec<String>, CallError> {
        let mut names: Vec<_> = self.permit.reach().programs().map(str::to_owned).collect();
        if ask_ghidra && self.project.resident.folder.exists() {
            let session = self.session(IfAbsent::Fail).await?;
            session.list_again().await?;
            names.retain(|name| session.has(name));
        }
        Ok(names)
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

impl Program {
    /// Does not mind an analysis of it, so that the analysis itself can use this.
    pub(super) async fn granted<A>(cx: &Context, grant: &Grant<A>) -> Result<Self, CallError> {
        let session = match cx.session(IfAbsent::Fail).await {
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            session => session.ok(),
        };
        let found = session.as_ref().and_then(|session| session.identity(grant.name()));
        identity::expect(grant, found.as_ref())?;
        let (session, found) = session.zip(found).ok_or_else(|| unknown(grant.name()))?;
        session.journal.check(grant.name())?;
        if let Some(notice) = cx.ledger(&found.id).take_notice() {
            cx.warn("edits_left_out", notice);
        }
        Ok(Self::at(cx, session, grant.name(), found.id))
    }

    /// Where the program of this name is or will be.
    pub(super) fn at(cx: &Context, session: Arc<Session>, name: &str, id: String) -> Self {
        let reader = Reader::for_call(&session, name, &cx.work, &cx.terms.settings);
        Self { cx: cx.clone(), name: name.to_owned(), id, session, reader }
    }

    /// Has its index filled and its edits saved, once there is time.
    pub(super) fn attend(&self) {
        self.cx.project.idle.attend(&self.session, &self.reader);
    }

    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// Runs the class in `ghidra_scripts/ghidraguard/ops` that `op` names.
    pub async fn ask<T: DeserializeOwned>(&self, op: &str, args: Value) -> Result<T, CallError> {
        Ok(self.cx.accept(self.answer(op, args).await?))
    }

    /// Like [`Self::ask`], but Ghidra is asked once for as long as the program stays as it is.
    pub async fn recall<T>(&self, op: &str, args: Value) -> Result<Shared<T>, CallError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        self.cached(ops::question(op, &args), self.answer(op, args)).await
    }

    /// The same, for an op that answers in rows. A table is stored, so that it needs no Ghidra after
    /// a restart either.
    pub async fn table<Row>(&self, op: &str, args: Value) -> Result<Shared<Vec<Row>>, CallError>
    where
        Row: DeserializeOwned + Send + Sync + 'static,
    {
        Ok(self.passed_on(self.reader.table(op, args).await?))
    }

    /// The table of an op without arguments, if that is at hand without Ghidra.
    pub async fn kept_table<T>(&self, op: &str) -> Result<Option<Shared<T>>, CallError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let table = self.reader.kept(ops::question(op, &json!({}))).await?;
        Ok(table.map(|table| self.passed_on(table)))
    }

    /// Every function by address, with the external ones last.
    pub async fn functions(&self) -> Result<Shared<Vec<FunctionSummary>>, CallError> {
        self.table("functions", json!({})).await
    }

    /// The function that a caller means by `name`.
    pub async fn function(&self, name: &str) -> Result<Shared<FunctionSummary>, CallError> {
        match self.known_function(name).await? {
            Some(value) => Ok(Arc::new(Answer { value, warnings: Vec::new(), bytes: 0 })),
            None => self.recall("function", json!({"function": name})).await,
        }
    }

    /// The same, if that can be told without Ghidra.
    pub async fn known_function(&self, name: &str) -> Result<Option<FunctionSummary>, CallError> {
        let table = self.kept_table::<Vec<FunctionSummary>>("functions").await?;
        Ok(table.and_then(|table| lookup::function(&table.value, name).cloned()))
    }

    /// The C of a function that has code of its own.
    pub async fn code(&self, function: &FunctionSummary) -> Result<Arc<Decompiled>, CallError> {
        match Code::of(&self.reader).await?.value.get(&function.address).flatten() {
            Some(decompiled) => Ok(decompiled),
            None => decompile(&self.reader, &function.address).await?,
        }
    }

    pub async fn info(&self) -> Result<ProgramInfo, CallError> {
        Ok(self.fact::<ProgramInfo>("info").await?.value.clone())
    }

    /// Like [`Self::table`], for an op that takes no arguments and answers in one piece.
    pub async fn fact<T>(&self, op: &str) -> Result<Shared<T>, CallError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let find = self.reader.indexed(op, json!({}), Shape::Whole);
        self.cached(ops::question(op, &json!({})), find).await
    }

    /// An answer as it came, for [`Self::cached`].
    pub async fn answer<T: DeserializeOwned>(
        &self,
        op: &str,
        args: Value,
    ) -> Result<Answer<T>, CallError> {
        self.reader.ask(&ops::reading(op), args).await
    }

    /// A table that is stored, but not held in memory.
    pub async fn rows<Row: DeserializeOwned + Send + 'static>(
        &self,
        op: &str,
        args: Value,
    ) -> Result<Answer<Vec<Row>>, CallError> {
        self.reader.indexed(op, args, Shape::Rows).await
    }

    /// Hands each part of a table to `on_rows` as it arrives, with its size in bytes.
    pub async fn stream<Row: DeserializeOwned>(
        &self,
        op: &str,
        args: Value,
        on_rows: impl FnMut(Vec<Row>, usize) -> Result<(), CallError>,
    ) -> Result<Answer<()>, CallError> {
        self.reader.jvm().await?.stream(self.reader.request(&ops::reading(op), args), on_rows).await
    }

    /// The kept answer to `question`, or else the one that `find` gives. Errors are not kept.
    pub async fn cached<T: Send + Sync + 'static>(
        &self,
        question: String,
        find: impl Future<Output = Result<Answer<T>, CallError>>,
    ) -> Result<Shared<T>, CallError> {
        self.cached_if(question, find, |_| true).await
    }

    /// The same, for an answer that is not always worth keeping.
    pub async fn cached_if<T: Send + Sync + 'static>(
        &self,
        question: String,
        find: impl Future<Output = Result<Answer<T>, CallError>>,
        is_kept: impl FnOnce(&T) -> bool,
    ) -> Result<Shared<T>, CallError> {
        Ok(self.passed_on(self.reader.cached_if(question, find, is_kept).await?))
    }

    /// Fetches it, if only the workers have it. To [`Self::noting_edits`] that looks like an edit.
    pub async fn bring(&self) -> Result<(), CallError> {
        self.reader.bring().await
    }

    /// For work of several requests. The warning is there if an edit may have come between them.
    pub async fn noting_edits<T>(
        &self,
        work: impl Future<Output = Result<T, CallError>>,
    ) -> Result<(T, Option<Warning>), CallError> {
        let (start, done) = (self.reader.key(""), work.await?);
        let message = format!(
            "{} may have been edited meanwhile, and some functions show as they were; call again",
            quoted(&self.name)
        );
        let is_edited = !self.reader.cache.is_current(&start);
        Ok((done, is_edited.then(|| Warning::new("edited_meanwhile", message))))
    }

    /// Its warnings become the call's.
    fn passed_on<T>(&self, answer: Shared<T>) -> Shared<T> {
        self.cx.pass_on(&answer.warnings);
        answer
    }

    /// The revision after a change that has been made, which neither deadline nor cancel may hide.
    pub(super) async fn final_revision(&self) -> Result<Option<String>, CallError> {
        if self.session.remote.has(&self.name) {
            return Ok(self.session.revision(&self.name));
        }
        self.housekeeping("revision").await
    }

    /// Runs an op on this program that no caller may cancel.
    pub(super) async fn housekeeping<T: DeserializeOwned>(&self, op: &str) -> Result<T, CallError> {
        let request = Request::housekeeping(op, json!({"program": self.name}));
        Ok(self.session.ghidra.jvm().await?.ask(request).await?.value)
    }
}
