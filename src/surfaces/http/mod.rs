//! The HTTP surfaces: MCP, plain JSON, OpenAPI, metrics and the console. `docs/http-reference.md` has the
//! routes.
//!
//! A connection is taken in [`listen`], and each of its requests passes [`gate`] before any route.

mod api;
mod app;
mod body;
mod fleet;
mod gate;
mod hosts;
mod listen;
mod logins;
mod mcp;
mod metrics;
mod openapi;
mod reply;
mod sessions;
mod sign_in;
mod stall;
mod tls;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Extension, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use guard::error::CallError;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::app::{App, Port};
use self::fleet::FleetState;
use self::hosts::Hosts;
use self::listen::{Connections, Listener};
use self::logins::Logins;
use self::metrics::{Metrics, Section};
use self::reply::Failure;
use self::sessions::Sessions;
use super::{Service, console, termination};
use crate::config::settings::Settings;
use crate::config::settings::http::Http;
use crate::config::tokens::keyring::{Identity, Keyring};
use crate::reports::checkpoint;

/// How long cancelled calls get to record their outcome and say so.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// Ports that are bound, with everything that could be misconfigured already checked.
pub struct Server {
    http: Http,
    keyring: Keyring,
    hosts: Hosts,
    metrics: Metrics,
    main: Listener,
    mcpo: Option<Listener>,
}

impl Server {
    pub async fn bind(settings: &Settings) -> Result<Self, String> {
        let (http, keyring) = (settings.http.clone(), Keyring::open(settings)?);
        let mut hosts = Hosts::parse(&http.allowed_hosts)?;
        http.oidc.iter().filter_map(|oidc| oidc.url.host_str()).for_each(|own| hosts.add_own(own));
        let tls = tls::acceptor(http.tls_cert.as_deref(), http.tls_key.as_deref())?;
        let mut bind = async |host: &str, port| {
            let listener = Listener::bind(host, port, tls.clone()).await?;
            hosts.add_own(host);
            Ok::<_, String>(listener)
        };
        let main = bind(&http.host, http.port).await?;
        let mcpo = match &http.mcpo {
            Some((host, port)) => Some(bind(host, *port).await?),
            None => None,
        };
        let metrics = Metrics::new().map_err(|error| error.to_string())?;
        Ok(Self { http, keyring, hosts, metrics, main, mcpo })
    }

    /// Serves until the process is asked to end, and then drains, saves, and signs the log.
    pub async fn serve(self, service: Arc<Service>) {
        let Self { http, keyring, hosts, metrics, main, mcpo } = self;
        let stop = CancellationToken::new();
        let app = Arc::new(App {
            metrics: metrics.following(&service.guard.log),
            connections: Connections::new(&http),
            logins: Logins::default(),
            sessions: Sessions::new(Arc::clone(&service), http.max_sessions, stop.clone()),
            openapi: Mutex::default(),
            team_uploads: Mutex::default(),
            uploads: Semaphore::new(upload::AT_ONCE),
            stop,
            service,
            http,
            keyring,
            hosts,
        });
        let listeners = mcpo.map(|mcpo| (mcpo, Port::Mcpo)).into_iter().chain([(main, Port::Main)]);
        let accepting = listeners.map(|(listener, port)| {
            let what = if port == Port::Main { "listening on" } else { "OpenAPI routes also at" };
            listener.accept(what, routes(&app, port), &app.connections)
        });
        tokio::select! {
            // In order, so that signals are caught by the time that the address is announced.
            biased;
            () = termination() => {}
            _ = futures::future::join_all(accepting) => {}
            never = app.service.follow_policy() => never,
            never = app.keyring.follow_provider() => never,
            never = sessions::sweep(&app.sessions, &app.keyring) => never,
        }
        app.drain().await;
        checkpoint::sign_or_report(&app.service.settings).await;
    }
}

impl App {
    async fn drain(&self) {
        tracing::info!("ending; running calls have {} s to finish", self.http.drain.as_secs());
        self.connections.drain();
        tokio::select! {
            _ = timeout(self.http.drain, self.idle()) => {}
            () = termination() => {}
        }
        self.stop.cancel();
        self.sessions.close_all().await;
        _ = timeout(LAST_WORDS, self.idle()).await;
        self.service.shut_down().await;
    }

    /// A call can outlive its connection, so both are waited for.
    async fn idle(&self) {
        while self.connections.open() + self.metrics.calls_in_flight() > 0 {
            sleep(Duration::from_millis(20)).await;
        }
    }
}

fn routes(app: &Arc<App>, port: Port) -> Router {
    let mut routes = Router::new()
        .route("/healthz", get(async || Json(json!({"ok": true, "auth": "required"}))))
        .route("/openapi.json", get(openapi::document))
        .route("/docs", get(openapi::page))
        .route("/{tool}", post(api::call_as_mcpo));
    if port == Port::Main {
        routes = routes
            .route("/mcp", post(mcp::post).get(mcp::relay).delete(mcp::relay))
            .route("/api/upload", post(upload::receive))
            .route("/api/{tool}", post(api::call))
            .route("/metrics", get(report))
            .merge(sign_in::routes())
            .merge(console::routes(Arc::clone(&app.service.settings)).with_state(()));
    }
    routes
        .fallback(reply::no_route)
        .method_not_allowed_fallback(reply::wrong_method)
        .with_state(Arc::clone(app))
        .layer(middleware::from_fn_with_state((Arc::clone(app), port), gate::pass))
}

/// A caller is shown their own team, and an approver those that they see.
async fn report(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
) -> Result<impl IntoResponse, Failure> {
    let (questions, mut sections) = (app.service.guard.queue.list()?, Vec::new());
    let fleet = FleetState::of(&app.service.settings).await;
    for service in [Arc::clone(&app.service)].into_iter().chain(app.service.started_teams()) {
        let team = service.settings.team_name();
        let is_seen = match identity.is_approver {
            true => identity.teams.may_see(team.as_deref()),
            false => identity.team == team,
        };
        if !is_seen {
            continue;
        }
        let open = questions.iter().filter(|it| it.settled.is_none() && it.scope.team == team);
        let mut gauges = vec![
            ("open_questions", "Questions that wait for an approver.", open.count()),
            ("mcp_sessions", "Open MCP sessions.", app.sessions.count(team.as_deref())),
        ];
        let connections = ("http_connections", "Open connections.", app.connections.open());
        gauges.extend(team.is_none().then_some(connections));
        gauges.extend(fleet.gauges(&team));
        sections.push(Section { team, gauges, states: service.states() });
    }
    let page = app.metrics.page(&sections);
    let page = page.map_err(|error| CallError::failed("write the metrics", error))?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page))
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    /// After how many seconds of a drain calls are cancelled, if a connection is busy for `busy`.
    async fn cancels_after(busy: u64) -> u64 {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join(".env"), "GHMCP_API_KEY=made-up-key-that-opens-nothing")
            .unwrap();
        let settings = Settings::inside(root.path(), "engine = false\ndrain_s = 15");
        let service = Service::start(Arc::clone(&settings), Default::default()).unwrap();
        let stop = CancellationToken::new();
        let app = App {
            metrics: Arc::new(Metrics::new().unwrap()),
            connections: Connections::new(&settings.http),
            logins: Logins::default(),
            sessions: Sessions::new(Arc::clone(&service), 1, stop.clone()),
            openapi: Mutex::default(),
            team_uploads: Mutex::default(),
            uploads: Semaphore::new(1),
            stop,
            service,
            http: settings.http.clone(),
            keyring: Keyring::open(&settings).unwrap(),
            hosts: Hosts::parse("").unwrap(),
        };
        let (place, since) = (app.connections.places.acquire().await, Instant::now());
        let connection = async {
            app.stop.run_until_cancelled(sleep(Duration::from_secs(busy))).await;
            drop(place);
            app.stop.cancelled().await;
            since.elapsed().as_secs()
        };
        tokio::join!(app.drain(), connection).1
    }

    #[tokio::test(start_paused = true)]
    async fn a_drain_waits_for_running_calls_for_as_long_as_is_set() {
        assert_eq!([cancels_after(14).await, cancels_after(3600).await], [14, 15]);
    }
}
