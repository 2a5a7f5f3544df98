//! What the page and `approvals --url` call. `docs/approvals.md` lists the routes. Each shows only
//! what belongs to its approver's teams.

use std::io;
use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get};
use axum::{Extension, Json, Router};
use guard::approval::{Answer, Question};
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::feed::Wanted;
use super::presence::Presence;
use crate::config::settings::Settings;
use crate::reports;
use crate::surfaces::inbox::{Approver, Inbox};
use crate::surfaces::notice::Notice;

struct Console {
    settings: Arc<Settings>,
    presence: Mutex<Presence>,
    /// However many pages are open, one at a time reads the whole log.
    verifying: Mutex<()>,
}

pub(super) fn routes(settings: Arc<Settings>) -> Router {
    let presence = Mutex::new(Presence::new(&settings.audit_dir()));
    Router::new()
        .route("/questions", get(questions))
        .route("/questions/{id}", get(question).post(answer))
        .route("/grants/{id}", delete(revoke))
        .route("/records", get(records))
        .route("/status", get(status))
        .route("/chain", get(chain))
        .fallback(async || Refusal(CallError::not_found("the console has no such route")))
        .layer(from_fn(approvers_only))
        .with_state(Arc::new(Console { settings, presence, verifying: Mutex::default() }))
}

async fn approvers_only(request: Request, next: Next) -> Response {
    if request.extensions().get::<Approver>().is_some() {
        return next.run(request).await;
    }
    Refusal(CallError::denied("this needs an approver's token")).into_response()
}

pub(super) struct Refusal(pub(super) CallError);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.kind {
            ErrorKind::BadArgument => StatusCode::BAD_REQUEST,
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(json!({"error": self.0}))).into_response()
    }
}

/// Every route reads files, and some wait for a lock.
async fn reply<T: Serialize + Send + 'static>(
    work: impl FnOnce() -> Result<T, CallError> + Send + 'static,
) -> Response {
    let done = tokio::task::spawn_blocking(work).await;
    let done = done.unwrap_or_else(|error| Err(CallError::failed("answer", error)));
    done.map(Json).map_err(Refusal).into_response()
}

fn unreadable(error: io::Error) -> CallError {
    CallError::failed("read the audit log", error)
}

/// A question, and why the one who is looking cannot answer it either way.
#[derive(Serialize)]
struct Offered {
    #[serde(flatten)]
    notice: Notice,
    cannot_allow: Option<String>,
    cannot_deny: Option<String>,
}

impl Offered {
    fn new(question: Question, inbox: &Inbox) -> Self {
        let [cannot_allow, cannot_deny] =
            [Answer::Once, Answer::Deny].map(|answer| inbox.obstacle(&question, answer));
        Self { notice: question.into(), cannot_allow, cannot_deny }
    }
}

async fn questions(
    State(console): State<Arc<Console>>,
    Extension(approver): Extension<Approver>,
) -> Response {
    let inbox = Inbox::new(&console.settings, approver);
    reply(move || Ok(Vec::from_iter(inbox.list()?.into_iter().map(|it| Offered::new(it, &inbox)))))
        .await
}

async fn question(
    State(console): State<Arc<Console>>,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
) -> Response {
    let inbox = Inbox::new(&console.settings, approver);
    reply(move || Ok(Offered::new(inbox.open(&id)?, &inbox))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answering {
    answer: Answer,
}

async fn answer(
    State(console): State<Arc<Console>>,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
    body: Result<Json<Answering>, JsonRejection>,
) -> Response {
    reply(move || {
        let Json(Answering { answer }) = body.map_err(|_| {
            CallError::bad_argument(
                "send a JSON object whose `answer` is `once`, `session` or `deny`",
            )
        })?;
        Inbox::new(&console.settings, approver).answer(&id, answer).map(Notice::from)
    })
    .await
}

async fn revoke(
    State(console): State<Arc<Console>>,
    Extension(approver): Extension<Approver>,
    Path(id): Path<String>,
) -> Response {
    reply(move || Inbox::new(&console.settings, approver).revoke(&id).map(Notice::from)).await
}

async fn records(
    State(console): State<Arc<Console>>,
    Extension(Approver { teams, .. }): Extension<Approver>,
    query: Result<Query<Wanted>, QueryRejection>,
) -> Response {
    reply(move || {
        let Query(wanted) = query.map_err(|error| CallError::bad_argument(error.body_text()))?;
        wanted.look_up(&console.settings.audit_dir(), &teams)
    })
    .await
}

async fn status(
    State(console): State<Arc<Console>>,
    Extension(Approver { name, teams }): Extension<Approver>,
) -> Response {
    reply(move || {
        let mut presence = console.presence.lock();
        presence.catch_up().map_err(unreadable)?;
        let (callers, policies) = (presence.callers(&teams), presence.policies(&teams));
        Ok(json!({"approver": name, "teams": teams, "callers": callers, "policies": policies}))
    })
    .await
}

async fn chain(
    State(console): State<Arc<Console>>,
    Extension(Approver { teams, .. }): Extension<Approver>,
) -> Response {
    reply(move || {
        let _alone = console.verifying.lock();
        let found = reports::verify(&console.settings).map_err(unreadable)?;
        // There is one chain for all teams. A team's approver learns only whether it holds.
        if !teams.may_see(None) {
            let fault = found.fault.map(|_| "have the operator run `ghidra-guard audit verify`");
            return Ok(json!({"fault": fault}));
        }
        let (records, head) = (found.head.seq, found.head.to_string());
        Ok(json!({"records": records, "head": head, "torn": found.torn.len(), "fault": found.fault}))
    })
    .await
}
