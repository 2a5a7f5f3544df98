//! What all calls share: the policy in force, the log, the questions and the counts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use policy::syntax::Fault;
use policy::{Args, Policy, Verdict, sandbox};
use tokio::sync::watch;

use crate::approval::Queue;
use crate::audit::{Event, Log, MalformedEvent, PolicyEvent};
use crate::call::{Caller, Warning};
use crate::catalog::Tool;
use crate::error::CallError;
use crate::limiter::Limiter;
use crate::memory::Memory;
use crate::resolve;
use crate::resolve::{Checked, Outline, Site};
use crate::stamps::Stamps;

/// Where the policy comes from.
#[async_trait]
pub trait Policies: Send + Sync {
    /// Reads the policy again if it has changed. A bad one leaves the old one in force.
    async fn refresh(&self) -> Option<Reload>;

    fn in_force(&self) -> Arc<InForce>;

    /// Whether the latest change was refused.
    fn is_behind(&self) -> bool;

    /// The files that it comes from, or would if they were there, as they were last read.
    fn stamps(&self) -> Stamps {
        Stamps::default()
    }
}

#[derive(Debug)]
pub struct InForce {
    pub policy: Arc<Policy>,
    /// The base first, and each layer before what it extends.
    pub files: Vec<String>,
    /// Rules that can never decide.
    pub warnings: Vec<Fault>,
}

/// It has both when one layer was refused, and another has changed.
pub struct Reload {
    pub has_changed: bool,
    pub fault: Option<Fault>,
}

/// What a guard is made of.
pub struct Setup {
    pub site: Site,
    pub policies: Box<dyn Policies>,
    pub log: Arc<Log>,
    pub queue: Queue,
    /// For the checkpoints of what `after` remembers.
    pub memory_dir: PathBuf,
    /// For the counts of `[[limit]]`.
    pub limits_dir: PathBuf,
    /// Whether no call waits for an answer.
    pub is_unattended: bool,
    /// Why this system cannot confine Ghidra, if it cannot.
    pub unsandboxed: Option<&'static str>,
}

/// It serves the callers of one team, or those without any.
pub struct Guard {
    pub log: Arc<Log>,
    pub queue: Arc<Queue>,
    pub(crate) site: Arc<Site>,
    pub(crate) policies: Box<dyn Policies>,
    pub(crate) limiter: Limiter,
    pub(crate) memory: Memory,
    pub(crate) is_unattended: bool,
    pub(crate) unsandboxed: Option<&'static str>,
    /// Sent whenever a new policy comes into force.
    sandbox: watch::Sender<sandbox::Rules>,
}

impl Guard {
    /// Records the policy that it starts with.
    pub fn new(setup: Setup) -> Self {
        let Setup {
            site,
            policies,
            log,
            queue,
            memory_dir,
            limits_dir,
            is_unattended,
            unsandboxed,
        } = setup;
        let guard = Self {
            memory: Memory::new(log.folder().into(), memory_dir),
            log,
            queue: Arc::new(queue),
            site: Arc::new(site),
            sandbox: watch::Sender::new(policies.in_force().policy.sandbox.clone()),
            policies,
            limiter: Limiter::new(limits_dir),
            is_unattended,
            unsandboxed,
        };
        guard.announce_policy();
        guard
    }

    /// The policy as its files now stand. Every call asks, so none can slip in after a change.
    pub async fn policy(&self) -> Arc<Policy> {
        if let Some(Reload { has_changed, fault }) = self.policies.refresh().await {
            if has_changed {
                let new = self.policies.in_force();
                tracing::info!("reloaded the policy from {}", new.files.join(", "));
                self.announce_policy();
                self.sandbox.send_replace(new.policy.sandbox.clone());
            }
            if let Some(fault) = fault {
                tracing::error!(
                    "the old policy stays in force, as the new one is refused: {fault}"
                );
                self.record_policy(Some(&fault));
            }
        }
        Arc::clone(&self.policies.in_force().policy)
    }

    /// Whether the policy in force is no longer that of its files, as a change was refused.
    pub async fn is_behind(&self) -> bool {
        self.policy().await;
        self.policies.is_behind()
    }

    pub fn policy_files(&self) -> Vec<String> {
        self.policies.in_force().files.clone()
    }

    /// The policy's `[sandbox]`, marked as changed by every reload.
    pub fn watch_policy(&self) -> watch::Receiver<sandbox::Rules> {
        self.sandbox.subscribe()
    }

    fn announce_policy(&self) {
        // A layer that comes and goes leaves no trace, so what it voids has to go while it is there.
        self.queue.sweep();
        for warning in &self.policies.in_force().warnings {
            tracing::warn!("{warning}");
        }
        self.record_policy(None);
    }

    fn record_policy(&self, fault: Option<&Fault>) {
        let in_force = self.policies.in_force();
        let text = |path: &Path| path.to_string_lossy().into_owned();
        self.record_or_report(&Event::Policy(PolicyEvent {
            team: self.site.team.clone(),
            policy: in_force.policy.hash.clone(),
            files: in_force.files.clone(),
            error: fault.map(Fault::to_string),
            sandboxed: self.unsandboxed.is_none(),
            workspace: self.site.places.workspace.as_deref().map(text),
            working_dir: Some(text(&self.site.places.working_dir)),
            upload_dir: Some(text(&self.site.upload_dir)),
        }));
    }

    /// Few people read a server's stderr, so the agent is told too. It is not told what is wrong.
    pub(crate) fn stale_policy_warning(&self) -> Option<Warning> {
        let message = "a changed policy file was refused, so the old policy is still in force; tell \
                       the user to run `ghidra-guard policy check`";
        self.policies.is_behind().then(|| Warning::new("policy_not_reloaded", message))
    }

    /// For a message or call that is refused before it can be judged.
    pub fn record_malformed(&self, caller: &Caller, tool: Option<&str>, error: &CallError) {
        self.record_or_report(&Event::Malformed(MalformedEvent::new(
            caller,
            tool,
            error.kind,
            &error.message,
        )));
    }

    /// For what has already happened, where refusing would only lose a result.
    pub fn record_or_report(&self, event: &Event) {
        if let Err(error) = self.log.record(event) {
            tracing::error!("{error}");
        }
    }

    /// Whether the policy denies this call on sight, so that a listing can leave its subject out.
    pub async fn hides(&self, who: &str, tool: &Arc<Tool>, args: Args) -> bool {
        let call = Checked {
            policy: self.policy().await,
            who: who.to_owned(),
            team: self.site.team.clone(),
            tool: Arc::clone(tool),
            args,
        };
        Outline::on_disk(&call, &self.site)
            .is_ok_and(|o| call.foresee(&o.acts()).verdict == Verdict::Deny)
    }

    /// Whether some call of `tool` by `who` could get past the policy.
    pub async fn could_use(&self, who: &str, tool: &Tool) -> bool {
        let request = resolve::any_request(who, self.site.team.as_deref(), tool);
        self.policy().await.decide(&request, &Outline::any_call(tool)).verdict != Verdict::Deny
    }
}
