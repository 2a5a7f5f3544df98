//! What the log records.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;

use jiff::Timestamp;
use policy::{Act, Args, Basis, Decision, Earlier, Effect, Ruling, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::masking;
use crate::call::{Caller, Transport};
use crate::catalog::{Host, Tool};
use crate::error::ErrorKind;
use crate::resolve::Checked;

/// One line of the log, as it is read back.
#[derive(Debug, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub time: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Decision(Box<DecisionEvent>),
    Approval(ApprovalEvent),
    Outcome(OutcomeEvent),
    Policy(PolicyEvent),
    /// A message or call that was refused before it could be judged.
    Malformed(MalformedEvent),
    /// A request over HTTP without a valid token.
    LoginFailed {
        peer: String,
        /// That of an expired token, whose holder the reason names.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
        reason: String,
    },
    /// An approver has come to the console through the identity provider.
    SignIn {
        who: String,
        peer: IpAddr,
    },
    /// A token was `added` or `revoked`.
    Token {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
        change: String,
    },
    /// An upstream's tool was `pinned`, has `changed` and is withheld, or was `accepted`.
    Pin {
        server: String,
        tool: String,
        change: String,
    },
    /// A client has `opened` or `closed` a lasting connection.
    Connection {
        connection: String,
        change: String,
        who: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
        transport: Transport,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        peer: Option<IpAddr>,
        pid: u32,
    },
    /// A call of `restore` or `undo` has taken back changes of the calls in `restored`.
    Restore {
        call: String,
        who: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
        program: String,
        restored: BTreeSet<String>,
        conflicts: usize,
    },
    /// `stop` was told to end an `engine`, a `job` or a `client`'s calls, or to `release` a project.
    Stop {
        who: String,
        what: String,
        /// The job's id, or the client's name.
        subject: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
        /// None for every project.
        project: Option<String>,
    },
    /// `who` has cleared what `after` remembers of `caller`.
    Forget {
        who: String,
        caller: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
    },
    /// `who` has dropped the log's oldest files, of which `last` is the last record, as `SEQ:HASH`.
    Prune {
        who: String,
        last: String,
        /// When that record was written.
        until: Timestamp,
    },
    /// `who` is about to remove all that is kept of `program`. A second record has the `error` if
    /// that fails.
    Purge {
        who: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        team: Option<String>,
        program: String,
        sha256: Option<String>,
        /// The folders and files that go, beside the program itself.
        paths: Vec<String>,
        error: Option<String>,
    },
    /// Vouches for the bytes just before it, which a crash left without an end.
    Torn {
        bytes: u64,
        sha256: String,
    },
    /// A running guard found that the log no longer holds the `last` record it wrote, as `SEQ:HASH`.
    Lost {
        last: String,
    },
    /// From a later release.
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct DecisionEvent {
    pub call: String,
    /// The call whose code made this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub who: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub client: Option<String>,
    pub harness: Option<String>,
    pub transport: Transport,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<IpAddr>,
    pub server: String,
    pub tool: String,
    /// Other names of the tool that rules meet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Whether it only names programs, and so meets no `after`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub listing: bool,
    pub args: Args,
    pub acts: Vec<JudgedAct>,
    /// Stands for the guessed paths that no rule met: every word of a script's arguments is one.
    #[serde(default, skip_serializing_if = "Guessed::is_empty")]
    pub guessed: Guessed,
    /// The verdict that was enforced.
    pub verdict: Verdict,
    /// The verdict of the layers that only observe.
    pub observed: Option<Verdict>,
    pub rule: Option<String>,
    /// The limit that the call was over. Unless `verdict` is `deny`, it is only observed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    /// The earlier call for which the `after` of `rule` held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    pub policy: String,
    /// The `after`s of that policy which this call meets, by their numbers in it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub meets: BTreeSet<usize>,
    /// The approval under which an asked call went ahead.
    pub grant: Option<String>,
}

/// The arguments whose words were taken for paths, and the effects with which they were judged.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Guessed {
    pub arguments: BTreeSet<String>,
    pub effects: BTreeSet<Effect>,
}

impl Guessed {
    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty()
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub struct JudgedAct {
    #[serde(flatten)]
    pub act: Act,
    pub verdict: Verdict,
    pub rules: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct ApprovalEvent {
    pub call: String,
    /// The caller that asked, and for which tool.
    pub who: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub tool: String,
    /// `once`, `session` or `deny`; or `revoked`, for a yes that was taken back.
    pub answer: String,
    pub approver: String,
    pub via: String,
    pub grant: String,
    /// Calls before `call` that asked the same question.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_calls: Vec<String>,
    /// How many more have to say yes. Until that is none, a yes grants nothing.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub needs: usize,
    /// Who said yes before this yes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_by: Vec<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl ApprovalEvent {
    pub const REVOKED: &str = "revoked";

    pub fn is_yes(&self) -> bool {
        matches!(self.answer.as_str(), "once" | "session")
    }

    /// Whether it is the no, or the last yes, that settles its question.
    pub fn settles(&self) -> bool {
        self.needs == 0 && self.answer != Self::REVOKED
    }

    /// All who stand behind this answer.
    pub fn approvers(&self) -> String {
        [self.also_by.as_slice(), std::slice::from_ref(&self.approver)].concat().join(" and ")
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub struct OutcomeEvent {
    pub call: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub ok: bool,
    pub kind: Option<ErrorKind>,
    pub ms: f64,
    pub bytes: usize,
    /// Its export, or its script's output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<WrittenFile>,
    /// How many more files it wrote than a record has room for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_written: Option<usize>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct WrittenFile {
    pub path: String,
    pub size: u64,
    pub sha256: String,
}

impl WrittenFile {
    pub(crate) const MOST_LOGGED: usize = 1000;

    pub(crate) fn new(path: &Path, (size, sha256): (u64, String)) -> Self {
        Self { path: masking::text(&path.to_string_lossy()), size, sha256 }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PolicyEvent {
    /// Each team has the policy compiled for its own folders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// The hash of the policy in force: after an `error`, still the old one.
    pub policy: String,
    pub files: Vec<String>,
    pub error: Option<String>,
    /// Whether this system can confine Ghidra.
    pub sandboxed: bool,
    /// What `@workspace` and relative paths meant, which a replay has to know.
    pub workspace: Option<String>,
    pub working_dir: Option<String>,
    pub upload_dir: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct MalformedEvent {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub who: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub transport: Transport,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<IpAddr>,
    pub tool: Option<String>,
    pub kind: ErrorKind,
    pub message: String,
}

impl Event {
    /// The team that it belongs to. What concerns the whole server has none.
    pub fn team(&self) -> Option<&str> {
        match self {
            Self::Decision(decision) => decision.team.as_deref(),
            Self::Approval(ApprovalEvent { team, .. })
            | Self::Outcome(OutcomeEvent { team, .. })
            | Self::Policy(PolicyEvent { team, .. })
            | Self::Purge { team, .. }
            | Self::Malformed(MalformedEvent { team, .. })
            | Self::LoginFailed { team, .. }
            | Self::Token { team, .. }
            | Self::Connection { team, .. }
            | Self::Restore { team, .. }
            | Self::Stop { team, .. }
            | Self::Forget { team, .. } => team.as_deref(),
            _ => None,
        }
    }

    /// What `result` says was restored, if it is the result of a restore.
    pub(crate) fn restore(
        call: &str,
        caller: &Caller,
        tool: &Tool,
        result: &Value,
    ) -> Option<Self> {
        #[derive(Deserialize)]
        struct Restored {
            program: String,
            dry_run: bool,
            restored: Vec<Step>,
            conflicts: Vec<Step>,
        }

        #[derive(Deserialize)]
        struct Step {
            call: String,
        }

        let is_restore =
            tool.host == Host::Own && tool.is_about_history && tool.effect == Effect::Edit;
        let result = is_restore.then(|| Restored::deserialize(result).ok()).flatten();
        let Restored { program, restored, conflicts, .. } =
            result.filter(|result| !result.dry_run)?;
        Some(Self::Restore {
            call: call.to_owned(),
            who: caller.who.clone(),
            team: caller.team.clone(),
            program,
            restored: restored.into_iter().map(|step| step.call).collect(),
            conflicts: conflicts.len(),
        })
    }
}

impl DecisionEvent {
    pub fn new(
        id: &str,
        caller: &Caller,
        call: &Checked,
        acts: &[Act],
        decision: &Decision,
        grant: Option<&str>,
    ) -> Self {
        let args = masking::args(&call.args, &call.tool);
        let (mut judged, mut guessed) = (Vec::new(), Guessed::default());
        let (mut meetings, mut meets) = (call.meetings(acts).into_iter(), BTreeSet::new());
        for (act, ruling) in acts.iter().zip(&decision.rulings) {
            let met = meetings.next().filter(|_| !ruling.skipped).unwrap_or_default();
            let is_idle = act.basis == Basis::Guess && ruling.matched.is_empty() && met.is_empty();
            meets.extend(met);
            match &act.argument {
                Some(argument) if is_idle => {
                    guessed.arguments.insert(masking::key(argument));
                    guessed.effects.insert(act.effect);
                }
                _ => judged.push(JudgedAct::new(act, ruling, &call.tool, &args)),
            }
        }
        Self {
            call: id.to_owned(),
            parent: caller.parent_call(),
            who: caller.who.clone(),
            team: caller.team.clone(),
            client: caller.client.as_deref().map(masking::text),
            harness: caller.harness.as_deref().map(masking::text),
            transport: caller.transport,
            peer: caller.peer,
            server: call.tool.server.clone(),
            tool: call.tool.name.clone(),
            aliases: call.tool.aliases.clone(),
            listing: call.tool.lists_programs,
            args,
            acts: judged,
            guessed,
            verdict: decision.verdict,
            observed: decision.observed.as_ref().map(|rule| rule.verdict),
            rule: decision
                .rule
                .as_ref()
                .or(decision.observed.as_ref())
                .map(|rule| rule.name.clone()),
            limit: None,
            after: decision.reason().and_then(Earlier::call).map(str::to_owned),
            meets,
            policy: call.policy.hash.clone(),
            grant: grant.map(str::to_owned),
        }
    }

    /// What the rules said. It is milder than `verdict` if something else, such as a limit, refused.
    pub fn verdict_of_rules(&self) -> Verdict {
        let standing = self.acts.iter().filter(|act| !act.skipped);
        standing.map(|act| act.verdict).max().unwrap_or_default()
    }
}

impl JudgedAct {
    fn new(act: &Act, ruling: &Ruling, tool: &Tool, logged: &Args) -> Self {
        let mut rules: Vec<_> = ruling.matched.iter().map(|rule| rule.name.clone()).collect();
        let enforced = ruling.enforced.as_ref().map(|rule| rule.name.clone());
        rules.extend(enforced.filter(|name| !rules.contains(name)));
        let act = masking::act(act, tool, logged);
        Self { act, verdict: ruling.verdict(), rules, skipped: ruling.skipped }
    }
}

impl MalformedEvent {
    pub fn new(caller: &Caller, tool: Option<&str>, kind: ErrorKind, message: &str) -> Self {
        let (who, transport) = (caller.who.clone(), caller.transport);
        Self {
            parent: caller.parent_call(),
            who,
            team: caller.team.clone(),
            transport,
            peer: caller.peer,
            tool: tool.map(masking::text),
            kind,
            message: masking::text(message),
        }
    }
}
