//! The web page for approvers. It knows only the queue and the log, so it serves for every guard
//! that shares them.

mod api;
mod feed;
pub mod login;
mod presence;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

pub use super::inbox::Approver;
use crate::config::settings::Settings;
use crate::reports::report::THEME;

/// The page at `/console`, and what it calls below `/console/api/`.
pub fn routes(settings: Arc<Settings>) -> Router {
    Router::new()
        .route("/console", get(page))
        .nest("/console/api", api::routes(settings))
        .layer(map_response(keep_private))
}

struct Page {
    html: String,
    /// Lets nothing run or load but the page's own script and style.
    security_policy: String,
}

/// They become one module, in which each can use what those before it declare.
const SCRIPTS: [&str; 6] = [
    include_str!("page/dom.js"),
    include_str!("page/server.js"),
    include_str!("page/questions.js"),
    include_str!("page/feed.js"),
    include_str!("page/side.js"),
    include_str!("page/start.js"),
];

static PAGE: LazyLock<Page> = LazyLock::new(|| {
    let (style, script) = ([THEME, include_str!("page/page.css")].concat(), SCRIPTS.concat());
    let html = include_str!("page/page.html")
        .replace("<style></style>", &format!("<style>{style}</style>"))
        .replace("</script>", &format!("{script}</script>"));
    let [style, script] =
        [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let security_policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; \
         connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'"
    );
    Page { html, security_policy }
});

async fn page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, PAGE.security_policy.as_str())], Html(PAGE.html.as_str()))
}

async fn keep_private(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
