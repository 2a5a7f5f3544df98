//! Signing in at the OpenID Connect provider: what tells a client where to go (RFC 9728), and the
//! console's code flow.
//!
//! The console takes no access token. An approver's own agent holds one, with the approver's claims.

use std::sync::Arc;

use axum::extract::{Extension, RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use guard::audit::Event;
use guard::error::CallError;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::app::App;
use super::listen::Peer;
use super::reply::Failure;
use crate::config::settings::oidc::Oidc;
use crate::config::tokens::keyring::{Identity, Rejection};
use crate::config::tokens::oidc::{Attempt, Provider, Refusal};
use crate::config::tokens::random_secret;

const METADATA: &str = "/.well-known/oauth-protected-resource";
const METADATA_OF_MCP: &str = "/.well-known/oauth-protected-resource/mcp";
const OFFER: &str = "/console/provider";
const BEGIN: &str = "/console/login";
const FINISH: &str = "/console/callback";
/// The routes that are read without a token.
pub(super) const PUBLIC: [&str; 5] = [METADATA, METADATA_OF_MCP, OFFER, BEGIN, FINISH];

const COOKIE: &str = "ghidra-guard-sign-in";
/// How long a person may take at the provider, in seconds.
const PATIENCE: u32 = 600;

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route(METADATA, get(metadata))
        .route(METADATA_OF_MCP, get(metadata))
        .route(OFFER, get(offer))
        .route(BEGIN, get(begin))
        .route(FINISH, get(finish))
        .route("/console/logout", post(sign_out))
}

/// The value of `WWW-Authenticate`.
pub(super) fn challenge(app: &App, rejection: &Rejection) -> String {
    let mut challenge = r#"Bearer realm="ghidra-guard""#.to_owned();
    let Some(Provider { settings, .. }) = &app.keyring.provider else { return challenge };
    if !matches!(rejection, Rejection::Missing) {
        challenge += r#", error="invalid_token""#;
    }
    if !settings.scopes.is_empty() {
        challenge += &format!(r#", scope="{}""#, settings.scopes.join(" "));
    }
    let metadata = settings.address_of(METADATA) + settings.own_path();
    challenge + &format!(r#", resource_metadata="{metadata}""#)
}

fn not_set_up() -> Failure {
    CallError::not_found("this server has no such sign-in; its config's [oidc] would set it up")
        .into()
}

async fn metadata(State(app): State<Arc<App>>) -> Result<Json<Value>, Failure> {
    let settings = &app.keyring.provider.as_ref().ok_or_else(not_set_up)?.settings;
    let own = settings.address_of(settings.own_path());
    // A provider makes this the token's audience, so a slash at its end counts.
    let is_audience = settings.audience.trim_end_matches('/') == own;
    let fields = [
        ("resource", json!(if is_audience { &settings.audience } else { &own })),
        ("resource_name", json!("ghidra-guard")),
        ("authorization_servers", json!([settings.issuer])),
        ("bearer_methods_supported", json!(["header"])),
    ];
    let scopes =
        (!settings.scopes.is_empty()).then(|| ("scopes_supported", json!(settings.scopes)));
    Ok(Json(fields.into_iter().chain(scopes).collect()))
}

/// The address is whole, since the cookie has to be set on the host that the browser returns to.
async fn offer(State(app): State<Arc<App>>) -> Json<Value> {
    let settings = app.keyring.provider.as_ref().map(|provider| &provider.settings);
    let settings = settings.filter(|settings| settings.console.is_some());
    Json(json!({"login": settings.map(|settings| settings.address_of(BEGIN))}))
}

fn attempt(app: &App, secret: String) -> Result<(&Provider, Attempt<'_>), Failure> {
    let provider = app.keyring.provider.as_ref().ok_or_else(not_set_up)?;
    let client = provider.settings.console.as_ref().ok_or_else(not_set_up)?;
    Ok((provider, Attempt { client, redirect_uri: provider.settings.address_of(FINISH), secret }))
}

async fn begin(State(app): State<Arc<App>>) -> Result<Response, Failure> {
    let (provider, attempt) = attempt(&app, random_secret()?)?;
    let settings = &provider.settings;
    Ok(match provider.begin(&attempt).await {
        Ok(url) => (cookie(settings, &attempt.secret, PATIENCE), Redirect::to(url.as_str()))
            .into_response(),
        Err(refusal) => apology(settings, &refusal),
    })
}

async fn finish(
    State(app): State<Arc<App>>,
    Extension(Peer(peer)): Extension<Peer>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let (provider, attempt) = attempt(&app, secret_in(&headers).unwrap_or_default().to_owned())?;
    let settings = &provider.settings;
    let approver = match code_in(&query.unwrap_or_default(), &attempt, settings) {
        Ok(code) => provider.finish(&attempt, &code).await,
        Err(refusal) => Err(refusal),
    };
    let (who, teams) = match approver {
        Ok(approver) => approver,
        Err(refusal) => {
            let page = apology(settings, &refusal);
            app.refuse_login(peer, &Rejection::Provider(refusal)).await;
            return Ok(page);
        }
    };
    app.service
        .guard
        .log
        .record(&Event::SignIn { who: who.clone(), peer: peer.ip().to_canonical() })?;
    let token = app.keyring.sign_in(who, teams, attempt.client.lifetime)?;
    // The page takes its token from the fragment, which a browser sends to no one.
    let console = Redirect::to(&format!("/console#{token}"));
    Ok((cookie(settings, "", 0), console).into_response())
}

async fn sign_out(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
) -> StatusCode {
    app.keyring.sign_out(&identity);
    StatusCode::NO_CONTENT
}

/// The code that the provider has sent back, if this very browser went there to get it.
fn code_in(query: &str, attempt: &Attempt<'_>, settings: &Oidc) -> Result<String, Refusal> {
    let field = |name: &str| {
        let mut fields = form_urlencoded::parse(query.as_bytes());
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    };
    let invalid = |why: &str| Refusal::Invalid(why.to_owned());
    if attempt.secret.is_empty() || field("state") != Some(attempt.state()) {
        Err(invalid("the sign-in was not begun in this browser, or took too long"))
    } else if field("iss").is_some_and(|issuer| issuer != settings.issuer) {
        Err(invalid("the answer is from another provider"))
    } else if let Some(error) = field("error") {
        Err(Refusal::by_provider(&error))
    } else {
        field("code").ok_or_else(|| invalid("the provider sent no code"))
    }
}

fn cookie(settings: &Oidc, secret: &str, seconds: u32) -> [(header::HeaderName, String); 1] {
    let secure = if settings.url.scheme() == "https" { "; Secure" } else { "" };
    let terms = format!("Path={FINISH}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, format!("{COOKIE}={secret}; {terms}"))]
}

fn secret_in(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
}

/// Plain text, as a person is reading.
fn apology(settings: &Oidc, refusal: &Refusal) -> Response {
    let status = match refusal {
        Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
        Refusal::Unfit(_) => StatusCode::FORBIDDEN,
        Refusal::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
    };
    let console = settings.address_of("/console");
    (status, format!("You are not signed in: {refusal}.\n\nTo try again, open {console}\n"))
        .into_response()
}
