//! Running one piece of code to its end, in an interpreter of its own.

use std::borrow::Cow;
use std::time::Duration;

use monty::{MontyRepl, ReplFunctionCall, ReplProgress};
use monty_types::{
    CompileOptions, ExcType, MontyException, MontyObject, NameLookupResult, PrintWriter,
    PrintWriterCallback, ResourceLimits, ResourceTracker,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::failure::Failure;
use crate::lower::lower;
use crate::native::{self, Native};
use crate::values::{self, Outcome, Purpose, raise};

/// What the code can reach.
pub trait Host {
    fn print(&mut self, text: &str);

    /// Whether there is a function of this name.
    fn has(&mut self, name: &str) -> bool;

    fn call(&mut self, call: Call) -> Answer;
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Call {
    pub name: String,
    pub positional: Vec<Value>,
    pub named: Map<String, Value>,
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Answer {
    Returned(Value),
    /// A `ToolError`, as `kind: message`.
    Failed(String),
    /// A `NameError`, with its message.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Limits {
    /// The time that the host takes does not count.
    pub time: Duration,
    /// Only single allocations are held to it. The sum is for the process to limit.
    pub memory_bytes: usize,
    pub depth: usize,
}

/// Returns the value of the last expression.
pub fn run(code: &str, limits: Limits, host: &mut dyn Host) -> Result<Value, Failure> {
    let lowered = lower(code)?;
    let limits = ResourceLimits::default()
        .max_duration(limits.time)
        .max_memory(limits.memory_bytes)
        .max_recursion_depth(limits.depth);
    let mut repl = MontyRepl::new("code", ResourceTracker::new(limits), CompileOptions::default());
    let failure = |error| Failure::raised(&error, code);
    // Even when it is all but empty, so that the code is always the second input.
    repl.feed_run(&lowered.prelude, Vec::new(), PrintWriter::Disabled).map_err(failure)?;
    let mut session = Session { host, native: Native::default() };
    let value = session.drive(repl, &lowered.code).map_err(failure)?;
    values::to_json(value, Purpose::Result).map_err(failure)
}

struct Session<'a> {
    host: &'a mut dyn Host,
    native: Native,
}

impl Session<'_> {
    fn drive(&mut self, repl: MontyRepl, code: &str) -> Outcome {
        let mut progress = repl.feed_start(code, Vec::new(), PrintWriter::Callback(self));
        loop {
            progress = match progress.map_err(|stopped| stopped.error)? {
                ReplProgress::Complete { value, .. } => return Ok(value),
                ReplProgress::FunctionCall(mut call) => match self.answer(&mut call) {
                    Ok(value) => call.resume(value, PrintWriter::Callback(self)),
                    Err(error) => call.resume(error, PrintWriter::Callback(self)),
                },
                ReplProgress::NameLookup(lookup) => {
                    let name = lookup.name.clone();
                    let found = match self.host.has(&name) {
                        true => MontyObject::Function { name, docstring: None }.into(),
                        false => NameLookupResult::Undefined,
                    };
                    lookup.resume(found, PrintWriter::Callback(self))
                }
                ReplProgress::OsCall(call) => {
                    let why = "this Python has no files, environment or clock; use the tools";
                    let error = raise(ExcType::PermissionError, why);
                    call.resume(error, PrintWriter::Callback(self))
                }
                ReplProgress::ResolveFutures(_) => {
                    return Err(MontyException::runtime_error("there is nothing to wait for"));
                }
            };
        }
    }

    fn answer(&mut self, call: &mut ReplFunctionCall) -> Outcome {
        let (name, positional) = (call.function_name.clone(), std::mem::take(&mut call.args));
        if let Some(function) = name.strip_prefix(native::PREFIX) {
            return self.native.call(function, &positional);
        }
        // To the interpreter, any name that it does not know is the host's.
        let mut argument = |value| {
            values::to_json(value, Purpose::Argument).map_err(|error| match self.host.has(&name) {
                true => error,
                false => raise(ExcType::NameError, format!("name '{name}' is not defined")),
            })
        };
        let positional = positional.into_iter().map(&mut argument).collect::<Result<_, _>>()?;
        let named = std::mem::take(&mut call.kwargs).into_iter();
        let named = named.map(|(name, value)| argument(value).map(|it| (name.to_string(), it)));
        let named = named.collect::<Result<_, _>>()?;
        match self.host.call(Call { name, positional, named }) {
            Answer::Returned(value) => Ok(values::from_json(value)),
            Answer::Failed(message) => Err(MontyException::runtime_error(message)),
            Answer::Unknown(message) => Err(raise(ExcType::NameError, message)),
        }
    }
}

impl PrintWriterCallback for Session<'_> {
    fn stdout_write(&mut self, output: Cow<'_, str>) -> Result<(), MontyException> {
        self.host.print(&output);
        Ok(())
    }

    fn stdout_push(&mut self, end: char) -> Result<(), MontyException> {
        self.host.print(end.encode_utf8(&mut [0; 4]));
        Ok(())
    }
}
