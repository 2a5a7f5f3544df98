//! Putting a call together again from its decision, its approval and its outcome.

use guard::audit::{DecisionEvent, Event, Record, WrittenFile};
use guard::call::Transport;
use guard::error::ErrorKind;
use jiff::Timestamp;
use lru::LruCache;
use policy::Verdict;

use super::filter::REMEMBERED;
use super::runs::InnerCalls;

pub struct Call {
    pub seq: u64,
    pub time: Timestamp,
    /// The later one, for a call that was judged again after a wait.
    pub decision: Box<DecisionEvent>,
    /// The answer to its question, which may have come after its outcome.
    pub answer: Option<Answered>,
    /// None while it runs, and if its guard was killed.
    pub outcome: Option<Result<(), ErrorKind>>,
    pub written: Vec<WrittenFile>,
    /// The calls that its code has made.
    pub inner: InnerCalls,
}

pub struct Answered {
    pub approver: String,
    pub is_yes: bool,
}

impl Call {
    /// Whether the guard let it through, whatever became of it then.
    pub fn went_ahead(&self) -> bool {
        let is_approved = self.decision.grant.is_some() || self.got_a_yes();
        // What succeeded must show, even if the log has no approval for it.
        let has_run = self.outcome == Some(Ok(()));
        let is_let_through = self.decision.verdict == Verdict::Allow || is_approved || has_run;
        is_let_through && !self.was_refused() && !self.gave_up()
    }

    pub fn was_refused(&self) -> bool {
        self.decision.verdict == Verdict::Deny
            || matches!(self.own_failure(), Some(ErrorKind::Denied | ErrorKind::RateLimited))
            || (self.gave_up() && !self.got_a_yes())
    }

    /// It ended before its yes came. The call that repeats it is the one that goes ahead.
    pub fn was_postponed(&self) -> bool {
        self.gave_up() && self.got_a_yes()
    }

    /// A hook has passed its question to the client, whose user may have allowed it.
    pub fn was_left_to_the_client(&self) -> bool {
        self.decision.transport == Transport::Hook && self.gave_up() && self.answer.is_none()
    }

    fn gave_up(&self) -> bool {
        self.own_failure() == Some(ErrorKind::ApprovalRequired)
    }

    /// Code that fails with the refusal of an inner call has run all the same.
    fn own_failure(&self) -> Option<ErrorKind> {
        self.outcome?.err().filter(|_| self.inner.is_empty())
    }

    fn got_a_yes(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.is_yes)
    }
}

/// The calls whose outcome, or whose answer, has not been read yet.
pub struct Calls(LruCache<String, Call>);

impl Default for Calls {
    fn default() -> Self {
        Self(LruCache::new(REMEMBERED))
    }
}

impl Calls {
    /// Returns the calls about which nothing more is to be learnt.
    pub fn add(&mut self, Record { seq, time, event }: Record) -> Vec<Call> {
        match event {
            Event::Decision(decision) => {
                let id = decision.call.clone();
                let first = self.0.pop(&id);
                let parent = decision.parent.as_ref().and_then(|parent| self.0.get_mut(parent));
                if let (Some(parent), None) = (parent, &first) {
                    parent.inner.count(&decision.tool);
                }
                let (answer, inner) = (first.and_then(|first| first.answer), InnerCalls::default());
                let call =
                    Call { seq, time, decision, answer, outcome: None, written: Vec::new(), inner };
                let oldest = self.0.push(id, call);
                oldest.map(|(_, call)| call).into_iter().collect()
            }
            Event::Approval(approval) if approval.settles() => {
                let ids = approval.earlier_calls.iter().rev().chain([&approval.call]);
                let answer = |call: &mut Call| {
                    let (approver, is_yes) = (approval.approvers(), approval.is_yes());
                    call.answer.get_or_insert(Answered { approver, is_yes });
                };
                ids.filter_map(|id| self.learn(id, answer)).collect()
            }
            Event::Outcome(outcome) => {
                let ended = Some(outcome.kind.map_or(Ok(()), Err));
                let news =
                    |call: &mut Call| (call.outcome, call.written) = (ended, outcome.written);
                self.learn(&outcome.call, news).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn learn(&mut self, id: &str, news: impl FnOnce(&mut Call)) -> Option<Call> {
        let call = self.0.peek_mut(id)?;
        news(call);
        let is_whole = call.outcome.is_some() && (call.answer.is_some() || !call.gave_up());
        is_whole.then(|| self.0.pop(id))?
    }

    /// The rest, oldest first.
    pub fn unfinished(mut self) -> impl Iterator<Item = Call> {
        std::iter::from_fn(move || self.0.pop_lru().map(|(_, call)| call))
    }
}
