//! MCP sessions. Each token has a transport of its own, so a session's id is of no use to anyone
//! else.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use guard::audit::Event;
use guard::call::{Caller, Transport, new_id};
use lru::LruCache;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::reply::Failure;
use crate::config::tokens::keyring::{Identity, Keyring};
use crate::surfaces::Service;
use crate::surfaces::mcp::handler::Handler;

/// An agent may think, or its user have lunch, between two calls.
const IDLE: Duration = Duration::from_secs(3600);
/// How long a result is kept for a client whose stream broke.
const RESUMABLE: Duration = Duration::from_secs(10);

pub(super) struct Sessions {
    service: Arc<Service>,
    most_per_token: usize,
    stop: CancellationToken,
    holders: Mutex<HashMap<Identity, Arc<Holder>>>,
}

/// The MCP traffic of one token.
struct Holder {
    service: Arc<Service>,
    caller: Caller,
    transport: StreamableHttpService<Handler, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    /// With the name of each in the log, where its id has no place.
    open: Mutex<LruCache<SessionId, String>>,
    last_request: Mutex<Instant>,
    /// Ends its streams, and cancels its calls.
    end: CancellationToken,
}

impl Sessions {
    pub(super) fn new(
        service: Arc<Service>,
        most_per_token: usize,
        stop: CancellationToken,
    ) -> Self {
        Self { service, most_per_token, stop, holders: Mutex::default() }
    }

    pub(super) async fn handle(&self, identity: &Identity, request: Request) -> Response {
        let service = match self.service.of_team(identity.team.as_deref()).await {
            Ok(service) => service,
            Err(error) => return Failure::from(error).into_response(),
        };
        let new = || Arc::new(Holder::new(&service, identity, self.stop.child_token()));
        let holder = Arc::clone(self.holders.lock().entry(identity.clone()).or_insert_with(new));
        *holder.last_request.lock() = Instant::now();
        let peer = request.extensions().get::<Caller>().and_then(|caller| caller.peer);
        if let Some(used) = session_id(request.headers()) {
            holder.open.lock().promote(&used);
        }
        let response = holder.transport.handle(request).await;
        if let Some(opened) = session_id(response.headers()) {
            holder.add(opened, peer, self.most_per_token).await;
        }
        response.map(Body::new)
    }

    pub(super) fn count(&self, team: Option<&str>) -> usize {
        let holders = self.holders.lock();
        let theirs = holders.values().filter(|holder| holder.caller.team.as_deref() == team);
        theirs.map(|holder| holder.open.lock().len()).sum()
    }

    pub(super) async fn close_all(&self) {
        self.close_unless(|_, _| false).await;
    }

    /// Also notices the sessions that clients have ended, or left idle.
    async fn close_unless(&self, is_kept: impl Fn(&Identity, &Holder) -> bool) {
        let holders = self.holders.lock().clone();
        for (identity, holder) in holders {
            let is_kept = is_kept(&identity, &holder);
            if !is_kept {
                self.holders.lock().remove(&identity);
                holder.end.cancel();
            }
            let open: Vec<_> = holder.open.lock().iter().map(|(id, _)| Arc::clone(id)).collect();
            for id in open {
                if !is_kept || !holder.manager.has_session(&id).await.unwrap_or_default() {
                    holder.close(&id).await;
                }
            }
        }
    }
}

/// Ends the streams and sessions of tokens that have been revoked or have expired. A provider's
/// token may last only minutes, so its holder is given as long to renew it as a session may idle.
pub(super) async fn sweep(sessions: &Sessions, keyring: &Keyring) -> ! {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let is_kept = |identity: &Identity, holder: &Holder| {
            keyring.still_admits(identity).unwrap_or(holder.last_request.lock().elapsed() < IDLE)
        };
        sessions.close_unless(is_kept).await;
    }
}

impl Holder {
    fn new(service: &Arc<Service>, identity: &Identity, end: CancellationToken) -> Self {
        let manager = manager();
        // Hosts, origins and sizes have been checked by now, as for every route.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX)
            .with_sse_retry(None)
            .with_cancellation_token(end.clone());
        let caller =
            Caller { team: identity.team.clone(), ..Caller::new(&identity.name, Transport::Http) };
        let (served, visitor) = (Arc::clone(service), caller.clone());
        let handler = move || Ok(Handler::new(Arc::clone(&served), visitor.clone()));
        Self {
            service: Arc::clone(service),
            caller,
            transport: StreamableHttpService::new(handler, Arc::clone(&manager), config),
            open: Mutex::new(LruCache::unbounded()),
            last_request: Mutex::new(Instant::now()),
            manager,
            end,
        }
    }

    /// Many clients never end a session. Refusing new ones would lock them out, so the one that
    /// was used longest ago makes room.
    async fn add(&self, id: SessionId, peer: Option<IpAddr>, most: usize) {
        let connection = new_id().unwrap_or_default();
        self.record(connection.clone(), "opened", peer);
        let evicted = {
            let mut open = self.open.lock();
            open.put(id, connection);
            if open.len() > most { open.pop_lru() } else { None }
        };
        if let Some((id, connection)) = evicted {
            self.record(connection, "closed", None);
            self.close(&id).await;
        }
    }

    async fn close(&self, id: &SessionId) {
        if let Some(connection) = self.open.lock().pop(id) {
            self.record(connection, "closed", None);
        }
        // It fails only for a session that has ended anyway.
        _ = self.manager.close_session(id).await;
    }

    fn record(&self, connection: String, change: &str, peer: Option<IpAddr>) {
        self.service.guard.record_or_report(&Event::Connection {
            connection,
            change: change.to_owned(),
            who: self.caller.who.clone(),
            team: self.caller.team.clone(),
            transport: Transport::Http,
            peer,
            pid: std::process::id(),
        });
    }
}

fn manager() -> Arc<LocalSessionManager> {
    let mut manager = LocalSessionManager::default();
    // An event without data, as would open each stream, is an error to older clients.
    manager.session_config.sse_retry = None;
    manager.session_config.keep_alive = Some(IDLE);
    manager.session_config.completed_cache_ttl = RESUMABLE;
    Arc::new(manager)
}

fn session_id(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    struct Bare;

    impl rmcp::ServerHandler for Bare {}

    #[tokio::test(start_paused = true)]
    async fn a_session_ends_after_an_idle_hour() {
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
        let transport = StreamableHttpService::new(|| Ok(Bare), manager(), config);
        let post = async |session: Option<&SessionId>, message: Value| {
            let request = Request::post("/")
                .header("host", "localhost")
                .header("accept", "application/json, text/event-stream")
                .header("content-type", "application/json");
            let request =
                session.into_iter().fold(request, |r, id| r.header("mcp-session-id", &**id));
            transport.handle(request.body(Body::from(message.to_string())).unwrap()).await
        };
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let session = session_id(post(None, hello).await.headers()).unwrap();

        for (idle, status) in [(3599, 200), (3599, 200), (3601, 404)] {
            tokio::time::sleep(Duration::from_secs(idle)).await;
            let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
            assert_eq!(post(Some(&session), ping).await.status(), status);
        }
    }
}
