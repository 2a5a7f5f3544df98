//! What happens on "ask": the question goes to the caller's client where it can, and always to a
//! queue. The first answer wins, and anything but a plain yes is a no.

mod question;
mod queue;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use policy::ApprovalRules;
pub use question::{Answer, Question, Scope, Settled, Via};
pub(crate) use queue::Claim;
pub use queue::Queue;
use tokio_util::sync::CancellationToken;
pub use wording::describe_act;
pub(crate) use wording::wording;

use crate::error::{CallError, ErrorKind};

/// How often the queue is looked at for an answer from another process.
const POLL: Duration = Duration::from_millis(50);

/// The caller's side of a question: its MCP client, or its terminal.
#[async_trait]
pub trait Asker: Send + Sync {
    async fn ask(&self, question: &Question) -> Asked;
}

pub enum Asked {
    /// There is no one to ask on this side.
    Nobody,
    /// The question goes back in place of a result, and the caller calls again with the answer.
    WithTheReply,
    /// The call came with its answer.
    Answered(Answer),
    /// The call came with the answer to some other question.
    Mismatched,
    /// The answer may come even after the call has given up. None is no answer at all.
    Pending { via: Via, answer: BoxFuture<'static, Option<Answer>> },
}

pub struct Nobody;

#[async_trait]
impl Asker for Nobody {
    async fn ask(&self, _question: &Question) -> Asked {
        Asked::Nobody
    }
}

/// Returns once `question` has an answer, whichever that is.
pub(crate) async fn wait_for_answer(
    queue: &Arc<Queue>,
    question: &Question,
    rules: &ApprovalRules,
    asker: Option<&dyn Asker>,
    cancel: &CancellationToken,
) -> Result<(), CallError> {
    let Some(asker) = asker else { return Err(unanswered(question)) };
    let may_ask_caller = rules.via_elicitation && rules.self_approval;
    let mut wait = rules.wait;
    match if may_ask_caller { asker.ask(question).await } else { Asked::Nobody } {
        Asked::Nobody => {}
        Asked::WithTheReply => return Err(unanswered(question)),
        Asked::Answered(answer) => take(queue, question, answer, Via::Elicitation),
        Asked::Mismatched => {
            queue.remove(&question.id)?;
            return Err(no_longer_approved());
        }
        Asked::Pending { via, answer } => {
            // No client is about to time out while a person at a terminal reads a script.
            if via == Via::Terminal {
                wait = Question::LIFETIME;
            }
            tokio::spawn(relay(Arc::clone(queue), question.clone(), via, answer));
        }
    }
    tokio::select! {
        biased;
        () = closed(queue, &question.id) => Ok(()),
        () = cancel.cancelled() => Err(CallError::cancelled()),
        () = tokio::time::sleep(wait) => Err(unanswered(question)),
    }
}

/// Carries the caller's answer to the queue, unless another gets there first.
async fn relay(
    queue: Arc<Queue>,
    question: Question,
    via: Via,
    answer: BoxFuture<'_, Option<Answer>>,
) {
    tokio::select! {
        Some(answer) = answer => take(&queue, &question, answer, via),
        () = closed(&queue, &question.id) => {}
    }
}

fn take(queue: &Queue, question: &Question, answer: Answer, via: Via) {
    if let Err(error) = queue.answer(&question.id, answer, &question.scope.who, via) {
        tracing::warn!("an answer was not taken: {error}");
    }
}

async fn closed(queue: &Queue, id: &str) {
    while queue.get(id).is_ok_and(|question| question.is_some_and(|q| q.settled.is_none())) {
        tokio::time::sleep(POLL).await;
    }
}

fn unanswered(question: &Question) -> CallError {
    let id = &question.id;
    let how = if question.via_queue {
        format!("Ask the user to run `ghidra-guard approvals allow {id}`")
    } else {
        "It can only be answered in an MCP client that shows questions".to_owned()
    };
    let message = format!(
        "approval required by {}. Question {id} stays open for ten minutes. {how}; then repeat \
         exactly this call.",
        question.rule
    );
    CallError::new(ErrorKind::ApprovalRequired, message).with("id", id.as_str())
}

pub(crate) fn no_longer_approved() -> CallError {
    CallError::denied(
        "denied: the answer does not cover this call. Its files, its arguments or the policy \
         changed after the question was asked, or the answer has been used. Call again to ask anew.",
    )
}
