//! The door of the `console` command: one secret, which lasts as long as the process.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use guard::audit::{Event, Log};
use guard::error::CallError;
use subtle::ConstantTimeEq;

use super::Approver;
use super::api::Refusal;
use crate::config::settings::Settings;
use crate::config::teams::Teams;

pub struct Login {
    secret: String,
    approver: String,
    log: Arc<Log>,
    /// The second of the last failure in the log, so that guessing cannot fill the disk.
    last_failure: AtomicI64,
}

impl Login {
    pub fn new(settings: &Settings) -> Result<Self, CallError> {
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(|error| CallError::failed("make a secret", error))?;
        Ok(Self {
            secret: hex::encode(secret),
            approver: settings.who.clone(),
            log: Log::new(settings.audit_dir()),
            last_failure: 0.into(),
        })
    }

    /// The secret is in the fragment, which a browser sends to no one.
    pub fn link(&self, address: SocketAddr) -> String {
        format!("http://{address}/console#{}", self.secret)
    }

    pub fn in_front_of_console(self, settings: Arc<Settings>) -> Router {
        super::routes(settings)
            .route("/", get(Redirect::to("/console")))
            .layer(from_fn_with_state(Arc::new(self), admit))
    }

    fn record_failure(&self) {
        let now = jiff::Timestamp::now().as_second();
        if self.last_failure.swap(now, Ordering::Relaxed) != now {
            let (peer, reason) = ("127.0.0.1".into(), "a wrong secret for the console".into());
            if let Err(error) = self.log.record(&Event::LoginFailed { peer, team: None, reason }) {
                tracing::error!("{error}");
            }
        }
    }
}

async fn admit(State(login): State<Arc<Login>>, mut request: Request, next: Next) -> Response {
    if !is_from_own_page(request.headers()) {
        let message = "the console answers only its own page, at `localhost` or `127.0.0.1`";
        return Refusal(CallError::denied(message)).into_response();
    }
    if let Some(given) = request.headers().get(header::AUTHORIZATION) {
        let secret = given.as_bytes().strip_prefix(b"Bearer ").unwrap_or_default();
        if secret.ct_eq(login.secret.as_bytes()).into() {
            let approver = Approver { name: login.approver.clone(), teams: Teams::all() };
            request.extensions_mut().insert(approver);
        } else {
            login.record_failure();
        }
    }
    next.run(request).await
}

/// Any port will do, since a tunnel may change it. A foreign name is DNS rebinding.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else {
        return false;
    };
    let port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    matches!(port.map_or(host, |(name, _)| name), "127.0.0.1" | "localhost" | "[::1]")
        && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
}
