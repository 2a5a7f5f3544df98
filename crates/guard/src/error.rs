//! How a call fails, on every surface.

use std::fmt;
use std::path::Path;

use policy::SingleEdit;
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const OUTDATED: &str = "outdated";
const UNJUDGED: &str = "unjudged_edits";

/// What a program can branch on. The names are part of the interface.
#[derive(
    Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[schemars(with = "String")]
pub enum ErrorKind {
    ApprovalRequired,
    BadArgument,
    Busy,
    Cancelled,
    Denied,
    Error,
    ExportFailure,
    GhidraError,
    ImportFailed,
    InvalidArguments,
    NotFound,
    RateLimited,
    Timeout,
    TooLarge,
    Unsupported,
    UpstreamError,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A failed call. The message is written for the agent that made the call.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(default)]
    pub details: Box<Map<String, Value>>,
}

impl CallError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), details: Box::default() }
    }

    pub fn bad_argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadArgument, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the call was cancelled")
    }

    /// For a backend that finds a name to mean another program than was judged, and has changed
    /// nothing. The guard then judges the call again.
    pub fn outdated(program: &str) -> Self {
        let message =
            format!("{} became another program during the call; call again", quoted(program));
        Self::new(ErrorKind::Busy, message).with(OUTDATED, true)
    }

    pub fn is_outdated(&self) -> bool {
        self.details.contains_key(OUTDATED)
    }

    /// For a tool that has worked out which edits to make, and has made none. The guard judges
    /// them, and runs it again.
    pub(crate) fn unjudged(edits: &[SingleEdit]) -> Self {
        let message = "the edits to make changed while they were being judged; call again";
        Self::new(ErrorKind::Busy, message).with(UNJUDGED, serde_json::json!(edits))
    }

    pub(crate) fn has_unjudged(&self) -> bool {
        self.details.contains_key(UNJUDGED)
    }

    pub(crate) fn take_unjudged(&mut self) -> Option<Vec<SingleEdit>> {
        serde_json::from_value(self.details.remove(UNJUDGED)?).ok()
    }

    /// A failure that is not the caller's doing: `failed("write the index", error)`.
    pub fn failed(action: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Error, format!("could not {action}: {cause}"))
    }

    /// The same, of a file or folder: `failed_on("write", path, error)`.
    pub fn failed_on(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::failed(format!("{action} {}", quoted(path.to_string_lossy())), cause)
    }

    #[must_use]
    pub fn with(mut self, detail: &str, value: impl Into<Value>) -> Self {
        self.details.insert(detail.to_owned(), value.into());
        self
    }
}
