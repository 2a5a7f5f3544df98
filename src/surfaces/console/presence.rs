//! Who is connected and under which policy, as far as the log tells.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use guard::audit::{Event, PolicyEvent, Record};
use guard::call::Transport;
use jiff::{SignedDuration, Timestamp};
use policy::syntax::{Document, Source};
use policy::text::{visible, visible_lines};
use rustix::process::{Pid, test_kill_process};
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::rulebook::SHIPPED;
use crate::config::teams::Teams;
use crate::reports::Reader;

/// HTTP has no lasting connections, so a caller counts as present for this long after a call.
const RECENT: SignedDuration = SignedDuration::from_mins(15);

pub(super) struct Presence {
    reader: Reader,
    /// By connection: the caller, and the process that serves it.
    connections: BTreeMap<String, (Seen, u32)>,
    last_calls: BTreeMap<Key, Seen>,
    /// By hash.
    policies: BTreeMap<String, (u64, PolicyEvent)>,
}

/// A caller's team, name and transport.
type Key = (Option<String>, String, String);

#[derive(Clone, Serialize)]
pub(super) struct Seen {
    who: String,
    team: Option<String>,
    transport: Transport,
    client: Option<String>,
    is_connected: bool,
    /// Of its last call, or else of connecting.
    time: Timestamp,
    policy: Option<String>,
}

impl Seen {
    fn new(who: &str, team: Option<String>, transport: Transport, time: Timestamp) -> Self {
        let who = visible(who).into_owned();
        Self { who, team, transport, client: None, is_connected: false, time, policy: None }
    }

    fn key(&self) -> Key {
        (self.team.clone(), self.who.clone(), self.transport.to_string())
    }
}

impl Presence {
    pub(super) fn new(folder: &Path) -> Self {
        Self {
            reader: Reader::new(folder),
            connections: BTreeMap::new(),
            last_calls: BTreeMap::new(),
            policies: BTreeMap::new(),
        }
    }

    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        let recently = Timestamp::now().checked_sub(RECENT).unwrap_or(Timestamp::MIN);
        let as_logged = format!("{recently:.6}");
        self.reader.each(|line| {
            let is_telling = matches!(line.event, "connection" | "policy")
                || (line.event == "decision" && line.time > as_logged.as_str());
            let Some(Ok(Record { seq, time, event })) = is_telling.then(|| line.record()) else {
                return Ok(());
            };
            match event {
                Event::Connection { connection, change, who, team, transport, pid, .. } => {
                    self.connections.remove(&connection);
                    if change == "opened" {
                        self.connections
                            .insert(connection, (Seen::new(&who, team, transport, time), pid));
                    }
                }
                Event::Policy(policy) => {
                    _ = self.policies.insert(policy.policy.clone(), (seq, policy))
                }
                Event::Decision(decision) => {
                    let client = decision.client.map(|client| visible(&client).into_owned());
                    let seen = Seen::new(&decision.who, decision.team, decision.transport, time);
                    let seen = Seen { client, policy: Some(decision.policy), ..seen };
                    self.last_calls.insert(seen.key(), seen);
                }
                _ => {}
            }
            Ok(())
        })?;
        // A guard that was killed never logged the end of its connections.
        self.connections.retain(|_, (_, pid)| is_running(*pid));
        self.last_calls.retain(|_, seen| seen.time > recently);
        Ok(())
    }

    pub(super) fn callers(&self, teams: &Teams) -> Vec<Seen> {
        let mut all = self.last_calls.clone();
        for (seen, _) in self.connections.values() {
            all.entry(seen.key()).or_insert_with(|| seen.clone()).is_connected = true;
        }
        all.into_values().filter(|seen| teams.may_see(seen.team.as_deref())).collect()
    }

    /// The policy that was loaded last, then any other that a present caller was judged by.
    pub(super) fn policies(&self, teams: &Teams) -> Vec<Value> {
        let callers = self.callers(teams);
        let used: BTreeSet<_> = callers.iter().flat_map(|seen| &seen.policy).collect();
        let mut all: Vec<_> = self.policies.values().collect();
        all.retain(|(_, it)| it.team.is_none() || teams.may_see(it.team.as_deref()));
        all.sort_by_key(|(seq, _)| std::cmp::Reverse(*seq));
        // Of the versions of the same files, only the newest is in force.
        let mut known = BTreeSet::new();
        all.retain(|(_, policy)| {
            (known.is_empty() || used.contains(&policy.policy)) && known.insert(&policy.files)
        });
        // The text of a policy names the people, programs and folders of every team.
        let shown = if teams.may_see(None) { described } else { outlined };
        all.into_iter().map(|(_, policy)| shown(policy)).collect()
    }
}

fn outlined(policy: &PolicyEvent) -> Value {
    let error = policy.error.as_ref().map(|_| "The operator can see why.");
    json!({"hash": policy.policy, "files": [], "error": error, "sandboxed": policy.sandboxed})
}

fn described(policy: &PolicyEvent) -> Value {
    let file = |name: &String| {
        let shipped = SHIPPED.iter().find(|(known, _)| *name == format!("policies/{known}.toml"));
        let text = match shipped {
            Some((_, text)) => Some((*text).to_owned()),
            None => policy_text(Path::new(name)),
        };
        json!({"name": visible(name), "text": text.as_deref().map(visible_lines)})
    };
    json!({
        "hash": policy.policy,
        "files": policy.files.iter().map(file).collect::<Vec<_>>(),
        "error": policy.error.as_deref().map(visible_lines),
        "sandboxed": policy.sandboxed,
    })
}

/// An agent may have put a link to a secret in place of its workspace's policy.
fn policy_text(file: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 1 << 20;
    fs::metadata(file).ok().filter(|found| found.is_file() && found.len() <= MAX_BYTES)?;
    let source =
        Source { name: String::new(), text: policy::text::of_file(&fs::read(file).ok()?).ok()? };
    let text = source.text.clone();
    Document::read(source, &[]).is_ok().then_some(text)
}

fn is_running(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid).is_ok())
}
