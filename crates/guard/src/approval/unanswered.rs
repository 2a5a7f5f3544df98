//! What an agent is told of a question that is still open. Many clients show no questions, so this
//! is all that their users get to see.

use policy::text::quoted;

use super::{Question, Queue};
use crate::call::Transport;
use crate::error::{CallError, ErrorKind};

/// `command` runs the guard on this machine, which is no use to a caller on another.
pub(super) fn unanswered(question: &Question, transport: Transport, command: &str) -> CallError {
    let Question { id, rule, .. } = question;
    let panel = &question.scope.panel;
    let needs = (!panel.is_anyone()).then(|| format!(" It needs a yes from {panel}."));
    let needs = needs.unwrap_or_default();
    let refusal = |how: &str| {
        let message = format!(
            "approval required by {rule}. Question {id} stays open for ten minutes.{needs} {how} \
             Then repeat exactly this call."
        );
        CallError::new(ErrorKind::ApprovalRequired, message).with("id", id.as_str())
    };
    if !question.via_queue {
        return refusal("It can only be answered in an MCP client that shows questions.");
    }
    if matches!(transport, Transport::Http | Transport::Api) {
        return refusal(&format!(
            "Ask the user to have an approver allow it on this server's page `/console`, or with \
             `{} approvals allow {id} --url SERVER --token-file FILE`.",
            Queue::USUAL_COMMAND
        ));
    }
    let (approver, name) = if !panel.is_anyone() {
        ("such an approver".to_owned(), " --as NAME")
    } else if question.self_approval {
        ("the user".to_owned(), "")
    } else {
        (format!("someone other than {}", quoted(&question.scope.who)), " --as NAME")
    };
    let allow = format!("{command} approvals allow {id}{name}");
    refusal(&format!(
        "Do not answer it yourself. Ask {approver} to read it with `{command} approvals list`, and \
         to allow it with `{allow}`."
    ))
    .with("command", allow)
}
