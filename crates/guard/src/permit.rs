//! The proof that a call was allowed and logged, and the servers that demand it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use policy::text::quoted;
use policy::{Act, Args, SingleEdit};
use serde::de::DeserializeOwned;

use crate::approval::Question;
use crate::call::{Caller, Delivery, Encoded, Parent, Reply, Work};
use crate::catalog::Tool;
use crate::error::CallError;
use crate::grant::{Access, Grant};
use crate::resolve::{Destination, Inventory, Reach, Replaceable};

/// What answers permitted calls: our own engine, or an upstream server.
#[async_trait]
pub trait Backend: Inventory {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError>;

    /// The same, for a result that is only passed on.
    async fn run_encoded(&self, permit: Permit, work: Work) -> Result<Encoded, CallError> {
        self.run(permit, work).await?.encode()
    }

    /// `stopped`, `starting`, `ready` or `busy`. Never waits.
    fn state(&self) -> &'static str {
        "ready"
    }

    /// Tells it what a client calls itself, before that has made any call.
    fn introduce(&self, _caller: &Caller) {}

    /// Saves what is unsaved and ends every child process.
    async fn shut_down(&self);
}

/// Leave to perform one call, on what was judged and nothing else. Only the guard can make one.
#[derive(Debug)]
#[must_use]
pub struct Permit {
    pub(crate) call: String,
    pub(crate) caller: Caller,
    pub(crate) tool: Arc<Tool>,
    pub(crate) args: Args,
    /// Those that are not skipped.
    pub(crate) acts: Vec<Act>,
    pub(crate) reach: Reach,
    /// The answered question under which an asked call goes ahead.
    pub(crate) approval: Option<Box<Question>>,
    /// The limits that have counted the call, which the project's owner must not do again.
    pub(crate) counted: Vec<String>,
}

impl Permit {
    /// The call's id in the audit log.
    pub fn call(&self) -> &str {
        &self.call
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Who makes the calls of this call's code: the same caller, with nothing more allowed.
    pub fn inner_caller(&self) -> Result<Caller, CallError> {
        let code = self.tool.python(&self.args);
        let code = code.ok_or_else(|| CallError::denied("denied: this call has no code"))?.into();
        let parent = Some(Parent { call: self.call.clone(), code });
        Ok(Caller { parent, delivery: Delivery::default(), ..self.caller.clone() })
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

    /// The host files that the call reads, and their origins.
    pub fn origins(&self) -> impl Iterator<Item = PathBuf> {
        let inputs = self.reach.inputs.iter();
        inputs.flat_map(|input| input.further_origins().into_iter().chain([input.path.clone()]))
    }

    /// Fails as `denied` unless the policy has allowed `A` on this program in this call.
    pub fn grant<A: Access>(&self, program: &str) -> Result<Grant<A>, CallError> {
        match self.reach.program(program, A::EFFECT) {
            Some(reached) if self.tool.is_about_history == A::IS_TO_HISTORY => {
                Ok(Grant::new(reached.name.clone(), reached.identity.clone()))
            }
            _ => Err(CallError::denied(format!(
                "denied: this call was not judged as `{}` of the program {}",
                A::EFFECT,
                quoted(program)
            ))),
        }
    }

    /// For edits that are not among the arguments. The tool has to end with this error, unless they
    /// are the very ones that have been judged.
    pub fn expect_judged(&self, edits: &[SingleEdit]) -> Result<(), CallError> {
        if self.reach.planned == edits { Ok(()) } else { Err(CallError::unjudged(edits)) }
    }

    /// Without this, the call must fail as `denied` rather than remove or replace `what`.
    pub fn may_replace(&self, what: &Replaceable) -> bool {
        self.reach.may_replace(what)
    }

    /// The host file that the call gave as `given`. What is there stays, unless the call `replaces`
    /// it and that was judged.
    pub fn destination(&self, given: &str, replaces: bool) -> Result<Destination, CallError> {
        let path = self.reach.exported(given)?;
        let may_replace = replaces && self.may_replace(&Replaceable::File(path.into()));
        Destination::open(given, path, may_replace)
    }
}
