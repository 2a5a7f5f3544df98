//! Keeping up with the policy's files, and saying so.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::watch;

use super::Guard;
use crate::audit::{Event, PolicyEvent};
use crate::call::Warning;
use crate::policy::Policy;
use crate::policy::syntax::Fault;
use crate::rulebook::Reload;
use crate::sandbox;

impl Guard {
    /// The policy as its files now stand. Every call asks, so none can slip in after a change.
    pub async fn policy(&self) -> Arc<Policy> {
        if let Some(Reload { loaded, fault }) = self.rulebook.refresh().await {
            if let Some(loaded) = loaded {
                tracing::info!("reloaded the policy from {}", loaded.files.join(", "));
                self.announce_policy();
                self.sandbox.send_replace(loaded.policy.sandbox.clone());
            }
            if let Some(fault) = fault {
                tracing::error!(
                    "the old policy stays in force, as the new one is refused: {fault}"
                );
                self.record_policy(Some(&fault));
            }
        }
        self.rulebook.policy()
    }

    /// Records the policy in force, and warns of its rules that can never decide.
    pub fn announce_policy(&self) {
        for warning in &self.rulebook.loaded().warnings {
            tracing::warn!("{warning}");
        }
        self.record_policy(None);
    }

    fn record_policy(&self, fault: Option<&Fault>) {
        let loaded = self.rulebook.loaded();
        let text = |path: &Path| path.to_string_lossy().into_owned();
        self.record_or_report(&Event::Policy(PolicyEvent {
            policy: loaded.policy.hash.clone(),
            files: loaded.files.clone(),
            error: fault.map(Fault::to_string),
            sandboxed: sandbox::unavailable().is_none(),
            workspace: self.site.places.workspace.as_deref().map(text),
            working_dir: Some(text(&self.site.places.working_dir)),
            upload_dir: Some(text(&self.site.upload_dir)),
        }));
    }

    /// The policy's `[sandbox]`, marked as changed by every reload.
    pub fn watch_policy(&self) -> watch::Receiver<sandbox::Rules> {
        self.sandbox.subscribe()
    }

    /// Few people read a server's stderr, so the agent is told too. It is not told what is wrong.
    pub(super) fn stale_policy_warning(&self) -> Option<Warning> {
        let message = "a changed policy file was refused, so the old policy is still in force; tell \
                       the user to run `ghidra-guard policy check`";
        self.rulebook.fault().map(|_| Warning::new("policy_not_reloaded", message))
    }
}
