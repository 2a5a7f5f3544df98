//! What happens on "ask": the question goes to the caller's client where it can, and always to a
//! queue. Only a plain yes from as many as the policy demands lets the call pass.

mod gist;
mod question;
mod queue;
mod tally;
mod unanswered;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use policy::ApprovalRules;
pub use question::{Answer, Question, Scope, Settled, Via};
pub(crate) use queue::Claim;
pub use queue::Queue;
pub use tally::already_answered;
use tokio_util::sync::CancellationToken;
pub(crate) use wording::Wording;
pub use wording::{barred, describe_act};

use self::unanswered::unanswered;
use crate::call::Transport;
use crate::error::CallError;

/// How often the queue is looked at for an answer from another process.
const POLL: Duration = Duration::from_millis(50);

/// The caller's side of a question: its MCP client, or its terminal.
#[async_trait]
pub trait Asker: Send + Sync {
    async fn ask(&self, question: &Question) -> Asked;

    /// The id of a question that went back `WithTheReply`, and the answer that this call brings.
    fn brought(&self) -> Option<(&str, Answer)> {
        None
    }
}

pub enum Asked {
    /// There is no one to ask on this side.
    Nobody,
    /// The question goes back in place of a result, and the caller calls again with the answer.
    WithTheReply,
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

/// Takes the answer that a call has brought, if that is to the open question about this very call.
pub(crate) fn take_brought_answer(
    queue: &Queue,
    asker: &dyn Asker,
    rules: &ApprovalRules,
    scope: impl FnOnce() -> Scope,
) -> Result<(), CallError> {
    if let Some((id, answer)) = asker.brought()
        && let Some(question) = queue.get(id)?
        && may_ask_caller(&question, rules)
        && question.settled.is_none()
        && question.scope == scope()
    {
        take(queue, &question, answer, Via::Elicitation);
    }
    Ok(())
}

/// The caller's side answers under the caller's name, and counts as one approver.
fn may_ask_caller(question: &Question, rules: &ApprovalRules) -> bool {
    rules.via_elicitation
        && question.may_take(Answer::Once, &question.scope.who, Via::Elicitation).is_ok()
}

/// Returns once `question` is settled, either way.
pub(crate) async fn wait_for_answer(
    queue: &Arc<Queue>,
    question: &Question,
    rules: &ApprovalRules,
    asker: Option<&dyn Asker>,
    transport: Transport,
    cancel: &CancellationToken,
) -> Result<(), CallError> {
    let give_up = || Err(unanswered(question, transport, queue.command()));
    let Some(asker) = asker else { return give_up() };
    let mut wait = rules.wait;
    match if may_ask_caller(question, rules) { asker.ask(question).await } else { Asked::Nobody } {
        Asked::Nobody => {}
        Asked::WithTheReply => return give_up(),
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
        () = tokio::time::sleep(wait) => give_up(),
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

pub(crate) fn no_longer_approved() -> CallError {
    CallError::denied(
        "denied: the answer does not cover this call. Its files, its arguments or the policy \
         changed after the question was asked, or the answer has been used. Call again to ask anew.",
    )
}
