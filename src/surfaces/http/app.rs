//! The state behind the routes.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Bytes;
use guard::catalog::Tool;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::hosts::Hosts;
use super::listen::Connections;
use super::logins::Logins;
use super::metrics::Metrics;
use super::sessions::Sessions;
use crate::config::settings::http::Http;
use crate::config::tokens::keyring::{Keyring, Rejection};
use crate::surfaces::Service;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Port {
    Main,
    /// Only the routes that OpenAPI describes.
    Mcpo,
}

/// What all requests share.
pub(super) struct App {
    pub(super) service: Arc<Service>,
    pub(super) http: Http,
    pub(super) keyring: Keyring,
    pub(super) hosts: Hosts,
    pub(super) logins: Logins,
    pub(super) sessions: Sessions,
    pub(super) connections: Arc<Connections>,
    pub(super) metrics: Arc<Metrics>,
    /// Anyone may ask for the document, so it is made only when these tools have changed.
    pub(super) openapi: Mutex<(Vec<Arc<Tool>>, Bytes)>,
    /// Bounds the disk that files take up before they are judged. Further uploads wait their turn.
    pub(super) uploads: Semaphore,
    /// Each team's share of those.
    pub(super) team_uploads: Mutex<HashMap<String, Arc<Semaphore>>>,
    /// Cancels every call.
    pub(super) stop: CancellationToken,
}

impl App {
    /// Counts and logs a failed login, and returns when it may be answered.
    pub(super) async fn refuse_login(&self, peer: SocketAddr, rejection: &Rejection) {
        self.metrics.failed_logins.inc();
        let penalty = self.logins.fail(peer, rejection);
        penalty.record.iter().for_each(|event| self.service.guard.record_or_report(event));
        tokio::time::sleep(penalty.delay).await;
    }
}
