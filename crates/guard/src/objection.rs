//! What stands against a call that no rule denies. It is found before the decision is logged, so
//! that the log never says `allow` of a call that is then refused for it.

use policy::{Citation, Decision, Verdict};

use crate::audit::DecisionEvent;
use crate::catalog::Tool;
use crate::error::{CallError, ErrorKind};
use crate::limiter::Over;
use crate::refusal;
use crate::resolve::Resolved;

pub(crate) enum Objection {
    Limit(Over),
    Refusal { rule: String, error: CallError },
}

impl Objection {
    /// An input that could not be judged.
    pub(crate) fn to_input(resolved: &Resolved) -> Option<Self> {
        let error =
            resolved.reach.as_ref().err().filter(|error| error.kind == ErrorKind::Denied)?;
        Some(Self::Refusal { rule: Citation::UNRESOLVABLE.into(), error: error.clone() })
    }

    /// No member can be left out of a call that we do not run.
    pub(crate) fn to_skipping(
        tool: &Tool,
        resolved: &Resolved,
        decision: &Decision,
    ) -> Option<Self> {
        refusal::skipped(tool, &resolved.acts, decision)?;
        let mut rules = decision.rulings.iter().filter_map(|ruling| ruling.enforced.as_ref());
        let rule = rules.find(|rule| rule.verdict == Verdict::Deny)?.name.clone();
        Some(Self::Refusal { rule, error: refusal::would_skip() })
    }

    /// What the caller is told. None for a limit that is only observed.
    pub(crate) fn error(&self) -> Option<CallError> {
        match self {
            Self::Limit(over) if over.limit.is_observed => None,
            Self::Limit(over) => Some(over.error()),
            Self::Refusal { error, .. } => Some(error.clone()),
        }
    }

    /// The acts keep what the rules said of them, which is what a replay compares.
    pub(crate) fn enter_in(&self, event: &mut DecisionEvent) {
        match self {
            Self::Limit(Over { limit, .. }) => {
                event.limit = Some(limit.name.clone());
                if limit.is_observed {
                    event.observed = Some(Verdict::Deny);
                } else {
                    (event.verdict, event.rule) = (Verdict::Deny, event.limit.clone());
                }
            }
            Self::Refusal { rule, .. } => {
                (event.verdict, event.rule) = (Verdict::Deny, Some(rule.clone()));
            }
        }
    }
}
