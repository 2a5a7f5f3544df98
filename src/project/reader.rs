//! Where an answer about a program comes from: memory, then the stored index, and last Ghidra.

use std::sync::Arc;
use std::time::{Duration, Instant};

use guard::call::{Warning, Work};
use guard::error::CallError;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::ops;
use super::remote::Remote;
use super::store::{Cache, Ghidra, Key, Row, Session};
use crate::config::settings::Settings;
use crate::engine::{Answer, Jvm, Request, blocking};

/// A larger table is not worth its memory until someone asks for it.
const MOST_BYTES_AHEAD: usize = 16 << 20;

/// An answer that the cache shares between calls.
pub type Shared<T> = Arc<Answer<T>>;

/// It has no hold on the project, which may close at any time.
#[derive(Clone)]
pub struct Reader {
    pub name: String,
    pub cache: Arc<Cache>,
    pub work: Work,
    ghidra: Arc<Ghidra>,
    remote: Remote,
    /// That of its file when the project was last listed.
    listed_revision: Option<String>,
    /// Whether Ghidra failed to read it then, so that no rule has seen its origins.
    lacks_origin: bool,
    /// When its call began, and how long that may take. None for work ahead of any call.
    allowance: Option<(Instant, Duration)>,
}

impl Reader {
    pub fn for_call(
        session: &Arc<Session>,
        name: &str,
        work: &Work,
        settings: &Arc<Settings>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            cache: Arc::clone(&session.cache),
            work: work.clone(),
            ghidra: Arc::clone(&session.ghidra),
            remote: Remote::of(session, name, settings),
            listed_revision: session.revision(name),
            lacks_origin: session.lacks_origin(name),
            allowance: Some((Instant::now(), settings.query_timeout)),
        }
    }

    pub fn ahead(&self, work: Work) -> Self {
        Self { work, allowance: None, ..self.clone() }
    }

    /// Starts Ghidra and gives it the program, if need be.
    pub async fn jvm(&self) -> Result<Arc<Jvm>, CallError> {
        self.bring().await?;
        self.unless_cancelled(self.ghidra.jvm()).await?
    }

    pub async fn bring(&self) -> Result<(), CallError> {
        self.unless_cancelled(self.remote.bring(&self.work)).await?
    }

    /// None also while Ghidra does not have the program.
    pub fn running_jvm(&self) -> Option<&Arc<Jvm>> {
        self.ghidra.running().filter(|_| !self.remote.is_remote())
    }

    pub async fn unless_cancelled<T>(&self, step: impl Future<Output = T>) -> Result<T, CallError> {
        self.work.cancel.run_until_cancelled(step).await.ok_or_else(CallError::cancelled)
    }

    /// Ghidra's start does not count against the call's time.
    pub fn request(&self, op: &str, args: Value) -> Request {
        let mut args = ops::on_program(&self.name, args);
        let Some((began, time)) = self.allowance else {
            let ahead = [("is_ahead", json!(true)), ("most_bytes", json!(MOST_BYTES_AHEAD))];
            let ahead = ahead.map(|(name, value)| (name.to_owned(), value));
            args.as_object_mut().into_iter().for_each(|args| args.extend(ahead.clone()));
            return Request::in_background(op, args, &self.work);
        };
        let began = self.ghidra.running_since().map_or(began, |started| started.max(began));
        Request::new(op, args, &self.work, time.saturating_sub(began.elapsed()))
    }

    pub async fn ask<T: DeserializeOwned>(
        &self,
        op: &str,
        args: Value,
    ) -> Result<Answer<T>, CallError> {
        self.jvm().await?.ask(self.request(op, args)).await
    }

    /// Changes whenever the program does. None while the project has no such program.
    pub async fn revision(&self) -> Result<Option<String>, CallError> {
        match self.running_jvm() {
            Some(_) => Ok(self.ask("revision", json!({})).await?.value),
            None => Ok(self.listed_revision.clone()),
        }
    }

    pub fn key(&self, question: impl Into<String>) -> Key {
        self.cache.key(&self.name, question)
    }

    /// Has to come before the stored index is read or added to.
    pub async fn learn_revision(&self) -> Result<(), CallError> {
        let key = self.key("");
        if !self.lacks_origin
            && self.cache.revision(&self.name).is_none()
            && let Some(revision) = self.revision().await?
        {
            self.remote.stock(&self.work).await?;
            self.cache.learn_revision(&key, revision);
        }
        Ok(())
    }

    /// The answer in memory, or else the one that `find` gives. Errors are not kept.
    pub async fn cached_if<T: Send + Sync + 'static>(
        &self,
        question: String,
        find: impl Future<Output = Result<Answer<T>, CallError>>,
        is_kept: impl FnOnce(&T) -> bool,
    ) -> Result<Shared<T>, CallError> {
        let key = self.key(question);
        if let Some(answer) = self.cache.get(&key) {
            return Ok(answer);
        }
        let _turn = self.unless_cancelled(self.cache.turn_to_ask(&key)).await?;
        Ok(match self.cache.get(&key) {
            Some(answer) => answer,
            None => match find.await? {
                found if is_kept(&found.value) => self.cache.put(key, found),
                found => Arc::new(found),
            },
        })
    }

    /// The answer in memory or in the stored index. Ghidra is not asked for it.
    pub async fn kept<T>(&self, question: String) -> Result<Option<Shared<T>>, CallError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let key = self.key(question.clone());
        if let Some(answer) = self.cache.get(&key) {
            return Ok(Some(answer));
        }
        Ok(self.stored(question).await?.map(|answer| self.cache.put(key, answer)))
    }

    async fn stored<T>(&self, question: String) -> Result<Option<Answer<T>>, CallError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        self.learn_revision().await?;
        let parse = |answers: std::collections::BTreeMap<_, Vec<u8>>| {
            answers.into_values().next().and_then(|json| decode(&json).ok())
        };
        self.cache.shelved(&self.name, question, parse).await
    }

    /// The stored answer to an op, or else Ghidra's, which is then stored.
    pub async fn indexed<T>(
        &self,
        op: &str,
        args: Value,
        shape: Shape,
    ) -> Result<Answer<T>, CallError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let question = ops::question(op, &args);
        let key = self.key(question.clone());
        if let Some(answer) = self.stored(question.clone()).await? {
            return Ok(answer);
        }
        let (jvm, op) = (self.jvm().await?, ops::reading(op));
        let request = self.request(&op, args);
        let json = match shape {
            Shape::Whole => encode(jvm.ask::<Box<RawValue>>(request).await?),
            Shape::Rows => encode(jvm.table::<Box<RawValue>>(request).await?),
        };
        let json = json.map_err(unreadable)?;
        let parse = move || Ok((decode::<T>(json.get().as_bytes()).map_err(unreadable)?, json));
        let (answer, json) = blocking(parse).await?;
        let row = Some(Row::of(json));
        self.cache.if_current(&key, |mut kept| kept.shelve(&question, row, answer.bytes));
        self.relieve_memory().await;
        Ok(answer)
    }

    pub async fn table<R>(&self, op: &str, args: Value) -> Result<Shared<Vec<R>>, CallError>
    where
        R: DeserializeOwned + Send + Sync + 'static,
    {
        let question = ops::question(op, &args);
        self.cached_if(question, self.indexed(op, args, Shape::Rows), |_| true).await
    }

    /// To be called after adding to the stored index.
    pub async fn relieve_memory(&self) {
        if self.cache.has_much_to_write() {
            self.cache.write_backlogs().await;
        }
    }
}

/// How an op answers.
#[derive(Clone, Copy)]
pub enum Shape {
    Whole,
    Rows,
}

/// The index stores an answer as a pair of its warnings and its value.
fn encode(answer: Answer<impl serde::Serialize>) -> serde_json::Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&(answer.warnings, answer.value))
}

fn decode<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<Answer<T>> {
    let (warnings, value): (Vec<Warning>, T) = serde_json::from_slice(json)?;
    Ok(Answer { value, warnings, bytes: json.len() })
}

fn unreadable(error: serde_json::Error) -> CallError {
    CallError::failed("read Ghidra's answer", error)
}
