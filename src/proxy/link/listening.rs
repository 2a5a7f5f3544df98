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
        stream = loop {
            tokio::time::sleep(PAUSE).await;
            if let Ok(again) = peer.listen(filter.clone()).await {
                break again;
            }
        };
        listener.catch_up(&filter);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rmcp::model::ProtocolVersion;
    use rmcp::service::{ClientLifecycleMode, serve_client_with_lifecycle};
    use serde_json::{Value, json};
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
    use tokio::sync::broadcast;
    use tokio::time::{Instant, timeout};

    use super::super::{Change, Interests};
    use super::*;
    use crate::config::settings::Settings;
    use crate::proxy::testing::guard;

    /// A server that ends the first stream, refuses the second, and keeps the third.
    async fn serve(stream: DuplexStream) {
        let (input, mut output) = tokio::io::split(stream);
        let (mut lines, mut streams) = (BufReader::new(input).lines(), 0);
        while let Ok(Some(line)) = lines.next_line().await {
            let request: Value = line.parse().unwrap();
            let id = &request["id"];
            let failure = json!({"id": id, "error": {"code": -32603, "message": "not now"}});
            let taken = json!({"method": "notifications/subscriptions/acknowledged", "params": {
                "_meta": {"io.modelcontextprotocol/subscriptionId": id},
                "notifications": request["params"]["notifications"],
            }});
            streams += usize::from(request["method"] == "subscriptions/listen");
            let replies = match (request["method"].as_str().unwrap(), streams) {
                ("server/discover", _) => vec![json!({"id": id, "result": {
                    "resultType": "complete", "ttlMs": 0, "cacheScope": "private",
                    "supportedVersions": ["2026-07-28"], "capabilities": {},
                }})],
                ("subscriptions/listen", 1) => vec![taken, failure],
                ("subscriptions/listen", 2) => vec![failure],
                ("subscriptions/listen", _) => vec![taken],
                _ => continue,
            };
            for mut reply in replies {
                reply["jsonrpc"] = "2.0".into();
                output.write_all(format!("{reply}\n").as_bytes()).await.unwrap();
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stream_that_ends_is_opened_again_and_what_it_may_have_missed_is_told() {
        let root = tempfile::tempdir().unwrap();
        let guard = guard(&Settings::inside(root.path(), ""));
        let (interests, (changes, mut heard)) =
            (Arc::<Interests>::default(), broadcast::channel(4));
        let mut watch = interests.watch("note://a").unwrap();
        interests.permit("note://a", "note://a").unwrap();

        let (near, far) = tokio::io::duplex(4096);
        tokio::spawn(serve(far));
        let era = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        };
        let listener = Listener::new(&guard, changes, interests).await;
        let running = serve_client_with_lifecycle(listener, near, era).await.unwrap();
        let filter =
            SubscriptionFilter::builder().tools_list_changed().resource_subscription("note://a");
        let stream = running.peer().listen(filter.build()).await.unwrap();
        let (_listening, since) = (to(stream, running.peer(), running.service()), Instant::now());

        timeout(Duration::from_mins(1), watch.updated()).await.unwrap();
        assert_eq!(since.elapsed().as_secs(), 10);
        assert_eq!((heard.try_recv(), heard.len()), (Ok(Change::Tools), 0));
    }
}
