//! Keeping an upstream subscribed to the resources that clients watch, and to no others.

use guard::call::Work;
use guard::error::CallError;
use policy::Args;
use policy::text::quoted;
use rmcp::model::ServerCapabilities;
use serde_json::{Value, json};

use super::link::{Link, Watch};
use super::server::{State, Upstream};
use super::session::Session;

/// What a subscription is judged as, in either protocol era.
pub const SUBSCRIBE: &str = "resources/subscribe";

pub(super) fn takes_subscriptions(capabilities: &ServerCapabilities) -> bool {
    capabilities.resources.as_ref().is_some_and(|resources| resources.subscribe == Some(true))
}

impl Upstream {
    /// True unless it is known not to.
    pub fn may_take_subscriptions(&self) -> bool {
        match &*self.state.borrow() {
            State::Up(link) => takes_subscriptions(&link.capabilities()),
            State::Starting | State::Down { .. } => true,
        }
    }

    /// To be held from before the call of [`SUBSCRIBE`], and for as long as updates are wanted.
    pub fn watch(&self, uri: &str) -> Result<Watch, CallError> {
        self.interests.watch(uri)
    }

    pub(super) async fn keep_subscribed(&self, link: &Link) -> ! {
        let patience = self.settings.query_timeout;
        for uri in self.interests.permitted() {
            if let Err(error) = link.subscribe(&uri, &Work::default(), patience).await {
                tracing::warn!("{}: {} is no longer watched: {error}", self.name(), quoted(&uri));
            }
            // It may have changed while there was no connection.
            self.interests.tell_of(&uri);
        }
        loop {
            self.interests.dropped.notified().await;
            link.unsubscribe_from_all_but(&self.interests, patience).await;
        }
    }
}

impl Session<'_> {
    /// Takes the parameters as the client gave them, and as they were checked.
    pub(super) async fn subscribe(&self, given: &Args, checked: &Args) -> Result<Value, CallError> {
        let [given, checked] = [given, checked]
            .map(|args| args.get("uri").and_then(Value::as_str).unwrap_or_default());
        self.upstream.interests.permit(given, checked)?;
        self.link.subscribe(checked, self.work(), self.upstream.settings.query_timeout).await?;
        Ok(json!({}))
    }
}
