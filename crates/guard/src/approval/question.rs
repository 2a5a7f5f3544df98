//! A question, its answer, and exactly what a yes covers.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use policy::{Act, ApprovalRules, Basis, Decision, Effect, Panel};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Wording;
use crate::call::{Caller, new_id};
use crate::error::CallError;
use crate::resolve::Checked;
use crate::stamps::{Shared, Stamps};
use crate::store::Stored;

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    Session,
    Deny,
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Elicitation,
    Terminal,
    Queue,
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a grant is bound to.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Scope {
    pub who: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub connection: Option<String>,
    pub policy: String,
    pub server: String,
    pub tool: String,
    /// Who has to say yes. A grant covers no call that needs more.
    #[serde(default, skip_serializing_if = "Panel::is_anyone")]
    pub panel: Panel,
    /// A hash for each asked act: of its effect, and of the file or script that was shown. With
    /// a script, also one for each further effect of the call.
    subjects: BTreeSet<String>,
    /// A hash of the arguments.
    args: String,
}

pub(super) fn after(lifetime: Duration) -> Timestamp {
    Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MIN)
}

fn digest(value: &serde_json::Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}

impl Scope {
    pub fn of(caller: &Caller, call: &Checked, acts: &[Act], decision: &Decision) -> Self {
        // `once` also covers no other files than those that the call had when it was asked.
        let hashes: Vec<_> =
            decision.standing(acts).filter_map(|(act, _)| act.sha256.known()).collect();
        // Edits that a tool has worked out are not among its arguments. If they alone are asked
        // about, the yes is for those very ones.
        let edits: Option<Vec<_>> =
            decision.deciding(acts).map(|(act, _)| act.edit.as_ref()).collect();
        let mut args = match edits.filter(|_| call.tool.params.iter().any(|it| it.is_source)) {
            Some(edits) => json!([call.args, hashes, edits]),
            None => json!([call.args, hashes]),
        };
        args.sort_all_objects();
        let args = digest(&args);
        let subject = |act: &Act| {
            let path = act.path.known().map(|path| &path.resolved);
            // Approving a script is approving its code, on whichever program it then runs.
            let program = act.program.known().filter(|_| act.sha256.is_absent());
            // Of code that has no name, as in a debugger, the arguments were all that was shown.
            let nameless =
                (act.effect == Effect::Script && act.script.is_absent()).then_some(&args);
            let script = act.script.known().or(nameless);
            digest(&json!([act.effect, path, script, act.sha256.known(), program]))
        };
        let mut subjects: BTreeSet<_> =
            decision.deciding(acts).map(|(act, _)| subject(act)).collect();
        // A policy that allows edits has not allowed this code to make them.
        if decision.deciding(acts).any(|(act, _)| act.effect == Effect::Script) {
            let further = decision.standing(acts).map(|(act, _)| act);
            let further =
                further.filter(|act| act.basis == Basis::Direct && act.effect != Effect::Script);
            subjects.extend(further.map(|act| digest(&json!([act.effect]))));
        }
        Self {
            who: caller.who.clone(),
            team: caller.team.clone(),
            connection: caller.connection.clone(),
            policy: call.policy.hash.clone(),
            server: call.tool.server.clone(),
            tool: call.tool.name.clone(),
            panel: call.policy.approval.panel_for(decision),
            subjects,
            args,
        }
    }

    pub(super) fn is_same_caller(&self, other: &Self) -> bool {
        (&self.who, &self.team) == (&other.who, &other.team)
    }

    fn includes(&self, other: &Self) -> bool {
        self.is_same_caller(other)
            && (&self.policy, &self.server, &self.tool)
                == (&other.policy, &other.server, &other.tool)
            && self.panel.is_as_strict_as(&other.panel)
            && self.subjects.is_superset(&other.subjects)
    }

    pub(crate) fn is_same_call(&self, other: &Self) -> bool {
        self.includes(other) && self.args == other.args
    }

    pub(super) fn is_same_session(&self, other: &Self) -> bool {
        self.includes(other) && self.connection == other.connection
    }
}

/// Once answered with a yes, it is the grant.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Question {
    pub id: String,
    /// The latest call that asked it.
    pub call: String,
    /// Those before it. One of them may still be waiting, and be the one that the answer lets pass.
    #[serde(default)]
    pub earlier_calls: Vec<String>,
    pub scope: Scope,
    /// The rule that asks, with its place.
    pub rule: String,
    /// For the approver. Safe to print.
    pub text: String,
    /// The most of that which three short lines can hold.
    #[serde(default)]
    pub gist: String,
    /// What `session` would cover, a line for each thing. Safe to print.
    #[serde(default)]
    session_covers: String,
    pub via_queue: bool,
    pub self_approval: bool,
    pub asked: Timestamp,
    pub expires: Timestamp,
    /// The yeses that did not make the quorum yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) yeses: Vec<Settled>,
    pub settled: Option<Settled>,
    /// Those of the policy that asked. Its hash alone would come back if an edit were undone.
    #[serde(default)]
    policy_files: Shared,
}

impl Stored for Question {
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Settled {
    pub answer: Answer,
    pub approver: String,
    pub via: Via,
}

impl Question {
    /// How long it waits for an answer, and then how long `once` waits to be used.
    pub const LIFETIME: Duration = Duration::from_mins(10);

    pub(crate) fn new(
        call_id: &str,
        scope: Scope,
        wording: &Wording<'_>,
        rules: &ApprovalRules,
    ) -> Result<Self, CallError> {
        Ok(Self {
            id: new_id()?,
            call: call_id.to_owned(),
            earlier_calls: Vec::new(),
            rule: wording.decision.rule.as_ref().map(ToString::to_string).unwrap_or_default(),
            text: wording.text(&scope.panel),
            self_approval: rules.counts_caller(&scope.panel),
            scope,
            gist: wording.gist(),
            session_covers: wording.session_covers(),
            via_queue: rules.via_queue,
            asked: Timestamp::now(),
            expires: after(Self::LIFETIME),
            yeses: Vec::new(),
            settled: None,
            policy_files: Shared::default(),
        })
    }

    pub(crate) fn under(self, policy_files: Stamps) -> Self {
        Self { policy_files: Shared::of(policy_files), ..self }
    }

    /// Whether its time is up, or its policy has been edited. A no outlasts an edit.
    pub(super) fn is_over(&self) -> bool {
        self.expires <= Timestamp::now()
            || (self.answer() != Some(Answer::Deny) && self.policy_files.are_outdated())
    }

    pub(super) fn asked_again_by(mut self, call: String) -> Self {
        const MAX_EARLIER_CALLS: usize = 100;
        self.earlier_calls.insert(0, std::mem::replace(&mut self.call, call));
        self.earlier_calls.truncate(MAX_EARLIER_CALLS);
        self
    }

    pub(super) fn answer(&self) -> Option<Answer> {
        self.settled.as_ref().map(|settled| settled.answer)
    }

    /// What a grant lets pass. Safe to print.
    pub fn covers(&self) -> Option<&str> {
        let the_call = self.gist.split_once("\nApprove").map_or("", |(_, what)| what);
        match self.answer()? {
            Answer::Deny => None,
            Answer::Session if !self.session_covers.is_empty() => Some(&self.session_covers),
            _ => Some(the_call.trim_start_matches([':', ' '])),
        }
    }

    pub(super) fn lifetime_after(&self, answer: Answer) -> Duration {
        match (answer, &self.scope.connection) {
            // The connection's end removes it. This is for a guard that was killed.
            (Answer::Session, Some(_)) => Duration::from_hours(30 * 24),
            (Answer::Session, None) => Duration::from_hours(1),
            _ => Self::LIFETIME,
        }
    }
}
