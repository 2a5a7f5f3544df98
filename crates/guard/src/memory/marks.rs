//! Who last met each `after` of one policy, and when. Nothing here touches a file or a clock.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use policy::{Earlier, Fact, Past, Policy, Request, Verdict};
use serde::{Deserialize, Serialize};

use crate::audit::{DecisionEvent, Event};
use crate::call::Transport;

/// No call waits this long for an answer, so its guard has died.
const LONGEST_WAIT: Duration = Duration::from_hours(24 * 7);

#[derive(Default, Deserialize, Serialize)]
pub struct Marks {
    /// For each caller and `after`, the latest two calls: a call that is judged again must not meet
    /// itself.
    latest: BTreeMap<String, BTreeMap<usize, Vec<Earlier>>>,
    /// The calls that count once a person says yes.
    asked: BTreeMap<String, Deed>,
    gap: Option<Gap>,
}

#[derive(Deserialize, Serialize)]
struct Deed {
    who: String,
    tool: String,
    time: Timestamp,
    meets: BTreeSet<usize>,
}

/// The fields of a decision that count here. They are much quicker to parse than all of it.
#[derive(Deserialize)]
pub(super) struct Gist {
    call: String,
    who: String,
    team: Option<String>,
    tool: String,
    transport: Transport,
    verdict: Verdict,
    /// The hash of the policy that `meets` is about.
    pub(super) policy: String,
    #[serde(default)]
    meets: BTreeSet<usize>,
    grant: Option<String>,
}

impl Gist {
    fn of(decision: &DecisionEvent, policy: &Policy) -> Self {
        Self {
            call: decision.call.clone(),
            who: decision.who.clone(),
            team: decision.team.clone(),
            tool: decision.tool.clone(),
            transport: decision.transport,
            verdict: decision.verdict,
            policy: policy.hash.clone(),
            meets: meetings(policy, decision),
            grant: decision.grant.clone(),
        }
    }
}

/// The latest place where records are missing.
#[derive(Deserialize, Serialize)]
struct Gap {
    time: Timestamp,
    /// The callers whose past has been cleared since.
    forgotten: BTreeSet<String>,
}

impl Marks {
    /// Takes in the next record of the log.
    pub fn note(&mut self, policy: &Policy, time: Timestamp, event: &Event) {
        match event {
            Event::Decision(decision) => self.note_gist(policy, time, Gist::of(decision, policy)),
            Event::Approval(approval) if approval.is_yes() && approval.settles() => {
                for call in approval.earlier_calls.iter().chain([&approval.call]) {
                    if let Some(deed) = self.asked.remove(call) {
                        self.mark(call, Deed { time, ..deed });
                    }
                }
            }
            Event::Outcome(outcome) => match self.asked.remove(&outcome.call) {
                Some(deed) if outcome.ok => self.mark(&outcome.call, Deed { time, ..deed }),
                _ => {}
            },
            Event::Forget { caller, team, .. } => {
                let caller = in_full(caller, team.as_deref());
                self.latest.remove(&caller);
                self.gap.iter_mut().for_each(|gap| _ = gap.forgotten.insert(caller.clone()));
            }
            Event::Lost { .. } => self.note_gap(time),
            _ => {}
        }
    }

    pub(super) fn note_gist(&mut self, policy: &Policy, time: Timestamp, gist: Gist) {
        let Gist { call, who, team, tool, transport, verdict, mut meets, grant, .. } = gist;
        self.asked.remove(&call);
        let has_leave = verdict == Verdict::Allow || grant.is_some();
        // A hook's client may ask its user, whose answer the guard never learns.
        let may_have_leave = !has_leave && transport == Transport::Hook;
        if may_have_leave {
            meets.retain(|&number| {
                policy.afters().nth(number).is_some_and(|(_, tightens)| tightens)
            });
        }
        if meets.is_empty() || verdict == Verdict::Deny {
            return;
        }
        let deed = Deed { who: in_full(&who, team.as_deref()), tool, time, meets };
        if has_leave || may_have_leave {
            self.mark(&call, deed);
        } else {
            self.asked.insert(call, deed);
        }
    }

    /// Whether a record of this kind could change anything. Most outcomes need not be parsed.
    pub(super) fn heeds(&self, event: &str) -> bool {
        match event {
            "decision" | "forget" | "lost" => true,
            "approval" | "outcome" => !self.asked.is_empty(),
            _ => false,
        }
    }

    pub(super) fn gap_time(&self) -> Option<Timestamp> {
        self.gap.as_ref().map(|gap| gap.time)
    }

    pub fn note_gap(&mut self, time: Timestamp) {
        if self.gap.as_ref().is_none_or(|gap| gap.time < time) {
            self.gap = Some(Gap { time, forgotten: BTreeSet::new() });
        }
    }

    /// What `who` has done by `now`, apart from the call `this`.
    pub fn past(
        &self,
        policy: &Policy,
        who: &str,
        team: Option<&str>,
        this: &str,
        now: Timestamp,
    ) -> Past {
        let who = &in_full(who, team);
        let gap = self.gap.as_ref().filter(|gap| !gap.forgotten.contains(who));
        let reasons = policy.afters().enumerate().filter_map(|(number, (within, tightens))| {
            let calls = self.latest.get(who).and_then(|marks| marks.get(&number));
            let call = calls.into_iter().flatten().rfind(|call| call.call() != Some(this));
            let gap = gap.filter(|_| tightens).map(|gap| Earlier::Gap { time: gap.time });
            let mut reasons = call.cloned().into_iter().chain(gap);
            Some((number, reasons.find(|earlier| earlier.is_within(within, now))?))
        });
        reasons.collect()
    }

    pub(super) fn drop_expired(&mut self, policy: &Policy, now: Timestamp) {
        let longest = longest_within(policy);
        self.latest
            .retain(|_, marks| marks.values().flatten().any(|call| call.is_within(longest, now)));
        self.asked.retain(|_, deed| now.duration_since(deed.time).unsigned_abs() < LONGEST_WAIT);
    }

    fn mark(&mut self, id: &str, Deed { who, tool, time, meets }: Deed) {
        let marks = self.latest.entry(who).or_default();
        for number in meets {
            let calls = marks.entry(number).or_default();
            calls.retain(|call| call.call() != Some(id));
            calls.push(Earlier::Call { time, id: id.to_owned(), tool: tool.clone() });
            calls.drain(..calls.len().saturating_sub(2));
        }
    }
}

/// No name holds a NUL, so no caller without a team can pass for one that has.
fn in_full(who: &str, team: Option<&str>) -> String {
    team.map_or_else(|| who.to_owned(), |team| format!("{team}\0{who}"))
}

pub(super) fn longest_within(policy: &Policy) -> Duration {
    policy.afters().map(|(within, _)| within).max().unwrap_or_default()
}

/// The guard that wrote the record has seen what was masked in it, so under its policy it knows best.
fn meetings(policy: &Policy, decision: &DecisionEvent) -> BTreeSet<usize> {
    let DecisionEvent { who, server, tool, aliases, args, acts, .. } = decision;
    if decision.policy == policy.hash {
        return decision.meets.clone();
    } else if decision.listing {
        return BTreeSet::new();
    }
    let standing = acts.iter().filter(|judged| !judged.skipped);
    let acts: Vec<_> = standing.map(|judged| judged.act.clone()).collect();
    let request = Request {
        who,
        team: decision.team.as_deref(),
        server,
        tool,
        aliases,
        args: Fact::Known(args),
        past: Fact::Absent,
    };
    policy.meetings(&request, &acts).into_iter().flatten().collect()
}
