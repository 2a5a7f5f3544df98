//! `/openapi.json`, made from the tools on offer, and `/docs`, which shows it.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use guard::catalog::Tool;
use guard::error::CallError;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::app::App;
use super::reply::Failure;
use crate::config::tokens::SHARED;
use crate::reports::report::THEME;
use crate::tools::{Dialect, Schemas};

const PAGE: &str = include_str!("docs/page.html");
const SCRIPT: &str = include_str!("docs/page.js");
const STYLE: &str = include_str!("docs/page.css");

const UNKNOWN_TOOLS: &str =
    "the server behind the guard has not listed its tools; the guard's stderr says why";
const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
/// An upstream's tool of such a name is reached only below `/api`.
const OTHER_ROUTES: [&str; 6] = ["mcp", "healthz", "metrics", "docs", "openapi.json", "console"];

pub(super) async fn document(State(app): State<Arc<App>>) -> Result<impl IntoResponse, Failure> {
    // This route needs no token, and the reason may quote the upstream's command or its stderr.
    let unknown = |error| CallError { message: UNKNOWN_TOOLS.into(), ..error };
    let tools = app.service.tools(SHARED).await.map_err(unknown)?;
    let (described, text) = &mut *app.openapi.lock();
    if text.is_empty() || !described.iter().map(Arc::as_ptr).eq(tools.iter().map(Arc::as_ptr)) {
        *text = describe(&tools, &app.service.instructions()).to_string().into();
        *described = tools;
    }
    Ok(([(header::CONTENT_TYPE, "application/json")], text.clone()))
}

pub(super) async fn page() -> impl IntoResponse {
    let style = [THEME, STYLE].concat();
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        hash(SCRIPT),
        hash(&style),
    );
    let page = PAGE.replace("/*style*/", &style).replace("/*script*/", SCRIPT);
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(page))
}

/// Only tools are described, since OpenWebUI offers every operation to its model.
fn describe(tools: &[Arc<Tool>], instructions: &str) -> Value {
    let reachable = tools.iter().filter(|tool| !OTHER_ROUTES.contains(&tool.name.as_str()));
    let entry = |tool: &Arc<Tool>| {
        let path = format!("/{}", utf8_percent_encode(&tool.name, IN_PATHS));
        let place = format!("#/paths/{}/post", path.replace('/', "~1").replace('%', "%25"));
        (path, json!({"post": operation(tool, &place)}))
    };
    let paths: Value = reachable.map(entry).collect();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": env!("CARGO_PKG_NAME"),
            "version": env!("CARGO_PKG_VERSION"),
            "description": instructions,
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Failure": failure(), "Unauthorized": unauthorized()},
        },
    })
}

/// `place` points to where the operation will stand in the document.
fn operation(tool: &Tool, place: &str) -> Value {
    let moved = |mut schema: Value, part: &str| {
        move_references(&mut schema, &format!("{place}/{part}/content/application~1json/schema"));
        schema
    };
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let named = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let response =
        |description: &str, schema| json!({"description": description, "content": content(schema)});
    let arguments = tool.input_schema(Dialect::Exact);
    let required = arguments.get("required").and_then(Value::as_array);
    json!({
        "operationId": tool.name,
        "summary": tool.name.replace('_', " "),
        "description": tool.description,
        "requestBody": {
            "required": required.is_some_and(|names| !names.is_empty()),
            "content": content(moved(arguments.into(), "requestBody")),
        },
        "responses": {
            "200": response("The result.", moved(tool.result_schema().into(), "responses/200")),
            "401": response("There is no valid token.", named("Unauthorized")),
            "403": response(
                "The policy denies the call, or it needs approval.",
                json!({"anyOf": [named("Failure"), named("Unauthorized")]}),
            ),
            "4XX": response("The call cannot be made like this, or not now.", named("Failure")),
            "5XX": response("The server behind the guard failed.", named("Failure")),
        },
    })
}

/// An upstream's schema refers to its own parts from its own root, which is no longer the root.
fn move_references(schema: &mut Value, root: &str) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && let Some(rest) = reference.strip_prefix('#')
    {
        *reference = format!("{root}{rest}");
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(|part| move_references(part, root)),
        Value::Array(items) => items.iter_mut().for_each(|part| move_references(part, root)),
        _ => {}
    }
}

fn failure() -> Value {
    json!({
        "type": "object",
        "required": ["error"],
        "properties": {
            "error": {
                "type": "object",
                "required": ["kind", "message"],
                "properties": {
                    "kind": {"type": "string"},
                    "message": {"type": "string"},
                    "details": {"type": "object"},
                    "detail": {"type": "array", "items": {"type": "object"}},
                },
            },
            "detail": {"anyOf": [{"type": "array", "items": {"type": "object"}}, {"type": "object"}]},
        },
    })
}

fn unauthorized() -> Value {
    json!({
        "type": "object",
        "required": ["error", "detail"],
        "properties": {"error": {"const": "unauthorized"}, "detail": {"type": "string"}},
    })
}
