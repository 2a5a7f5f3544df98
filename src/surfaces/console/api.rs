//! What the page and `approvals --url` call. `docs/approvals.md` lists the routes.

use std::io;
use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router};
use guard::approval::{Answer, Queue, Via};
use guard::audit::Event;
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use policy::text::{inert_json, prefix, visible};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::presence::Presence;
use crate::config::settings::Settings;
use crate::config::teams::Teams;
use crate::reports;
use crate::reports::{Line, Reader, Summary};
use crate::surfaces::notice::Notice;

/// How many records the feed goes back.
const FEED_RECORDS: u64 = 1000;
const MAX_RECORD_CHARS: usize = 8000;

/// On a request: the approver who sent it. Without one, the routes that need it refuse.
#[derive(Clone, Debug)]
pub struct Approver {
    pub name: String,
    pub teams: Teams,
}

struct Console {
    settings: Arc<Settings>,
    queue: Queue,
    presence: Mutex<Presence>,
    /// However many pages are open, one at a time reads the whole log.
    verifying: Mutex<()>,
}

pub(super) fn routes(settings: Arc<Settings>) -> Router {
    let console = Console {
        queue: settings.approvers_queue(),
        presence: Mutex::new(Presence::new(&settings.audit_dir())),
        verifying: Mutex::default(),
        settings,
    };
    Router::new()
        .route("/questions", get(questions))
        .route("/questions/{id}", post(answer))
        .route("/grants/{id}", delete(revoke))
        .route("/records", get(records))
        .route("/status", get(status))
        .route("/chain", get(chain))
        .fallback(async || Refusal(CallError::not_found("the console has no such route")))
        .layer(from_fn(approvers_only))
        .with_state(Arc::new(console))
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

async fn questions(State(console): State<Arc<Console>>) -> Response {
    reply(move || Ok(Vec::from_iter(console.queue.list()?.into_iter().map(Notice::from)))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answering {
    answer: Answer,
}

async fn answer(
    State(console): State<Arc<Console>>,
    Extension(Approver { name: approver, .. }): Extension<Approver>,
    Path(id): Path<String>,
    body: Result<Json<Answering>, JsonRejection>,
) -> Response {
    reply(move || {
        let Json(Answering { answer }) = body.map_err(|_| {
            CallError::bad_argument(
                "send a JSON object whose `answer` is `once`, `session` or `deny`",
            )
        })?;
        console.queue.answer(&id, answer, &approver, Via::Queue).map(Notice::from)
    })
    .await
}

async fn revoke(
    State(console): State<Arc<Console>>,
    Extension(Approver { name: approver, .. }): Extension<Approver>,
    Path(id): Path<String>,
) -> Response {
    reply(move || console.queue.revoke(&id, &approver).map(Notice::from)).await
}

#[derive(Deserialize)]
struct Since {
    #[serde(default)]
    after: u64,
}

async fn records(State(console): State<Arc<Console>>, Query(since): Query<Since>) -> Response {
    reply(move || {
        let folder = console.settings.audit_dir();
        let last = guard::audit::head(&folder).map_err(unreadable)?.seq;
        // A reader that is ahead of the log has seen another one.
        let after = if since.after > last { 0 } else { since.after };
        let mut rows = Vec::new();
        let mut reader = Reader::after(&folder, after.max(last.saturating_sub(FEED_RECORDS)));
        let read = reader.each_while(|line| {
            rows.extend(row(line));
            Ok(line.seq < last)
        });
        read.map(|()| rows).map_err(unreadable)
    })
    .await
}

fn row(line: &Line<'_>) -> Option<Value> {
    let event = line.record().ok()?.event;
    let (call, kind, ms) = match &event {
        Event::Decision(decision) => (Some(&decision.call), None, None),
        Event::Outcome(outcome) => (Some(&outcome.call), outcome.kind, Some(outcome.ms)),
        _ => (None, None, None),
    };
    let (grant, approver) = match &event {
        Event::Decision(decision) => (decision.grant.as_ref(), None),
        Event::Approval(approval) => (Some(&approval.grant), Some(visible(&approval.approver))),
        _ => (None, None),
    };
    let parent = match &event {
        Event::Decision(decision) => decision.parent.as_ref(),
        _ => None,
    };
    let whole: Value = serde_json::from_slice(line.bytes).ok()?;
    Some(json!({
        "seq": line.seq,
        "time": line.time,
        "event": line.event,
        "call": call,
        "parent": parent,
        "grant": grant,
        "approver": approver,
        "kind": kind,
        "ms": ms,
        "summary": Summary::for_people(&event),
        "record": inert_json(prefix(&format!("{whole:#}"), MAX_RECORD_CHARS)),
    }))
}

async fn status(
    State(console): State<Arc<Console>>,
    Extension(Approver { name: approver, .. }): Extension<Approver>,
) -> Response {
    reply(move || {
        let mut presence = console.presence.lock();
        presence.catch_up().map_err(unreadable)?;
        let (callers, policies) = (presence.callers(), presence.policies());
        Ok(json!({"approver": approver, "callers": callers, "policies": policies}))
    })
    .await
}

async fn chain(State(console): State<Arc<Console>>) -> Response {
    reply(move || {
        let _alone = console.verifying.lock();
        let found = reports::verify(&console.settings).map_err(unreadable)?;
        let (records, head) = (found.head.seq, found.head.to_string());
        Ok(json!({"records": records, "head": head, "torn": found.torn.len(), "fault": found.fault}))
    })
    .await
}
