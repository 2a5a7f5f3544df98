//! The streams on which a server of 2026-07-28 tells of changes.

use std::time::Duration;

use rmcp::model::SubscriptionFilter;
use rmcp::service::Subscription;
use rmcp::{Peer, RoleClient};
use tokio_util::task::AbortOnDropHandle;

use super::listener::Listener;

const PAUSE: Duration = Duration::from_secs(5);

pub(super) type Listening = AbortOnDropHandle<()>;

pub(super) fn to_lists(peer: &Peer<RoleClient>, listener: &Listener) -> Listening {
    let lists = SubscriptionFilter::builder()
        .tools_list_changed()
        .prompts_list_changed()
        .resources_list_changed();
    let (peer, listener) = (peer.clone(), listener.clone());
    AbortOnDropHandle::new(tokio::spawn(async move {
        if let Ok(stream) = peer.listen(lists.build()).await {
            keep_open(stream, peer, listener).await;
        }
    }))
}

pub(super) fn to(stream: Subscription, peer: &Peer<RoleClient>, listener: &Listener) -> Listening {
    AbortOnDropHandle::new(tokio::spawn(keep_open(stream, peer.clone(), listener.clone())))
}

/// Gateways end streams that have been quiet for a while.
async fn keep_open(mut stream: Subscription, peer: Peer<RoleClient>, listener: Listener) {
    let filter = stream.acknowledged().clone();
    while filter != SubscriptionFilter::default() {
        while let Ok(Some(change)) = stream.next().await {
            listener.hear(change);
        }
        tokio::time::sleep(PAUSE).await;
        let Ok(again) = peer.listen(filter.clone()).await else { return };
        stream = again;
    }
}
