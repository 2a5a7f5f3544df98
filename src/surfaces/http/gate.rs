//! What every request passes before it is routed: its token, its `Host` and its `Origin`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Extension, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use guard::call::{Caller, Transport};
use guard::error::CallError;
use policy::text::{prefix, quoted};

use super::app::{App, Port};
use super::listen::Peer;
use super::reply::Failure;
use super::{reply, sign_in};
use crate::config::tokens::keyring::{Identity, Rejection};
use crate::config::tokens::oidc::Refusal;
use crate::surfaces::console::Approver;

const MAX_LABEL_CHARS: usize = 100;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Audience {
    /// Health checks, which come by whatever address the checker has.
    Probes,
    Public,
    AnyToken,
    Approvers,
    Callers,
}

impl Audience {
    /// A route that is not named here needs a caller's token.
    fn of(request: &Request) -> Self {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        match request.uri().path() {
            path if is_read && sign_in::PUBLIC.contains(&path) => Self::Public,
            path if path.starts_with("/console/") => Self::Approvers,
            "/healthz" if is_read => Self::Probes,
            "/openapi.json" | "/docs" | "/console" if is_read => Self::Public,
            "/metrics" => Self::AnyToken,
            _ => Self::Callers,
        }
    }
}

pub(super) async fn pass(
    State((app, port)): State<(Arc<App>, Port)>,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    let audience = Audience::of(&request);
    // Other pages may call tools with a token of their own, but never act in the console.
    let is_shared = |origin: &HeaderValue| {
        audience != Audience::Approvers && app.hosts.allow_origin(text(origin))
    };
    let origin = request.headers().get(header::ORIGIN).filter(|origin| is_shared(origin)).cloned();
    let mut response = if origin.is_some() && request.method() == Method::OPTIONS {
        preflight(request.headers())
    } else {
        match admit(&app, port, peer, audience, &mut request).await {
            None => next.run(request).await,
            Some(refusal) => refusal,
        }
    };

    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if let Some(origin) = origin {
        let exposed = HeaderValue::from_static("mcp-session-id, retry-after, www-authenticate");
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    }
    response
}

/// Returns a refusal, or marks the request with who sent it.
async fn admit(
    app: &App,
    port: Port,
    Peer(peer): Peer,
    audience: Audience,
    request: &mut Request,
) -> Option<Response> {
    let secret = match audience {
        Audience::Probes => return None,
        Audience::Public => return check_names(app, request).err().map(Failure::into_response),
        _ => bearer(request.headers()),
    };
    let identity = match async { app.keyring.identify(secret?).await }.await {
        Ok(identity) => identity,
        Err(rejection) => {
            app.refuse_login(peer, &rejection).await;
            return Some(turn_away(app, port, rejection));
        }
    };

    let caller = caller(&identity, peer, request);
    if let Err(failure) = check_names(app, request).and(check_role(&identity, audience)) {
        return Some(failure.recorded(&app.service.guard, &caller, None).into_response());
    }
    let marks = request.extensions_mut();
    match audience {
        Audience::Approvers => {
            marks.insert(identity.clone());
            marks.insert(Approver { name: identity.name, teams: identity.teams });
        }
        Audience::Callers => _ = (marks.insert(caller), marks.insert(identity)),
        Audience::AnyToken => _ = marks.insert(identity),
        _ => {}
    }
    None
}

fn turn_away(app: &App, port: Port, rejection: Rejection) -> Response {
    let status = match &rejection {
        Rejection::Provider(Refusal::Unfit(why)) => {
            return Failure::from(CallError::denied(why.clone())).into_response();
        }
        Rejection::Provider(Refusal::Unavailable(_)) => {
            return reply::provider_is_down().into_response();
        }
        Rejection::Missing => StatusCode::UNAUTHORIZED,
        // mcpo tells a wrong token from a missing one, and its clients expect that.
        _ if port == Port::Mcpo => StatusCode::FORBIDDEN,
        _ => StatusCode::UNAUTHORIZED,
    };
    reply::unauthorized(status, sign_in::challenge(app, &rejection))
}

fn bearer(headers: &HeaderMap) -> Result<&[u8], Rejection> {
    let value = only(headers, header::AUTHORIZATION).ok_or(Rejection::Missing)?;
    match value.as_bytes().split_at_checked("bearer ".len()) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case(b"bearer ") => Ok(token.trim_ascii()),
        _ => Err(Rejection::Missing),
    }
}

fn check_names(app: &App, request: &Request) -> Result<(), Failure> {
    let unlisted = |what: &str, name: &str| {
        let name = quoted(name);
        CallError::denied(format!("the {what} {name} is not listed in GHMCP_ALLOWED_HOSTS"))
    };
    let host = only(request.headers(), header::HOST).map(text).unwrap_or_default();
    if !app.hosts.allow_host(host) {
        return Err(Failure::new(StatusCode::MISDIRECTED_REQUEST, unlisted("host", host)));
    }
    let mut origins = request.headers().get_all(header::ORIGIN).iter().map(text);
    match origins.find(|origin| !app.hosts.allow_origin(origin)) {
        Some(origin) => Err(unlisted("origin", origin).into()),
        None => Ok(()),
    }
}

fn check_role(identity: &Identity, audience: Audience) -> Result<(), Failure> {
    let why = match (audience, identity.is_approver) {
        (Audience::Callers, true) => "an approver's token cannot call tools; use a caller's",
        (Audience::Approvers, false) => {
            "a caller's token cannot use the console; use one from `token add NAME --approver`"
        }
        _ => return Ok(()),
    };
    Err(CallError::denied(why).into())
}

fn caller(identity: &Identity, peer: SocketAddr, request: &Request) -> Caller {
    let transport = if request.uri().path() == "/mcp" { Transport::Http } else { Transport::Api };
    let agent = request.headers().get(header::USER_AGENT);
    let harness = agent.map(|agent| prefix(text(agent), MAX_LABEL_CHARS).to_owned());
    let (team, peer) = (identity.team.clone(), Some(peer.ip().to_canonical()));
    Caller { harness, team, peer, ..Caller::new(&identity.name, transport) }
}

/// Browsers ask this without a token, before they let a page send one.
fn preflight(asked: &HeaderMap) -> Response {
    let mut headers = HeaderMap::new();
    let methods = HeaderValue::from_static("GET, POST, DELETE");
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    if let Some(wanted) = asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    (StatusCode::NO_CONTENT, headers).into_response()
}

/// None for a header that is repeated, since a proxy in front may have gone by the other one.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&HeaderValue> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}
