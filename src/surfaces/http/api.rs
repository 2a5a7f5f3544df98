//! Tools as plain JSON: `POST /api/<tool>` and `POST /<tool>`.

use std::collections::HashSet;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Extension, State};
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use guard::approval::Nobody;
use guard::call::{Call, Caller, Work};
use guard::catalog::Tool;
use guard::error::{CallError, ErrorKind};
use guard::{Visit, json};
use percent_encoding::percent_decode_str;
use policy::Args;
use policy::text::quoted;
use serde_json::Value;

use super::app::App;
use super::body;
use super::reply::Failure;
use crate::surfaces::Service;

pub(super) async fn call(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    body: Body,
) -> Result<Response, Failure> {
    let name = uri.path().rsplit('/').next().unwrap_or_default();
    let service = app.service.of_team(caller.team.as_deref()).await?;
    let tool = service.tool(&percent_decode_str(name).decode_utf8_lossy(), &caller).await?;
    let args = body::message(&app, body).await.and_then(|bytes| Ok(arguments(&bytes)?));
    let args =
        args.map_err(|failure| failure.recorded(&app.service.guard, &caller, Some(&tool.name)))?;
    run(&app, service, tool, Call::new(args), caller).await
}

pub(super) async fn call_as_mcpo(
    app: State<Arc<App>>,
    caller: Extension<Caller>,
    uri: Uri,
    body: Body,
) -> Response {
    call(app, caller, uri, body).await.unwrap_or_else(Failure::into_mcpo_response)
}

/// A hang-up drops this future. The call is then cancelled, but runs on to record its outcome.
pub(super) async fn run(
    app: &App,
    service: Arc<Service>,
    tool: Arc<Tool>,
    call: Call,
    caller: Caller,
) -> Result<Response, Failure> {
    let cancel = app.stop.child_token();
    let on_hang_up = cancel.clone().drop_guard();
    let work = Work { cancel, on_progress: None };
    let running = tokio::spawn(async move {
        service.call(&tool, call, Visit { caller, asker: Arc::new(Nobody), work }).await
    });
    let result = running.await;
    on_hang_up.disarm();
    let finished = result.map_err(|error| CallError::failed("finish the call", error))??;
    Ok(([(header::CONTENT_TYPE, "application/json")], finished.text).into_response())
}

/// JSON that two parsers could read differently is `invalid_arguments`, as it is over MCP.
fn arguments(body: &[u8]) -> Result<Args, CallError> {
    let ambiguous = |why: String| CallError::new(ErrorKind::InvalidArguments, why);
    match json::parse(body) {
        Ok(Value::Object(args)) => {
            let mut seen = HashSet::new();
            match args.keys().find(|key| !seen.insert(key.to_uppercase().to_lowercase())) {
                Some(twin) => Err(ambiguous(format!(
                    "the key {} differs from another only in case",
                    quoted(twin)
                ))),
                None => Ok(args),
            }
        }
        Ok(_) => Err(CallError::bad_argument("the body must be one JSON object of arguments")),
        Err(_) if body.trim_ascii().is_empty() => Ok(Args::new()),
        Err(why) if serde_json::from_slice::<Args>(body).is_ok() => Err(ambiguous(why.to_string())),
        Err(why) => Err(CallError::bad_argument(format!("the body is not a JSON object: {why}"))),
    }
}
