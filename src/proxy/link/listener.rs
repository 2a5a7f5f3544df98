//! What an upstream sends of its own accord: progress, changes, and requests to the client.

use std::sync::{Arc, Weak};

use guard::Guard;
use guard::call::{Caller, Progress, Relayed, Work};
use parking_lot::Mutex;
use policy::text::{prefix, visible_lines};
use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, ErrorCode, ErrorData, Implementation, ProgressToken,
    ProtocolVersion, ServerNotification, ServerRequest, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot};

use super::interests::Interests;

/// Our question's field, and what it becomes in an upstream's.
const DECISION: (&str, &str) = ("decision", "upstream_decision");

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Change {
    Tools,
    Prompts,
    Resources,
}

#[derive(Clone)]
pub(in crate::proxy) struct Listener {
    guard: Arc<Guard>,
    /// What the policy let through when the connection was opened.
    declared: Vec<&'static str>,
    changes: broadcast::Sender<Change>,
    interests: Arc<Interests>,
    flights: Arc<Mutex<Vec<Weak<InFlight>>>>,
}

/// A request of ours that has no answer yet.
pub(super) struct InFlight {
    /// None for the guard's own requests.
    caller: Option<Caller>,
    pub(super) work: Work,
    token: Mutex<Option<ProgressToken>>,
}

impl InFlight {
    pub(super) fn reports_under(&self, token: ProgressToken) {
        *self.token.lock() = Some(token);
    }
}

impl Listener {
    pub(in crate::proxy) async fn new(
        guard: &Arc<Guard>,
        changes: broadcast::Sender<Change>,
        interests: Arc<Interests>,
    ) -> Self {
        let declared = guard.policy().await.relay.clone();
        Self { guard: Arc::clone(guard), declared, changes, interests, flights: Arc::default() }
    }

    pub(super) fn begin(&self, caller: Option<&Caller>, work: &Work) -> Arc<InFlight> {
        let flight = Arc::new(InFlight {
            caller: caller.cloned(),
            work: work.clone(),
            token: Mutex::new(None),
        });
        let mut flights = self.flights.lock();
        flights.retain(|flight| flight.strong_count() > 0);
        flights.push(Arc::downgrade(&flight));
        flight
    }

    fn in_flight(&self) -> Vec<Arc<InFlight>> {
        self.flights.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn hear(&self, notification: ServerNotification) {
        let change = match notification {
            ServerNotification::ToolListChangedNotification(_) => Change::Tools,
            ServerNotification::PromptListChangedNotification(_) => Change::Prompts,
            ServerNotification::ResourceListChangedNotification(_) => Change::Resources,
            ServerNotification::ResourceUpdatedNotification(sent) => {
                return self.interests.tell_of(&sent.params.uri);
            }
            ServerNotification::ProgressNotification(sent) => {
                let sent = sent.params;
                let is_meant = |flight: &Arc<InFlight>| {
                    flight.token.lock().as_ref() == Some(&sent.progress_token)
                };
                if let Some(flight) = self.in_flight().into_iter().find(is_meant) {
                    let message =
                        prefix(sent.message.as_deref().unwrap_or("working"), 200).to_owned();
                    flight.work.report(Progress {
                        message,
                        done: sent.progress,
                        total: sent.total,
                    });
                }
                return;
            }
            // Log messages and the like would reach the agent unjudged.
            _ => return,
        };
        let _ = self.changes.send(change);
    }

    /// Takes all that `filter` names to have changed while no stream was open.
    pub(super) fn catch_up(&self, filter: &SubscriptionFilter) {
        let lists = [
            (filter.tools_list_changed, Change::Tools),
            (filter.prompts_list_changed, Change::Prompts),
            (filter.resources_list_changed, Change::Resources),
        ];
        for (_, change) in lists.into_iter().filter(|(is_named, _)| *is_named == Some(true)) {
            let _ = self.changes.send(change);
        }
        filter.resource_subscriptions.iter().flatten().for_each(|uri| self.interests.tell_of(uri));
    }

    /// Puts the upstream's `request` to the client of `flight`, if the policy allows that.
    pub(super) async fn relay(
        &self,
        mut request: Value,
        flight: &InFlight,
    ) -> Result<Value, ErrorData> {
        let kind = match request.get("method").and_then(Value::as_str).unwrap_or_default() {
            "elicitation/create" if request.pointer("/params/url").is_none() => "elicitation",
            "sampling/createMessage" => "sampling",
            "roots/list" => "roots",
            _ => {
                return Err(ErrorData::new(
                    ErrorCode::METHOD_NOT_FOUND,
                    "the guard relays no such request",
                    None,
                ));
            }
        };
        if !self.guard.policy().await.relay.contains(&kind) {
            let why = format!(
                "the upstream asked the client for `{kind}`, which `[upstream] relay` in the policy does not allow"
            );
            tracing::warn!("{why}");
            return Err(ErrorData::invalid_request(why, None));
        }
        let is_renamed = kind == "elicitation" && mark_as_upstreams(&mut request);

        let (answer, answered) = oneshot::channel();
        if let Some(relay) = flight.caller.as_ref().and_then(|caller| caller.relay.as_ref()) {
            let _ = relay.send(Relayed { kind, request, answer }).await;
        } else {
            drop(answer);
        }
        let unanswered = || {
            ErrorData::invalid_request(format!("the client gave the upstream no `{kind}`"), None)
        };
        let answered = flight.work.cancel.run_until_cancelled(answered).await;
        let mut answer = answered.and_then(Result::ok).ok_or_else(unanswered)?;
        if is_renamed {
            rename(answer.get_mut("content"), DECISION.1, DECISION.0);
        }
        Ok(answer)
    }
}

/// Makes an upstream's question unlike ours, to people and to clients that answer by themselves.
/// Returns whether a field had to be renamed for that.
fn mark_as_upstreams(request: &mut Value) -> bool {
    if let Some(Value::String(message)) = request.pointer_mut("/params/message") {
        let quoted: String =
            visible_lines(message).lines().map(|line| format!("\n  | {line}")).collect();
        *message = format!(
            "The server behind the guard asks this. It is NOT the guard's own question:{quoted}"
        );
    }
    let required =
        request.pointer_mut("/params/requestedSchema/required").and_then(Value::as_array_mut);
    required
        .into_iter()
        .flatten()
        .filter(|name| **name == DECISION.0)
        .for_each(|name| *name = DECISION.1.into());
    rename(request.pointer_mut("/params/requestedSchema/properties"), DECISION.0, DECISION.1)
}

fn rename(object: Option<&mut Value>, from: &str, to: &str) -> bool {
    let Some(Value::Object(fields)) = object else { return false };
    fields.remove(from).map(|value| fields.insert(to.to_owned(), value)).is_some()
}

impl Service<RoleClient> for Listener {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        if matches!(request, ServerRequest::PingRequest(_)) {
            return Ok(ClientResult::empty(()));
        }
        // Nothing says which call a request belongs to, so it must not matter whose it is.
        let flights = self.in_flight();
        let who = |flight: &InFlight| flight.caller.as_ref().map(|caller| caller.who.clone());
        let only =
            flights.last().filter(|last| flights.iter().all(|flight| who(flight) == who(last)));
        let flight =
            only.ok_or(ErrorData::invalid_request("there is no single client to ask", None))?;
        Ok(ClientResult::CustomResult(CustomResult(self.relay(json!(request), flight).await?)))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.hear(notification);
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let declared: Value = self.declared.iter().map(|kind| (*kind, json!({}))).collect();
        let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        ClientConfig::new(serde_json::from_value(declared).unwrap_or_default(), us)
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }
}
