//! The proof that a call was allowed and logged, and the servers that demand it.

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

use crate::call::{Args, Caller, Reply, Work};
use crate::catalog::Tool;
use crate::error::CallError;
use crate::policy::Act;
use crate::resolve::{Inventory, Reach};

/// What answers permitted calls: our own engine, or an upstream server.
#[async_trait]
pub trait Backend: Inventory {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError>;

    /// `stopped`, `starting`, `ready` or `busy`. Never waits.
    fn state(&self) -> &'static str {
        "ready"
    }

    /// Tells it what a client calls itself, before that has made any call.
    fn introduce(&self, _caller: &Caller) {}

    /// Saves what is unsaved and ends every child process.
    async fn shut_down(&self);
}

/// Leave to perform one call. Only the guard can make one, and running the call uses it up.
#[derive(Debug)]
#[must_use]
pub struct Permit {
    pub(super) call: String,
    pub(super) caller: Caller,
    pub(super) tool: Arc<Tool>,
    pub(super) args: Args,
    /// Those that are not skipped.
    pub(super) acts: Vec<Act>,
    pub(super) reach: Reach,
    pub(super) may_delete: bool,
}

impl Permit {
    /// The call's id in the audit log.
    pub fn call(&self) -> &str {
        &self.call
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The tool's name as its server knows it.
    pub fn tool(&self) -> &str {
        self.tool.name.strip_prefix(&self.tool.prefix).unwrap_or(&self.tool.name)
    }

    pub fn declared(&self) -> &Tool {
        &self.tool
    }

    /// The arguments as they were judged: checked, coerced, with defaults and without nulls.
    pub fn args(&self) -> &Args {
        &self.args
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        T::deserialize(&self.args).map_err(|error| CallError::failed("read the arguments", error))
    }

    pub fn reach(&self) -> &Reach {
        &self.reach
    }

    /// Without this, the call must fail as `denied` rather than remove or replace anything.
    pub fn may_delete(&self) -> bool {
        self.may_delete
    }
}
