//! Failures as HTTP responses.

use axum::Json;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use guard::Guard;
use guard::call::Caller;
use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use serde_json::{Value, json};

pub(super) struct Failure {
    pub(super) status: StatusCode,
    pub(super) error: CallError,
}

impl Failure {
    /// For a fault of the request itself, which HTTP has a better status for than the kind's.
    pub(super) fn new(status: StatusCode, error: CallError) -> Self {
        Self { status, error }
    }

    /// For a request that the guard will not get to see.
    pub(super) fn recorded(self, guard: &Guard, caller: &Caller, tool: Option<&str>) -> Self {
        guard.record_malformed(caller, tool, &self.error);
        self
    }

    /// With `detail` beside `error`, where mcpo's clients look.
    pub(super) fn into_mcpo_response(self) -> Response {
        let (error, message) = (self.describe(), &self.error.message);
        let detail = error.get("detail").cloned().unwrap_or_else(|| json!({"message": message}));
        self.respond(json!({"detail": detail, "error": error}))
    }

    fn describe(&self) -> Value {
        let CallError { kind, message, mut details } = self.error.clone();
        let problems = details.shift_remove("detail");
        let problems = (kind == ErrorKind::InvalidArguments).then(|| {
            let whole = json!({"type": "value_error", "loc": [], "msg": message, "input": null});
            ("detail", problems.unwrap_or(json!([whole])))
        });
        let details = (!details.is_empty()).then(|| ("details", json!(details)));
        let always = [("kind", json!(kind)), ("message", json!(message))];
        always.into_iter().chain(problems).chain(details).collect()
    }

    fn respond(&self, body: Value) -> Response {
        let wait = self.error.details.get("retry_after_s").and_then(Value::as_f64);
        let wait = wait.map(|seconds| [(header::RETRY_AFTER, seconds.ceil().to_string())]);
        (self.status, wait, Json(body)).into_response()
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        let status = match error.kind {
            ErrorKind::BadArgument => 400,
            ErrorKind::Denied | ErrorKind::ApprovalRequired => 403,
            ErrorKind::NotFound => 404,
            ErrorKind::Busy => 409,
            ErrorKind::TooLarge => 413,
            ErrorKind::InvalidArguments => 422,
            ErrorKind::RateLimited => 429,
            ErrorKind::Cancelled => 499,
            ErrorKind::Error
            | ErrorKind::ExportFailure
            | ErrorKind::GhidraError
            | ErrorKind::ImportFailed => 500,
            ErrorKind::Unsupported => 501,
            ErrorKind::UpstreamError => 502,
            ErrorKind::Timeout => 504,
        };
        Self::new(status.try_into().unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        self.respond(json!({"error": self.describe()}))
    }
}

/// The same for every reason, so that it says nothing about the token that was tried.
pub(super) fn unauthorized(status: StatusCode, challenge: String) -> Response {
    let challenge = [(header::WWW_AUTHENTICATE, challenge)];
    let body = json!({"error": "unauthorized", "detail": "Bearer token required."});
    (status, challenge, Json(body)).into_response()
}

/// Not 401, on which a client would throw away a token that may be good. The log has the cause.
pub(super) fn provider_is_down() -> Failure {
    let message = "the token cannot be checked, as the identity provider does not answer properly";
    let error = CallError::new(ErrorKind::Busy, message).with("retry_after_s", 5);
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, error)
}

pub(super) async fn no_route(uri: Uri) -> Failure {
    CallError::not_found(format!("there is nothing at {}; see `/docs`", quoted(uri.path()))).into()
}

pub(super) async fn wrong_method(method: Method, uri: Uri) -> Failure {
    let message = format!("{} does not take {}", quoted(uri.path()), quoted(method));
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, CallError::bad_argument(message))
}

pub(super) async fn too_many_connections() -> impl IntoResponse {
    let message = "the server has all the connections that it takes (GHIDRA_GUARD_MAX_CONNECTIONS)";
    let error = CallError::new(ErrorKind::Busy, message).with("retry_after_s", 1);
    ([(header::CONNECTION, "close")], Failure::new(StatusCode::SERVICE_UNAVAILABLE, error))
}
