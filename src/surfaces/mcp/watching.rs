//! A client's subscriptions to resources, in either protocol era.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use guard::catalog::Tool;
use parking_lot::Mutex;
use rmcp::model::{ErrorData, ResourceUpdatedNotificationParam};
use rmcp::service::SubscriptionContext;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::elicit::{NoRetry, Retry};
use super::methods::{Methods, about_resource, args, not_taken, protocol_error};
use super::running::perform;
use crate::proxy::{SUBSCRIBE, Watch};
use crate::surfaces::Service;
use crate::surfaces::parked::Step;

/// A subscription that the policy has allowed.
struct Watching {
    service: Arc<Service>,
    who: String,
    judged_as: Arc<Tool>,
    watch: Watch,
}

impl Watching {
    async fn start(methods: &Methods<'_>, uri: &str) -> Result<Self, ErrorData> {
        let Methods { service, caller, context } = methods;
        let mut context = (*context).clone();
        context.extensions.insert(NoRetry);
        let params = args(json!({"uri": uri}));
        for upstream in methods.candidates(Some(uri)) {
            let tool = upstream.method(SUBSCRIBE, &params).await.map_err(protocol_error)?;
            let Some(judged_as) = tool else { continue };
            let watch = upstream.watch(uri).map_err(protocol_error)?;
            let retry = Retry::default();
            match perform(service, &judged_as, params, caller.clone(), &retry, &context).await {
                Step::Done(result) => result.map_err(|error| about_resource(error, uri))?,
                Step::NeedsInput(_) => return Err(not_taken(SUBSCRIBE)),
            };
            let (service, who) = (Arc::clone(service), caller.who.clone());
            return Ok(Self { service, who, judged_as, watch });
        }
        Err(not_taken(SUBSCRIBE))
    }

    /// Waits for an update that the policy of that moment does not deny, and returns the URI.
    async fn next(&mut self) -> String {
        loop {
            self.watch.updated().await;
            let params = args(json!({"uri": self.watch.uri()}));
            if !self.service.guard.hides(&self.who, &self.judged_as, params).await {
                return self.watch.uri().to_owned();
            }
        }
    }
}

/// Sends the updates that a stateless client listens for. Returns only to refuse.
pub(super) async fn serve(methods: &Methods<'_>, stream: &SubscriptionContext) -> ErrorData {
    let mut all = Vec::new();
    for uri in stream.accepted().resource_subscriptions.iter().flatten() {
        match Watching::start(methods, uri).await {
            Ok(watching) => all.push(watching),
            Err(refusal) => return refusal,
        }
    }
    let pass_on = |mut watching: Watching| async move {
        while stream.sink().notify_resource_updated(watching.next().await).await.is_ok() {}
    };
    join_all(all.into_iter().map(pass_on)).await;
    std::future::pending().await
}

/// The subscriptions of a session, by URI. They end with it.
#[derive(Default)]
pub(super) struct Subscribed(Mutex<HashMap<String, AbortOnDropHandle<()>>>);

impl Subscribed {
    pub(super) async fn add(&self, methods: &Methods<'_>, uri: String) -> Result<(), ErrorData> {
        let mut watching = Watching::start(methods, &uri).await?;
        let peer = methods.context.peer.clone();
        let passing_on = tokio::spawn(async move {
            loop {
                let update = ResourceUpdatedNotificationParam::new(watching.next().await);
                // A client that has no stream open misses it.
                _ = peer.notify_resource_updated(update).await;
            }
        });
        self.0.lock().insert(uri, AbortOnDropHandle::new(passing_on));
        Ok(())
    }

    pub(super) fn remove(&self, uri: &str) {
        self.0.lock().remove(uri);
    }
}
