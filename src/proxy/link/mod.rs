//! One connection to an upstream, in either protocol era and over any transport.

mod child;
mod fate;
mod http;
mod interests;
mod listener;
mod listening;
mod message;
mod pipe;
mod sse;
mod streamable;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guard::call::{Caller, Work};
use guard::error::{CallError, ErrorKind};
use policy::Args;
use policy::text::{prefix, visible_lines};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ProtocolVersion, ServerCapabilities,
    ServerResult, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use self::child::Child;
pub(super) use self::child::Confined;
use self::fate::{Fate, excerpt, with_causes};
pub(super) use self::interests::Interests;
pub use self::interests::Watch;
pub use self::listener::Change;
use self::listener::InFlight;
pub(super) use self::listener::Listener;
use self::listening::Listening;
use crate::config::settings::upstreams::Upstream;

const MAX_INPUT_ROUNDS: usize = 10;

pub(super) struct Link {
    peer: Peer<RoleClient>,
    running: RunningService<RoleClient, Listener>,
    fate: Arc<Fate>,
    child: Option<Child>,
    _list_changes: Option<Listening>,
    /// By URI, and with its stream if it has one of its own. Locked while the upstream is told.
    subscribed: tokio::sync::Mutex<HashMap<String, Option<Listening>>>,
}

impl Link {
    /// The handshake comes first, since old servers die of a request that they do not know.
    pub(super) async fn open(
        upstream: &Upstream,
        confined: Option<&Confined>,
        listener: &Listener,
    ) -> Result<Self, String> {
        let discover = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        };
        if upstream.stateless {
            return Self::open_in(discover, upstream, confined, listener)
                .await
                .map_err(|(why, _)| why);
        }
        match Self::open_in(ClientLifecycleMode::Initialize, upstream, confined, listener).await {
            Err((why, true)) => {
                Self::open_in(discover, upstream, confined, listener).await.map_err(|_| why)
            }
            opened => opened.map_err(|(why, _)| why),
        }
    }

    /// Fails with the reason, and with whether the server was there to refuse.
    async fn open_in(
        era: ClientLifecycleMode,
        upstream: &Upstream,
        confined: Option<&Confined>,
        listener: &Listener,
    ) -> Result<Self, (String, bool)> {
        let (fate, listener) = (Arc::new(Fate::default()), listener.clone());
        let unreached = |why| (why, false);
        let (started, child) = match upstream.parsed_url() {
            None => {
                let (child, pipe) = Child::start(upstream, confined, &fate).map_err(unreached)?;
                (serve_client_with_lifecycle(listener, pipe, era).await, Some(child))
            }
            Some(url) if upstream.sse || url.path().trim_end_matches('/').ends_with("/sse") => {
                let client = http::client(upstream).map_err(unreached)?;
                let pipe = sse::connect(client, url, &fate).await.map_err(unreached)?;
                (serve_client_with_lifecycle(listener, pipe, era).await, None)
            }
            Some(url) => {
                let client = http::client(upstream).map_err(unreached)?;
                let transport = streamable::transport(client, &url, &fate);
                (serve_client_with_lifecycle(listener, transport, era).await, None)
            }
        };
        match started {
            Ok(running) => Ok(Self::started(running, fate, child).await),
            Err(error) => {
                let was_refused = matches!(error, ClientInitializeError::JsonRpcError(_))
                    || (child.is_none()
                        && matches!(error, ClientInitializeError::TransportError { .. }));
                fate.end(match &error {
                    ClientInitializeError::ConnectionClosed(_) => {
                        reason(&ServiceError::TransportClosed)
                    }
                    ClientInitializeError::ExpectedInitResult(_)
                    | ClientInitializeError::ResponseDecode { .. } => {
                        reason(&ServiceError::UnexpectedResponse)
                    }
                    other => with_causes(other),
                });
                Err((explain(&fate, child.as_ref()).await, was_refused))
            }
        }
    }

    async fn started(
        running: RunningService<RoleClient, Listener>,
        fate: Arc<Fate>,
        child: Option<Child>,
    ) -> Self {
        let peer = running.peer().clone();
        peer.set_response_cache_config(rmcp::service::ClientCacheConfig::disabled()).await;
        let _list_changes =
            is_stateless(&peer).then(|| listening::to_lists(&peer, running.service()));
        Self { peer, running, fate, child, _list_changes, subscribed: Default::default() }
    }

    pub(super) fn instructions(&self) -> String {
        self.peer.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    pub(super) fn capabilities(&self) -> ServerCapabilities {
        self.peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default()
    }

    pub(super) async fn tools(&self) -> Result<Vec<rmcp::model::Tool>, String> {
        if self.capabilities().tools.is_none() {
            return Ok(Vec::new());
        }
        let why = match self.fate.ended.run_until_cancelled(self.peer.list_all_tools()).await {
            Some(Ok(tools)) => return Ok(tools),
            Some(Err(error)) if !self.has_ended() => reason(&error),
            _ => self.ended().await,
        };
        Err(format!("it did not list its tools: {why}"))
    }

    /// Sends a request once. What the upstream asks meanwhile goes to `caller`, if the policy lets it.
    pub(super) async fn request(
        &self,
        method: &str,
        mut params: Args,
        caller: Option<&Caller>,
        work: &Work,
        patience: Duration,
    ) -> Result<Value, CallError> {
        let listener = self.running.service();
        let flight = listener.begin(caller, work);
        for answered in 0.. {
            let result = self.exchange(typed(method, params.clone())?, &flight, patience).await?;
            if result.get("resultType").is_none_or(|kind| kind != "input_required") {
                return Ok(result);
            }
            if answered == MAX_INPUT_ROUNDS {
                break;
            }
            let mut answers = Args::new();
            for (key, asked) in
                result.get("inputRequests").and_then(Value::as_object).into_iter().flatten()
            {
                let answer = listener.relay(asked.clone(), &flight).await;
                answers.insert(
                    key.clone(),
                    answer.map_err(|refusal| CallError::denied(refusal.message))?,
                );
            }
            params.insert("inputResponses".into(), answers.into());
            params.extend(
                result.get("requestState").map(|state| ("requestState".to_owned(), state.clone())),
            );
        }
        Err(upstream_error(&format!("the upstream asked for input over {MAX_INPUT_ROUNDS} times")))
    }

    async fn exchange(
        &self,
        request: ClientRequest,
        flight: &InFlight,
        patience: Duration,
    ) -> Result<Value, CallError> {
        let sent =
            self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let mut sent = match sent {
            Ok(sent) => sent,
            Err(error) => return Err(self.broken(&error).await),
        };
        flight.reports_under(sent.progress_token.clone());
        let stopped = tokio::select! {
            biased;
            response = &mut sent.rx => return match response.unwrap_or(Err(ServiceError::TransportClosed)) {
                Ok(ServerResult::CustomResult(result)) => Ok(result.0),
                Ok(result) => Ok(json!(result)),
                Err(ServiceError::McpError(error)) => Err(upstream_error(&error.message).with("code", error.code.0)),
                Err(error) => Err(self.broken(&error).await),
            },
            () = self.fate.ended.cancelled() => return Err(self.broken(&ServiceError::TransportClosed).await),
            () = flight.work.cancel.cancelled() => CallError::cancelled(),
            () = tokio::time::sleep(patience) => CallError::new(ErrorKind::Timeout, format!(
                "the upstream did not answer in {} s; a change may or may not have been made",
                patience.as_secs()
            )),
        };
        let moment = Duration::from_secs(2);
        let _ = tokio::time::timeout(moment, sent.cancel(Some(stopped.kind.to_string()))).await;
        if stopped.kind == ErrorKind::Timeout
            && tokio::time::timeout(moment, self.tools()).await.is_err()
        {
            self.fate.end("it hangs");
        }
        Err(stopped)
    }

    /// Has the upstream tell of updates to `uri`, unless it does so already.
    pub(super) async fn subscribe(
        &self,
        uri: &str,
        work: &Work,
        patience: Duration,
    ) -> Result<(), CallError> {
        let mut subscribed = self.subscribed.lock().await;
        if subscribed.contains_key(uri) {
            return Ok(());
        }
        let stream = if is_stateless(&self.peer) {
            let filter = SubscriptionFilter::builder().resource_subscription(uri).build();
            let opening = tokio::time::timeout(patience, self.peer.listen(filter.clone()));
            let refused =
                |why: &str| upstream_error(&format!("the upstream did not subscribe: {why}"));
            match work.cancel.run_until_cancelled(opening).await.ok_or_else(CallError::cancelled)? {
                Ok(Ok(stream)) if *stream.acknowledged() == filter => {
                    Some(listening::to(stream, &self.peer, self.running.service()))
                }
                Ok(Ok(_)) => return Err(refused("it left the resource out")),
                Ok(Err(error)) => return Err(refused(&reason(&error))),
                Err(_) => return Err(refused("it did not answer")),
            }
        } else {
            self.request("resources/subscribe", about(uri), None, work, patience).await?;
            None
        };
        subscribed.insert(uri.to_owned(), stream);
        Ok(())
    }

    pub(super) async fn unsubscribe_from_all_but(&self, interests: &Interests, patience: Duration) {
        let mut subscribed = self.subscribed.lock().await;
        let wanted = interests.permitted();
        let unwanted = Vec::from_iter(subscribed.extract_if(|uri, _| !wanted.contains(uri)));
        // A stream ends as it is dropped. Updates that still come are of interest to no one.
        for (uri, _) in unwanted.into_iter().filter(|(_, stream)| stream.is_none()) {
            _ = self
                .request("resources/unsubscribe", about(&uri), None, &Work::default(), patience)
                .await;
        }
    }

    async fn broken(&self, error: &ServiceError) -> CallError {
        self.fate.end(reason(error));
        let why = self.ended().await;
        upstream_error(&format!(
            "the upstream failed during the call, and is being restarted; a change may or may not \
             have been made: {why}"
        ))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.fate.ended.is_cancelled()
    }

    /// Waits for the connection to end, and says why it did.
    pub(super) async fn ended(&self) -> String {
        self.fate.ended.cancelled().await;
        explain(&self.fate, self.child.as_ref()).await
    }

    /// Hangs up, and gives a child time to leave by itself.
    pub(super) async fn close(&self) {
        self.fate.end("the guard hung up");
        self.running.cancellation_token().cancel();
        if let Some(child) = &self.child {
            child.stop().await;
        }
    }
}

fn is_stateless(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_some_and(|info| info.protocol_version == ProtocolVersion::V_2026_07_28)
}

fn about(uri: &str) -> Args {
    Args::from_iter([("uri".to_owned(), uri.into())])
}

async fn explain(fate: &Fate, child: Option<&Child>) -> String {
    let why = fate.why.lock().clone().unwrap_or_default();
    match child {
        Some(child) => why + &child.last_words().await,
        None => why,
    }
}

fn reason(error: &ServiceError) -> String {
    match error {
        ServiceError::TransportClosed => "it broke off its answer".into(),
        ServiceError::UnexpectedResponse | ServiceError::ResponseDecode { .. } => {
            "its answer is malformed".into()
        }
        ServiceError::McpError(error) => excerpt(&error.message),
        other => with_causes(other),
    }
}

pub(super) fn upstream_error(message: &str) -> CallError {
    CallError::new(ErrorKind::UpstreamError, visible_lines(prefix(message, 4000)))
}

fn typed(method: &str, params: Args) -> Result<ClientRequest, CallError> {
    let request = if method == "tools/call" {
        let params = serde_json::from_value::<CallToolRequestParams>(params.into());
        params.map(|params| ClientRequest::CallToolRequest(CallToolRequest::new(params)))
    } else {
        serde_json::from_value(json!({"method": method, "params": params}))
    };
    request.map_err(|error| CallError::failed("write the request", error))
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
    use tokio::sync::broadcast;
    use tokio::time::{Instant, sleep};

    use super::*;
    use crate::config::settings::Settings;
    use crate::proxy::testing::guard;

    /// A server that answers no call, and takes `to_list` to list its tools.
    async fn serve(stream: DuplexStream, to_list: Duration) {
        let (input, mut output) = tokio::io::split(stream);
        let mut lines = BufReader::new(input).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let request: Value = line.parse().unwrap();
            let result = match request["method"].as_str().unwrap() {
                "initialize" => json!({
                    "protocolVersion": "2025-11-25",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "slow", "version": "1"},
                }),
                "tools/list" => {
                    sleep(to_list).await;
                    json!({"tools": []})
                }
                _ => continue,
            };
            let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
            output.write_all(format!("{answer}\n").as_bytes()).await.unwrap();
        }
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_timeout_a_server_has_two_seconds_to_show_that_it_is_not_frozen() {
        let root = tempfile::tempdir().unwrap();
        let guard = guard(&Settings::inside(root.path(), ""));
        for (to_list, waited, why) in [(1900, 61, None), (2100, 62, Some("it hangs"))] {
            let (near, far) = tokio::io::duplex(4096);
            tokio::spawn(serve(far, Duration::from_millis(to_list)));
            let listener = Listener::new(&guard, broadcast::Sender::new(1), Arc::default()).await;
            let running =
                serve_client_with_lifecycle(listener, near, ClientLifecycleMode::Initialize);
            let link = Link::started(running.await.unwrap(), Arc::default(), None).await;

            let (params, since) =
                (Args::from_iter([("name".into(), "run".into())]), Instant::now());
            let (work, patience) = (Work::default(), Duration::from_mins(1));
            let late = link.request("tools/call", params, None, &work, patience).await.unwrap_err();
            assert_eq!((late.kind, since.elapsed().as_secs()), (ErrorKind::Timeout, waited));
            assert_eq!(link.has_ended(), why.is_some());
            assert_eq!(link.fate.why.lock().as_deref(), why);
        }
    }
}
