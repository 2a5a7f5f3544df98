//! Changing a program, one call at a time.

use std::ops::Deref;
use std::sync::Arc;

use guard::Grant;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::context::Context;
use super::program::Program;
use super::store::{IfAbsent, Turn};
use crate::engine::Jvm;

/// The sole right to change a program. However the change ends, the kept answers go with it.
pub struct Writer {
    program: Program,
    changed: bool,
    _turn: Turn,
}

impl Writer {
    /// Waits for the changes that came earlier, and keeps later ones waiting.
    pub async fn of<A>(cx: &Context, grant: &Grant<A>) -> Result<Self, CallError> {
        let turn = turn_to_write(cx, grant.name()).await?;
        Ok(Self::holding(Program::granted(cx, grant).await?, turn))
    }

    pub fn holding(program: Program, turn: Turn) -> Self {
        program.attend();
        Self { program, changed: true, _turn: turn }
    }

    /// The same program with all of a call's time ahead of it, in another JVM if need be.
    pub async fn reopened(&self) -> Result<Program, CallError> {
        let session = self.cx.session(IfAbsent::Fail).await?;
        Ok(Program::at(&self.cx, session, &self.name, self.id.clone()))
    }

    /// Runs an op that changes the project.
    pub async fn change<T: DeserializeOwned>(&self, op: &str, args: Value) -> Result<T, CallError> {
        let jvm = self.ready_to_change().await?;
        Ok(self.cx.accept(jvm.ask(self.reader.request(op, args)).await?))
    }

    /// From now on no answer about the program is kept.
    pub async fn ready_to_change(&self) -> Result<Arc<Jvm>, CallError> {
        let jvm = self.reader.jvm().await?;
        self.reader.learn_revision().await?;
        self.session.cache.freeze(&self.name);
        Ok(jvm)
    }

    /// For when the kept answers are known to be true.
    pub fn leave_unchanged(mut self) {
        self.changed = false;
    }

    /// For after a failure, which as a rule has changed nothing.
    pub async fn leave_if_unchanged(self) {
        let known = self.session.cache.revision(&self.name);
        let is_running = self.reader.running_jvm().is_some();
        if !is_running || known.is_some() && self.final_revision().await.ok() == Some(known) {
            self.leave_unchanged();
        }
    }
}

pub async fn turn_to_write(cx: &Context, name: &str) -> Result<Turn, CallError> {
    cx.project.analyses.refuse_if_running(name)?;
    cx.project.analyses.forget(name);
    cx.project.idle.make_way(name);
    let turn = cx.project.writers.take(name.to_owned());
    let turn = tokio::time::timeout(cx.settings().query_timeout, turn);
    cx.unless_cancelled(turn).await?.map_err(|_| {
        let message = format!("other calls are still changing {}; call again", quoted(name));
        CallError::new(ErrorKind::Busy, message)
    })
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
            self.session.cache.forget(&self.name);
        }
        self.session.cache.thaw(&self.name);
    }
}
