//! Putting a call together again from its decision, its approval and its outcome.

use jiff::Timestamp;
use lru::LruCache;

use super::filter::REMEMBERED;
use super::{DecisionEvent, Event, Record};
use crate::error::ErrorKind;
use crate::policy::Verdict;

pub struct Call {
    pub seq: u64,
    pub time: Timestamp,
    /// The later one, for a call that was judged again after a wait.
    pub decision: Box<DecisionEvent>,
    /// The answer that came while it waited.
    pub answer: Option<Answered>,
    /// None while it runs, and if its guard was killed.
    pub outcome: Option<Result<(), ErrorKind>>,
}

pub struct Answered {
    pub approver: String,
    pub is_yes: bool,
}

impl Call {
    /// Whether the guard let it through, whatever became of it then.
    pub fn went_ahead(&self) -> bool {
        let is_approved =
            self.decision.grant.is_some() || self.answer.as_ref().is_some_and(|a| a.is_yes);
        !self.was_refused() && (self.decision.verdict == Verdict::Allow || is_approved)
    }

    pub fn was_refused(&self) -> bool {
        use ErrorKind::{ApprovalRequired, Denied, RateLimited};
        self.decision.verdict == Verdict::Deny
            || matches!(self.outcome, Some(Err(ApprovalRequired | Denied | RateLimited)))
    }
}

/// The calls whose outcome has not been read yet.
pub struct Calls(LruCache<String, Call>);

impl Default for Calls {
    fn default() -> Self {
        Self(LruCache::new(REMEMBERED))
    }
}

impl Calls {
    /// Returns a call once nothing more is to be learnt about it.
    pub fn add(&mut self, Record { seq, time, event }: Record) -> Option<Call> {
        match event {
            Event::Decision(decision) => {
                let id = decision.call.clone();
                let answer = self.0.pop(&id).and_then(|first| first.answer);
                let oldest = self.0.push(id, Call { seq, time, decision, answer, outcome: None });
                oldest.map(|(_, call)| call)
            }
            Event::Approval(approval) => {
                for id in approval.earlier_calls.iter().chain([&approval.call]) {
                    if let Some(call) = self.0.peek_mut(id) {
                        let (approver, is_yes) = (approval.approver.clone(), approval.is_yes());
                        call.answer.get_or_insert(Answered { approver, is_yes });
                    }
                }
                None
            }
            Event::Outcome(outcome) => {
                let call = self.0.pop(&outcome.call)?;
                Some(Call { outcome: Some(outcome.kind.map_or(Ok(()), Err)), ..call })
            }
            _ => None,
        }
    }

    /// The calls that have no outcome, oldest first.
    pub fn unfinished(mut self) -> impl Iterator<Item = Call> {
        std::iter::from_fn(move || self.0.pop_lru().map(|(_, call)| call))
    }
}
