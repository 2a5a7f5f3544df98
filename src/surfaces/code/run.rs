//! One run of code: its inner calls, what it prints, and how it ends.

use std::sync::Arc;

use guard::approval::Asker;
use guard::call::{Call, Caller, Progress, Reply, Warning, Work};
use guard::catalog::{Form, Tool};
use guard::error::{CallError, ErrorKind};
use guard::{Permit, Visit};
use policy::Args;
use policy::text::{prefix, quoted};
use python::{Answer, Cause, Failure};
use serde_json::{Value, json};

use crate::engine::python::{Interpretation, MOST_PRINTED_BYTES, Message, out_of_memory};
use crate::surfaces::Service;
use crate::tools::code::{CodeResult, RunCode, python_name};

const MOST_CALLS: usize = 20_000;
/// Names of tools that are looked for, each of which may wait for an upstream.
const MOST_UNKNOWN_NAMES: usize = 1000;
const CALLS_PER_PROGRESS: usize = 100;
const MOST_TRACEBACK_CHARS: usize = 4000;

/// For a tool whose name Python has taken: `call_tool("print", ...)`.
const BY_NAME: &str = "call_tool";

pub(super) async fn run(
    service: &Arc<Service>,
    asker: &Arc<dyn Asker>,
    permit: &Permit,
    work: Work,
) -> Result<Reply, CallError> {
    let mut run = Run {
        service,
        asker,
        caller: permit.inner_caller()?,
        work,
        stdout: String::new(),
        calls: 0,
        unknown_names: 0,
        last_failure: None,
        warnings: Vec::new(),
    };
    let result = run.drive(&permit.parse::<RunCode>()?.code.0).await;
    let Run { mut stdout, calls, mut warnings, .. } = run;
    if stdout.len() > MOST_PRINTED_BYTES {
        stdout.truncate(stdout.floor_char_boundary(MOST_PRINTED_BYTES));
        let message = format!("`stdout` has only the first {MOST_PRINTED_BYTES} bytes");
        warnings.push(Warning::new("truncated", message));
    }
    match result {
        Ok(result) => Ok(Reply { value: json!(CodeResult { result, stdout, calls }), warnings }),
        Err(mut error) => {
            if calls > 0 {
                error.message += &format!("\nCalls made: {calls}. What they changed stays.");
            }
            for Warning { message, .. } in warnings {
                error.message += &format!("\nWarning: {message}");
            }
            if !stdout.is_empty() {
                error.message += &format!("\nIt printed:\n{stdout}");
            }
            Err(error.with("stdout", stdout).with("calls", calls))
        }
    }
}

struct Run<'a> {
    service: &'a Arc<Service>,
    asker: &'a Arc<dyn Asker>,
    caller: Caller,
    work: Work,
    stdout: String,
    calls: usize,
    unknown_names: usize,
    last_failure: Option<CallError>,
    /// The first of each kind, since code that ignores one may give half an answer.
    warnings: Vec<Warning>,
}

impl Run<'_> {
    async fn drive(&mut self, code: &str) -> Result<Value, CallError> {
        let (service, cancel) = (self.service, self.work.cancel.clone());
        let (who, time) = (&self.caller.who, service.settings.code_timeout);
        let needs_sandbox = service.guard.policy().await.sandbox.required;
        let starting = service.interpreters.start(who, code, time, needs_sandbox);
        let started = cancel.run_until_cancelled(starting).await;
        let mut interpreter = started.ok_or_else(CallError::cancelled)??;
        loop {
            let message = cancel.run_until_cancelled(interpreter.next()).await;
            match message.ok_or_else(CallError::cancelled)?? {
                Message::Print(text) if self.stdout.len() <= MOST_PRINTED_BYTES => {
                    self.stdout += &text;
                }
                Message::Print(_) => {}
                Message::Has(name) if name == BY_NAME => interpreter.tell(&true).await?,
                Message::Has(name) => interpreter.tell(&self.find(&name).await?.is_ok()).await?,
                Message::Call(call) => interpreter.tell(&self.answer(call).await?).await?,
                Message::End(end) => {
                    let end = end.map_err(|failure| self.explain(failure, &interpreter));
                    interpreter.finish();
                    return end;
                }
            }
        }
    }

    /// The outer error ends the run. The inner one is the code's to catch.
    async fn find(&mut self, name: &str) -> Result<Result<Arc<Tool>, CallError>, CallError> {
        let service = self.service;
        let error = match service.find(name).await {
            Ok(tool) => return Ok(Ok(tool)),
            Err(error) => error,
        };
        let offered = service.tools(&self.caller.who).await.unwrap_or_default();
        if let Some(tool) = offered.into_iter().find(|tool| python_name(tool) == name) {
            return Ok(Ok(tool));
        }
        self.unknown_names += 1;
        match self.unknown_names > MOST_UNKNOWN_NAMES {
            true => Err(CallError::not_found("the code keeps using names that are not defined")),
            false => Ok(Err(error)),
        }
    }

    async fn answer(&mut self, call: python::Call) -> Result<Answer, CallError> {
        let python::Call { mut name, mut positional, named } = call;
        if let (BY_NAME, Some(Value::String(meant))) = (name.as_str(), positional.first()) {
            name.clone_from(meant);
            positional.remove(0);
        }
        let tool = match self.find(&name).await? {
            Err(error) if error.kind == ErrorKind::NotFound => {
                let help = error.message.split_once(';').map(|(_, help)| format!(";{help}"));
                let (name, help) = (prefix(&name, 200), help.unwrap_or_default());
                return Ok(Answer::Unknown(format!("name '{name}' is not defined{help}")));
            }
            found => found,
        };
        if self.calls == MOST_CALLS {
            let message = format!(
                "the code made {MOST_CALLS} calls, which is the most; many tools take a list"
            );
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        self.calls += 1;
        if self.calls.is_multiple_of(CALLS_PER_PROGRESS) {
            let message = format!("the code has made {} calls", self.calls);
            self.work.report(Progress { message, done: self.calls as f64, total: None });
        }
        let called = async { self.call(&tool?, positional, named).await };
        Ok(called.await.map(Answer::Returned).unwrap_or_else(|error| {
            let raised = raised(&error);
            self.last_failure = Some(error);
            Answer::Failed(raised)
        }))
    }

    async fn call(
        &mut self,
        tool: &Arc<Tool>,
        positional: Vec<Value>,
        named: Args,
    ) -> Result<Value, CallError> {
        let (service, asker) = (self.service, self.asker);
        let args = by_name(tool, positional, named).inspect_err(|error| {
            service.guard.record_malformed(&self.caller, Some(&tool.name), error);
        })?;
        let (caller, asker, work) = (self.caller.clone(), Arc::clone(asker), self.work.clone());
        let finished = service.call(tool, Call::new(args), Visit { caller, asker, work }).await?;
        self.note_warnings(tool, &finished.value);
        Ok(finished.value)
    }

    fn note_warnings(&mut self, tool: &Tool, result: &Value) {
        let is_ours = matches!(tool.form, Form::Ours);
        let warnings = result.get("warnings").filter(|_| is_ours).cloned();
        let warnings = warnings.and_then(|all| serde_json::from_value::<Vec<Warning>>(all).ok());
        for Warning { code, message } in warnings.into_iter().flatten() {
            if !self.warnings.iter().any(|known| known.code == code) {
                let message = format!("in a call of `{}`: {message}", tool.name);
                self.warnings.push(Warning { code, message });
            }
        }
    }

    /// A refusal keeps its kind. Code cannot make one up, since it has to be the last real one.
    fn explain(&mut self, failure: Failure, interpreter: &Interpretation<'_>) -> CallError {
        let traceback = prefix(&failure.text, MOST_TRACEBACK_CHARS);
        let with_lines = |error: CallError| {
            let lines = traceback.lines().take_while(|line| line.starts_with("line "));
            let message = lines.fold(error.message, |message, line| format!("{message}\n{line}"));
            CallError { message, ..error }
        };
        match (failure.cause, self.last_failure.take()) {
            (Cause::Time, _) => with_lines(interpreter.out_of_time()),
            (Cause::Memory, _) => with_lines(out_of_memory()),
            (Cause::Runtime(message), Some(error)) if message == raised(&error) => {
                // That mark would have the guard run the code again.
                let details = if error.is_outdated() { Box::default() } else { error.details };
                with_lines(CallError { details, ..error })
            }
            _ => CallError::bad_argument(format!("the code failed\n{traceback}")),
        }
    }
}

fn raised(error: &CallError) -> String {
    format!("{}: {}", error.kind, error.message)
}

/// Only our own tools have their arguments in an order.
fn by_name(tool: &Tool, positional: Vec<Value>, mut named: Args) -> Result<Args, CallError> {
    let mut params = tool.params.iter().filter(|_| matches!(tool.form, Form::Ours));
    for value in positional {
        let free = params.next().filter(|param| !named.contains_key(&param.name));
        let param = free.ok_or_else(|| {
            let message = format!("pass each argument of {} by its name", quoted(&tool.name));
            CallError::new(ErrorKind::InvalidArguments, message)
        })?;
        named.insert(param.name.clone(), value);
    }
    Ok(named)
}
