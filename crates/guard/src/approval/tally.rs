//! Whose answers a question takes, and when they settle it.

use policy::text::quoted;

use super::question::after;
use super::{Answer, Question, Settled, Via};
use crate::error::CallError;

impl Question {
    /// Who has said yes, in order.
    pub fn allowed_by(&self) -> impl Iterator<Item = &str> {
        let yeses = self.yeses.iter().chain(&self.settled).filter(|it| it.answer != Answer::Deny);
        yeses.map(|yes| yes.approver.as_str())
    }

    pub fn has_yes_from(&self, approver: &str) -> bool {
        self.allowed_by().any(|name| is_one_person(name, approver))
    }

    /// How many more have to say yes.
    pub fn needs(&self) -> usize {
        let missing = self.scope.panel.quorum().saturating_sub(self.yeses.len());
        if self.settled.is_some() { 0 } else { missing }
    }

    /// Fails unless the policy lets `approver` give this `answer` in this way.
    pub fn may_take(&self, answer: Answer, approver: &str, via: Via) -> Result<(), CallError> {
        let (panel, name) = (&self.scope.panel, quoted(approver));
        let refusal = if !panel.admits(approver) {
            format!("{name} may not answer this: it needs {panel}")
        } else if answer == Answer::Deny {
            return Ok(());
        } else if via == Via::Queue && !self.via_queue {
            "the policy takes no approvals from the queue".to_owned()
        } else if is_one_person(approver, &self.scope.who) && !self.self_approval {
            format!("the policy demands an approver other than the caller, {name}")
        } else if self.has_yes_from(approver) {
            format!("{name} has already said yes, and it needs {panel}")
        } else {
            return Ok(());
        };
        Err(CallError::denied(refusal))
    }

    /// One no is a no. The yeses grant only what all of them cover.
    pub(super) fn take(&mut self, mut given: Settled) {
        if given.answer != Answer::Deny && self.needs() > 1 {
            return self.yeses.push(given);
        }
        if given.answer == Answer::Session && self.yeses.iter().any(|it| it.answer == Answer::Once)
        {
            given.answer = Answer::Once;
        }
        self.expires = after(self.lifetime_after(given.answer));
        self.settled = Some(given);
    }
}

/// Names that differ only in case are one person's.
fn is_one_person(name: &str, other: &str) -> bool {
    name.to_lowercase() == other.to_lowercase()
}

/// For one who comes too late. `answer` is as the log has it.
pub fn already_answered(approver: &str, answer: &str) -> String {
    let verdict = if answer == Answer::Deny.to_string() { "denied" } else { "allowed" };
    format!(
        "{} has already answered {}, so the call was {verdict}",
        quoted(approver),
        quoted(answer)
    )
}
