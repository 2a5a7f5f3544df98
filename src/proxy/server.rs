//! What is known of an upstream at this moment: its connection, its tools and its programs.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use guard::Guard;
use guard::call::Work;
use guard::catalog::{Host, Tool};
use guard::error::CallError;
use guard::resolve::Program;
use parking_lot::Mutex;
use policy::text::quoted;
use tokio::sync::{broadcast, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::copies::Copies;
use super::link::{Change, Interests, Link, upstream_error};
use super::pins::PinFile;
use super::profile::Profile;
use crate::config::settings::{Settings, upstreams};

/// A call waits for a restart that is this near, and fails at once otherwise.
const NEAR: Duration = Duration::from_secs(3);

pub struct Upstream {
    pub(super) config: upstreams::Upstream,
    pub(super) settings: Arc<Settings>,
    pub(super) guard: Arc<Guard>,
    /// The profile that the operator named. Without one, it is detected from the tools.
    pub(super) chosen_profile: Option<Arc<Profile>>,
    pub(super) pins: PinFile,
    pub(super) copies: Copies,
    /// None until its tools are known, from the pins or from the server.
    pub(super) offer: watch::Sender<Option<Arc<Offer>>>,
    pub(super) state: watch::Sender<State>,
    pub(super) programs: Mutex<Option<Listed>>,
    pub(super) interests: Arc<Interests>,
    pub(super) has_unsaved_work: AtomicBool,
    /// Tells the guard's own clients of changed lists.
    pub(super) changes: broadcast::Sender<Change>,
    pub(super) stop: CancellationToken,
    pub(super) supervisor: TaskTracker,
}

#[derive(Clone)]
pub(super) enum State {
    /// The first attempt is under way.
    Starting,
    Up(Arc<Link>),
    /// It stays so during the next attempt, which starts at `retry`.
    Down {
        why: String,
        retry: Instant,
    },
}

pub(super) struct Listed {
    pub(super) at: std::time::Instant,
    pub(super) programs: Vec<Program>,
}

#[derive(Default)]
pub(super) struct Offer {
    pub(super) server: String,
    pub(super) profile: Arc<Profile>,
    pub(super) tools: Vec<Arc<Tool>>,
    /// The definitions that `tools` was made from.
    pub(super) definitions: Vec<rmcp::model::Tool>,
    pub(super) withheld: Vec<String>,
    /// Empty while they are withheld, or are about tools that are not offered.
    pub(super) instructions: String,
    pub(super) withholds_instructions: bool,
}

impl Offer {
    pub(super) fn withholds(&self) -> bool {
        self.withholds_instructions || !self.withheld.is_empty()
    }

    pub(super) fn refuse_if_withheld(&self, tool: &str) -> Result<(), CallError> {
        if self.withheld.iter().any(|withheld| withheld == tool) {
            return Err(CallError::denied(format!(
                "denied: the upstream has changed its tool {} since it was pinned. Ask the user to \
                 review that with `ghidra-guard pins accept`.",
                quoted(tool)
            )));
        }
        Ok(())
    }
}

impl Upstream {
    /// What policies and the log call it.
    pub fn name(&self) -> String {
        self.current().server.clone()
    }

    pub(super) fn current(&self) -> Arc<Offer> {
        let unknown = || {
            Arc::new(Offer { server: self.server_name(&Profile::default()), ..Offer::default() })
        };
        self.offer.borrow().clone().unwrap_or_else(unknown)
    }

    pub(super) async fn known(&self) -> Arc<Offer> {
        if self.offer.borrow().is_none() {
            let _ =
                self.state.subscribe().wait_for(|state| !matches!(state, State::Starting)).await;
        }
        self.current()
    }

    /// Why nothing is known of its tools, if that is so.
    pub fn why_unknown(&self) -> Option<CallError> {
        let State::Down { why, .. } = self.state.borrow().clone() else { return None };
        let message = format!("the tools of {} are not known: {why}", quoted(self.name()));
        self.offer.borrow().is_none().then(|| upstream_error(&message))
    }

    pub(super) fn server_name(&self, profile: &Profile) -> String {
        let detected = Some(&profile.name).filter(|name| !name.is_empty());
        self.config.name.as_ref().or(detected).map_or("upstream", String::as_str).to_owned()
    }

    pub(super) fn host(&self) -> Host {
        if self.config.remote || !self.config.is_on_loopback() { Host::Remote } else { Host::Local }
    }

    /// The live connection. A call waits for at most one attempt to make one.
    pub(super) async fn link(&self, work: &Work) -> Result<Arc<Link>, CallError> {
        let mut state = self.state.subscribe();
        let mut has_waited = false;
        loop {
            let now = state.borrow_and_update().clone();
            match now {
                State::Up(link) if !link.has_ended() => return Ok(link),
                State::Down { why, retry } if has_waited || retry > Instant::now() + NEAR => {
                    return Err(upstream_error(&format!(
                        "the upstream is down, and the call was not sent: {why}"
                    )));
                }
                State::Up(_) => {}
                State::Starting | State::Down { .. } => has_waited = true,
            }
            tokio::select! {
                _ = state.changed() => {}
                () = work.cancel.cancelled() => return Err(CallError::cancelled()),
                () = self.stop.cancelled() => return Err(CallError::cancelled()),
            }
        }
    }
}
