//! What the guard and an interpreter say to each other, as a line of JSON each.
//!
//! The guard sends a [`Job`]. It answers `Has` with a boolean and `Call` with a `python::Answer`.

use python::{Call, Failure, Limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// For each message of the interpreter, and so for a result and for the arguments of a call.
pub const MOST_MESSAGE_BYTES: usize = 16 << 20;
pub const MOST_PRINTED_BYTES: usize = 20_000;

#[derive(Deserialize, Serialize)]
pub(super) struct Job {
    pub(super) code: String,
    pub(super) limits: Limits,
}

#[derive(Deserialize, Serialize)]
pub enum Message {
    Print(String),
    Has(String),
    Call(Call),
    End(Result<Value, Failure>),
}
