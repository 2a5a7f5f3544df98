//! What a policy says, and which rule said it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::visible;
use crate::{Act, Earlier, Limit, Panel};

/// Ordered, so that the strictest is the maximum.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[default]
    Allow,
    Ask,
    Deny,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Allow, Self::Ask, Self::Deny];
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A rule as its author would look it up.
#[derive(Debug, Eq, PartialEq)]
pub struct Citation {
    pub name: String,
    pub verdict: Verdict,
    /// The file and line; none for the rules that no policy can switch off.
    pub place: Option<(String, usize)>,
    pub why: Option<String>,
}

impl Citation {
    /// Stands for a policy's `default`, when no rule matched.
    pub const DEFAULT: &str = "default";
    pub const GUARD_FILES: &str = "guard-files";
    pub const TEAM_FOLDER: &str = "team-folder";
    pub const MALFORMED: &str = "malformed";
    /// The counts of a limit cannot be read or written.
    pub const UNCOUNTED: &str = "uncounted";
    pub const UNRESOLVABLE: &str = "unresolvable";

    pub(super) fn unresolvable(flaw: &str) -> Self {
        let why = format!("The path cannot be judged: {flaw}.");
        Self {
            name: Self::UNRESOLVABLE.into(),
            verdict: Verdict::Deny,
            place: None,
            why: Some(why),
        }
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            Self::DEFAULT => write!(f, "the policy's default, as no rule matched")?,
            name => write!(f, "rule `{}`", visible(name))?,
        }
        match &self.place {
            Some((file, line)) => write!(f, " ({}:{line})", visible(file)),
            None => write!(f, " (built in)"),
        }
    }
}

/// What the layers say about one act.
#[derive(Clone, Debug, Default)]
pub struct Ruling {
    /// The strictest rule in force. None when every layer abstains or only observes.
    pub enforced: Option<Arc<Citation>>,
    /// The strictest rule of the layers that only observe.
    pub observed: Option<Arc<Citation>>,
    /// Every rule that matched.
    pub matched: Vec<Arc<Citation>>,
    pub limits: Vec<Arc<Limit>>,
    /// Whether the act is left out of the call, as part of a denied member.
    pub skipped: bool,
    /// What all the matching rules in force demand of approvers.
    pub(super) panel: Panel,
    /// The matching rules that have an `after`, each with what makes that hold.
    pub(super) reasons: Vec<(Arc<Citation>, Earlier)>,
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        self.enforced.as_ref().map_or(Verdict::Allow, |rule| rule.verdict)
    }

    /// The earlier call for which `rule` matched, if it was for one.
    pub fn reason_for(&self, rule: &Arc<Citation>) -> Option<&Earlier> {
        self.reasons.iter().find(|(of, _)| Arc::ptr_eq(of, rule)).map(|(_, earlier)| earlier)
    }

    pub(super) fn enforce(&mut self, rule: &Arc<Citation>) {
        keep_stricter(&mut self.enforced, rule);
    }

    pub(super) fn observe(&mut self, rule: &Arc<Citation>) {
        keep_stricter(&mut self.observed, rule);
    }
}

/// Among equals the first stands, which only decides who is cited.
pub(super) fn keep_stricter(held: &mut Option<Arc<Citation>>, rule: &Arc<Citation>) {
    if held.as_ref().is_none_or(|held| rule.verdict > held.verdict) {
        *held = Some(Arc::clone(rule));
    }
}

#[derive(Clone, Debug)]
#[must_use]
pub struct Decision {
    /// The strictest verdict of the acts that are not skipped.
    pub verdict: Verdict,
    /// The rule behind `verdict`.
    pub rule: Option<Arc<Citation>>,
    /// The strictest rule of the layers that only observe.
    pub observed: Option<Arc<Citation>>,
    /// One for each act, in their order.
    pub rulings: Vec<Ruling>,
}

impl Decision {
    pub(super) fn new(acts: &[Act], mut rulings: Vec<Ruling>) -> Self {
        let denied = acts.iter().zip(&rulings).filter(|(_, r)| r.verdict() == Verdict::Deny);
        let denied_members: BTreeSet<_> = denied.filter_map(|(act, _)| act.member).collect();

        let (mut rule, mut observed) = (None, None);
        for (act, ruling) in acts.iter().zip(&mut rulings) {
            ruling.skipped = act.member.is_some_and(|member| denied_members.contains(&member));
            if let Some(enforced) = ruling.enforced.as_ref().filter(|_| !ruling.skipped) {
                keep_stricter(&mut rule, enforced);
            }
            // An observing layer would have skipped a member that it denies, not refused the call.
            let would_skip =
                |seen: &Citation| act.member.is_some() && seen.verdict == Verdict::Deny;
            if let Some(seen) = ruling.observed.as_ref().filter(|seen| !would_skip(seen)) {
                keep_stricter(&mut observed, seen);
            }
        }
        let verdict = rule.as_ref().map_or(Verdict::Allow, |rule| rule.verdict);
        Self { verdict, rule, observed, rulings }
    }

    /// For a call whose arguments do not even say what it would do.
    pub fn malformed() -> Self {
        let (name, verdict) = (Citation::MALFORMED.into(), Verdict::Deny);
        let rule = Some(Arc::new(Citation { name, verdict, place: None, why: None }));
        Self { verdict, rule, observed: None, rulings: Vec::new() }
    }

    /// The acts that are part of the call, each with its ruling.
    pub fn standing<'a>(&'a self, acts: &'a [Act]) -> impl Iterator<Item = (&'a Act, &'a Ruling)> {
        acts.iter().zip(&self.rulings).filter(|(_, ruling)| !ruling.skipped)
    }

    /// The acts whose verdict is the call's.
    pub fn deciding<'a>(&'a self, acts: &'a [Act]) -> impl Iterator<Item = (&'a Act, &'a Ruling)> {
        self.standing(acts).filter(|(_, ruling)| ruling.verdict() == self.verdict)
    }

    /// The earlier call that has led to the verdict, if one has.
    pub fn reason(&self) -> Option<&Earlier> {
        let rule = self.rule.as_ref().or(self.observed.as_ref())?;
        self.rulings.iter().find_map(|ruling| ruling.reason_for(rule))
    }

    pub fn skipped_members(&self, acts: &[Act]) -> BTreeSet<usize> {
        let skipped = acts.iter().zip(&self.rulings).filter(|(_, ruling)| ruling.skipped);
        skipped.filter_map(|(act, _)| act.member).collect()
    }

    /// The limits that the call counts against, each once.
    pub fn limits(&self) -> Vec<&Arc<Limit>> {
        let mut limits: Vec<&Arc<Limit>> = Vec::new();
        for limit in self.rulings.iter().filter(|r| !r.skipped).flat_map(|r| &r.limits) {
            if !limits.iter().any(|counted| Arc::ptr_eq(counted, limit)) {
                limits.push(limit);
            }
        }
        limits
    }
}
