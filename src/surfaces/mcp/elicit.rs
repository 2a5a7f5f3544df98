//! Putting a question to the MCP client's user, in either protocol era.

use async_trait::async_trait;
use futures::FutureExt;
use guard::approval::{Answer, Asked, Asker, Question, Via};
use guard::call::Relayed;
use parking_lot::Mutex;
use policy::text::prefix;
use rmcp::RoleServer;
use rmcp::model::{
    ClientResult, ElicitRequest, ElicitRequestParams, InputRequest, InputRequiredResult,
    InputResponses, ProtocolVersion, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

const INPUT_KEY: &str = "approval";
/// A dialog is no place for more. The queue has all of it.
const MAX_MESSAGE_CHARS: usize = 20_000;
const CHOICES: &str = "`ghidra-guard approvals list` shows it all. `session` allows later calls \
                       too, if they have these same files or this script.";

/// What a stateless request brings in answer to the result that asked for input.
#[derive(Default)]
pub(super) struct Retry {
    pub(super) state: Option<String>,
    pub(super) responses: Option<InputResponses>,
}

impl Retry {
    /// The state, with the answer to the input called `key`.
    pub(super) fn answer_to(&self, key: &str) -> Option<(String, Value)> {
        self.state.clone().zip(self.responses.as_ref()?.get(key).cloned())
    }
}

/// Marks a request that a stateless client cannot repeat with an answer.
#[derive(Clone)]
pub(super) struct NoRetry;

pub(super) struct Elicitor {
    context: RequestContext<RoleServer>,
    /// The question that a stateless call says it answers, and the answer.
    brought: Option<(String, Value)>,
    deferred: Mutex<Option<InputRequiredResult>>,
    relay: Option<mpsc::Sender<Relayed>>,
}

impl Elicitor {
    pub(super) fn new(retry: &Retry, context: &RequestContext<RoleServer>) -> Self {
        Self {
            context: context.clone(),
            brought: retry.answer_to(INPUT_KEY),
            deferred: Mutex::new(None),
            relay: None,
        }
    }

    /// For a call that must not start again when a stateless client comes back with an answer, as
    /// code would make its earlier calls twice. It waits instead, as for an upstream's request.
    pub(super) fn without_repeating(self, relay: mpsc::Sender<Relayed>) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// The question to send back in place of the call's result, if there is one.
    pub(super) fn deferred(&self) -> Option<InputRequiredResult> {
        self.deferred.lock().take()
    }

    fn can_show_forms(&self) -> bool {
        let elicitation =
            self.context.client_capabilities().and_then(|declared| declared.elicitation);
        // Declaring no mode at all means forms.
        elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }
}

pub(super) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|v| v.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

#[async_trait]
impl Asker for Elicitor {
    async fn ask(&self, question: &Question) -> Asked {
        let Some(form) = form(question).filter(|_| self.can_show_forms()) else {
            return Asked::Nobody;
        };
        if !is_stateless(&self.context) {
            let request = ServerRequest::ElicitRequest(form);
            let sent = self
                .context
                .peer
                .send_cancellable_request(request, PeerRequestOptions::no_options());
            let Ok(sent) = sent.await else { return Asked::Nobody };
            let answer = sent.await_response().map(|response| match response {
                Ok(ClientResult::ElicitResult(result)) => answer_in(&json!(result)),
                _ => None,
            });
            return Asked::Pending { via: Via::Elicitation, answer: answer.boxed() };
        }
        if let Some(relay) = &self.relay {
            let (request, (answer, answered)) = (json!(form), oneshot::channel());
            let _ = relay.send(Relayed { kind: "elicitation", request, answer }).await;
            let answer = answered.map(|result| answer_in(&result.ok()?));
            return Asked::Pending { via: Via::Elicitation, answer: answer.boxed() };
        }

        if self.context.extensions.get::<NoRetry>().is_some() {
            return Asked::Nobody;
        }
        // The state is only the id of a question that the queue holds, binds and uses up, so there
        // is nothing in it to forge.
        match &self.brought {
            // It was put, and came back without an answer.
            Some((id, _)) if *id == question.id => Asked::Nobody,
            Some(_) => Asked::Mismatched,
            None => {
                let requests = [(INPUT_KEY.to_owned(), InputRequest::Elicitation(form))].into();
                *self.deferred.lock() =
                    Some(InputRequiredResult::new(Some(requests), Some(question.id.clone())));
                Asked::WithTheReply
            }
        }
    }

    fn brought(&self) -> Option<(&str, Answer)> {
        let (id, result) = self.brought.as_ref()?;
        let was_asked = is_stateless(&self.context) && self.can_show_forms();
        Some((id, answer_in(result).filter(|_| was_asked)?))
    }
}

/// The field is required and has no default, so a client that accepts by itself has not said yes.
/// Codex preselects the first choice, so that one has to be harmless.
fn form(question: &Question) -> Option<ElicitRequest> {
    let shown = prefix(&question.text, MAX_MESSAGE_CHARS);
    let mut message = format!("{}\n\nghidra-guard, question {}\n", question.gist, question.id);
    if shown.len() < question.text.len() {
        message += "THIS IS ONLY THE START. Read all of it with `ghidra-guard approvals list`.\n";
    }
    let schema = json!({
        "type": "object",
        "properties": {"decision": {
            "type": "string",
            "title": "Decision",
            "description": CHOICES,
            "enum": ["deny", "once", "session"],
        }},
        "required": ["decision"],
    });
    Some(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: message + shown,
        requested_schema: serde_json::from_value(schema).ok()?,
    }))
}

/// None if no one has chosen: a client without a user cancels, or accepts an empty form.
fn answer_in(result: &Value) -> Option<Answer> {
    let text = |pointer| result.pointer(pointer).and_then(Value::as_str);
    match (text("/action"), text("/content/decision")) {
        (Some("accept"), Some("once")) => Some(Answer::Once),
        (Some("accept"), Some("session")) => Some(Answer::Session),
        (Some("accept"), Some("deny")) | (Some("decline"), _) => Some(Answer::Deny),
        _ => None,
    }
}
