//! What travels with a call, whichever surface it came from and whichever server answers it.

use std::fmt;
use std::fs::File;
use std::net::IpAddr;
use std::sync::Arc;

use policy::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::error::CallError;

/// A name for a call, a question or a connection, which no one can guess.
pub fn new_id() -> Result<String, CallError> {
    let random = getrandom::u64().map_err(|error| CallError::failed("make an id", error))?;
    Ok(format!("{random:016x}"))
}

/// What a caller sent to a tool. Nothing in it has been checked.
#[derive(Debug)]
pub struct Call {
    pub args: Args,
    /// The content of an upload that came as a stream instead of an argument.
    pub body: Option<File>,
}

impl Call {
    pub fn new(args: Args) -> Self {
        Self { args, body: None }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Caller {
    /// A token's name or `--as`. A policy sees only this and the team.
    pub who: String,
    /// Callers of one name in two teams have nothing in common.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// Self-reported labels, for the log.
    pub client: Option<String>,
    pub harness: Option<String>,
    pub transport: Transport,
    /// Where a request over HTTP came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<IpAddr>,
    /// Set on stdio, where a `session` grant lasts as long as the connection does.
    pub connection: Option<String>,
    /// Set when the caller's code makes the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The way back to its MCP client, while a call lasts.
    #[serde(skip)]
    pub relay: Option<mpsc::Sender<Relayed>>,
    /// It counts only in the guard that the caller talks to.
    #[serde(skip)]
    pub delivery: Delivery,
}

/// How a caller takes its results. The default suits a program: whole, and with every field.
/// Redaction is the policy's, and applies to all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    /// For a model's context. A result is then cut here or at the policy's limit, whichever is less.
    pub most_bytes: Option<usize>,
    /// Whether to leave out nulls, and what a tool declares that its result can spare.
    pub is_compact: bool,
}

impl Caller {
    pub fn new(who: &str, transport: Transport) -> Self {
        Self {
            who: who.to_owned(),
            team: None,
            client: None,
            harness: None,
            transport,
            peer: None,
            connection: None,
            parent: None,
            relay: None,
            delivery: Delivery::default(),
        }
    }

    pub fn parent_call(&self) -> Option<String> {
        self.parent.as_ref().map(|parent| parent.call.clone())
    }
}

/// A call that runs code. Only its permit makes one.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Parent {
    pub(crate) call: String,
    pub(crate) code: Arc<str>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Stdio,
    Cli,
    Hook,
    /// MCP over HTTP.
    Http,
    /// The plain JSON routes.
    Api,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The caller's hold on work in flight.
#[derive(Clone, Default)]
pub struct Work {
    pub cancel: CancellationToken,
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// An upstream's request to the client, which the policy has let through.
pub struct Relayed {
    /// The capability that the client needs for it.
    pub kind: &'static str,
    pub request: Value,
    pub answer: oneshot::Sender<Value>,
}

impl Work {
    pub fn report(&self, progress: Progress) {
        if let Some(on_progress) = &self.on_progress {
            on_progress(progress);
        }
    }
}

/// How far the current step has come. A new step may start from zero again.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Progress {
    pub message: String,
    /// An upstream may count in fractions.
    pub done: f64,
    pub total: Option<f64>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.total {
            Some(total) if total > 0.0 => write!(f, "{} ({}/{total})", self.message, self.done),
            _ => f.write_str(&self.message),
        }
    }
}

/// A call that succeeded.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Reply<V = Value> {
    pub value: V,
    pub warnings: Vec<Warning>,
}

/// A reply for passing on, made without building a tree of values.
pub type Encoded = Reply<Box<RawValue>>;

impl<V: Serialize> Reply<V> {
    pub fn encode(self) -> Result<Encoded, CallError> {
        let value = serde_json::value::to_raw_value(&self.value).map_err(unencodable)?;
        Ok(Reply { value, warnings: self.warnings })
    }
}

impl Encoded {
    pub fn decode(self) -> Result<Reply, CallError> {
        let value = serde_json::from_str(self.value.get()).map_err(unencodable)?;
        Ok(Reply { value, warnings: self.warnings })
    }
}

fn unencodable(error: serde_json::Error) -> CallError {
    CallError::failed("encode the result", error)
}

#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}
