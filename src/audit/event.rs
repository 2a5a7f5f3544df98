//! What the log records.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::call::{Args, Caller, Transport};
use crate::catalog::{Role, Tool};
use crate::credentials;
use crate::error::ErrorKind;
use crate::json::each_string_mut;
use crate::policy::{Act, Basis, Decision, Ruling, Verdict};
use crate::resolve::Checked;

/// A longer string is logged as its size and hash.
const MAX_LOGGED_BYTES: usize = 4096;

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
        reason: String,
    },
    /// A token was `added` or `revoked`.
    Token {
        name: String,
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
        transport: Transport,
        pid: u32,
    },
    /// Vouches for the bytes just before it, which a crash left without an end.
    Torn {
        bytes: u64,
        sha256: String,
    },
    /// From a later release.
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct DecisionEvent {
    pub call: String,
    pub who: String,
    pub client: Option<String>,
    pub harness: Option<String>,
    pub transport: Transport,
    pub server: String,
    pub tool: String,
    pub args: Args,
    pub acts: Vec<JudgedAct>,
    /// The verdict that was enforced.
    pub verdict: Verdict,
    /// The verdict of the layers that only observe.
    pub observed: Option<Verdict>,
    pub rule: Option<String>,
    pub policy: String,
    /// The approval under which an asked call went ahead.
    pub grant: Option<String>,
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
    /// `once`, `session` or `deny`.
    pub answer: String,
    pub approver: String,
    pub via: String,
    pub grant: String,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct OutcomeEvent {
    pub call: String,
    pub ok: bool,
    pub kind: Option<ErrorKind>,
    pub ms: f64,
    pub bytes: usize,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct PolicyEvent {
    /// The hash of the policy in force: after an `error`, still the old one.
    pub policy: String,
    pub files: Vec<String>,
    pub error: Option<String>,
    /// Whether this system can confine Ghidra.
    pub sandboxed: bool,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct MalformedEvent {
    pub who: String,
    pub transport: Transport,
    pub tool: Option<String>,
    pub kind: ErrorKind,
    pub message: String,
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
        // Every word of a script's arguments is a guess. Those that no rule met are in `args`.
        let is_telling = |(act, ruling): &(&Act, &Ruling)| {
            act.basis != Basis::Guess || !ruling.matched.is_empty()
        };
        Self {
            call: id.to_owned(),
            who: caller.who.clone(),
            client: caller.client.clone(),
            harness: caller.harness.clone(),
            transport: caller.transport,
            server: call.tool.server.clone(),
            tool: call.tool.name.clone(),
            args: loggable(&call.args, &call.tool),
            acts: acts
                .iter()
                .zip(&decision.rulings)
                .filter(is_telling)
                .map(|pair| judged(pair, &call.tool))
                .collect(),
            verdict: decision.verdict,
            observed: decision.observed.as_ref().map(|rule| rule.verdict),
            rule: decision
                .rule
                .as_ref()
                .or(decision.observed.as_ref())
                .map(|rule| rule.name.clone()),
            policy: call.policy.hash.clone(),
            grant: grant.map(str::to_owned),
        }
    }
}

fn judged((act, ruling): (&Act, &Ruling), tool: &Tool) -> JudgedAct {
    let mut act = act.clone();
    if let Some(edit) = &mut act.edit {
        edit.args = loggable(&edit.args, tool);
    }
    if let crate::policy::Fact::Known(path) = &mut act.path
        && credentials::mask(&mut path.given)
    {
        // Once folded, a credential can no longer be recognised.
        path.spellings.clear();
        path.resolved = None;
    }
    let mut rules: Vec<_> = ruling.matched.iter().map(|rule| rule.name.clone()).collect();
    rules.extend(
        ruling.enforced.iter().map(|rule| rule.name.clone()).find(|name| !rules.contains(name)),
    );
    JudgedAct { act, verdict: ruling.verdict(), rules, skipped: ruling.skipped }
}

/// The arguments with bulk replaced by its size and hash, and credentials masked.
fn loggable(args: &Args, tool: &Tool) -> Args {
    let one = |(name, value): (&String, &Value)| match (tool.param(name), value) {
        (Some(param), Value::String(bulk)) if param.role == Role::UploadContent => {
            (name.clone(), summary(bulk))
        }
        _ => (name.clone(), reduced(name, value)),
    };
    args.iter().map(one).collect()
}

fn reduced(name: &str, value: &Value) -> Value {
    match value {
        Value::String(_) if credentials::is_label(name) => credentials::MASK.into(),
        Value::String(bulk) if bulk.len() > MAX_LOGGED_BYTES => summary(bulk),
        Value::Array(items) => items.iter().map(|item| reduced(name, item)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), reduced(key, field))).collect()
        }
        _ => {
            let mut value = value.clone();
            each_string_mut(&mut value, &mut |text| _ = credentials::mask(text));
            value
        }
    }
}

fn summary(bulk: &str) -> Value {
    json!({"bytes": bulk.len(), "sha256": hex::encode(Sha256::digest(bulk))})
}

impl MalformedEvent {
    pub fn new(caller: &Caller, tool: Option<&str>, kind: ErrorKind, message: &str) -> Self {
        let bounded = |text: &str| {
            let mut text = crate::text::prefix(text, MAX_LOGGED_BYTES / 4).to_owned();
            credentials::mask(&mut text);
            text
        };
        let (who, transport) = (caller.who.clone(), caller.transport);
        Self { who, transport, tool: tool.map(bounded), kind, message: bounded(message) }
    }
}
