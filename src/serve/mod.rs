//! The surfaces on which calls arrive. Each finds out who is calling, parses strictly, and hands
//! the call to the one [`Service`].

mod elicit;
pub mod http;
mod mcp;
mod screen;
pub mod stdio;

use std::sync::Arc;
use std::time::Duration;

use crate::audit;
use crate::call::{Call, Caller};
use crate::catalog::{self, Tool};
use crate::error::CallError;
use crate::guard::{Backend, Guard, Visit};
use crate::output::Finished;
use crate::policy::syntax::Fault;
use crate::rulebook::{Loader, Rulebook};
use crate::settings::Settings;
use crate::text::{nearest, quoted};
use crate::tools::Toolbox;

/// The guard, and what it stands in front of.
pub struct Service {
    pub settings: Arc<Settings>,
    pub guard: Guard,
    backend: Arc<dyn Backend>,
    /// Whether to leave out of the list the tools that a caller can never use.
    hides_denied: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub hide_denied: bool,
    /// Whether to start Ghidra in the background instead of at the first call that needs it.
    pub warm_up: bool,
}

impl Service {
    /// The guard in front of our own engine. Only a bad policy stops it from starting.
    pub fn start(settings: Arc<Settings>, options: Options) -> Result<Arc<Self>, Fault> {
        let guard = Guard::new(&settings, Rulebook::open(Loader::new(Arc::clone(&settings)))?);
        guard.announce_policy();
        audit::start_reporting(&settings);
        let toolbox = Toolbox::new(Arc::clone(&settings), guard.watch_policy());
        if options.warm_up {
            toolbox.warm_up();
        }
        Ok(Arc::new(Self {
            settings,
            guard,
            backend: Arc::new(toolbox),
            hides_denied: options.hide_denied,
        }))
    }

    /// The tools on offer to `who`. Calls to the others are still judged, and denied.
    pub async fn tools(&self, who: &str) -> Vec<Arc<Tool>> {
        let mut offered = Vec::new();
        for tool in catalog::own_tools() {
            if !self.hides_denied || self.guard.could_use(who, tool).await {
                offered.push(Arc::clone(tool));
            }
        }
        offered
    }

    /// Fails with `not_found`, which is logged.
    pub async fn tool(&self, name: &str, caller: &Caller) -> Result<Arc<Tool>, CallError> {
        catalog::own_tool(name).cloned().ok_or_else(|| {
            let meant = nearest(name, catalog::own_tools().iter().map(|tool| tool.name.as_str()));
            let help = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            let error = CallError::not_found(format!("Unknown tool {}{help}", quoted(name)));
            self.guard.record_malformed(caller, Some(name), &error);
            error
        })
    }

    /// See [`Guard::call`].
    pub async fn call(
        &self,
        tool: &Arc<Tool>,
        call: Call,
        visit: Visit<'_>,
    ) -> Result<Finished, CallError> {
        self.guard.call(&self.backend, tool, call, visit).await
    }

    /// Notices a changed policy between calls, so that a bad one is reported as it is saved.
    pub async fn follow_policy(&self) -> ! {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.guard.policy().await;
        }
    }

    /// One word for the state of each server behind the guard, such as `ready` or `stopped`.
    pub fn states(&self) -> Vec<(String, &'static str)> {
        vec![(catalog::OWN_SERVER.to_owned(), self.backend.state())]
    }

    pub async fn shut_down(&self) {
        self.backend.shut_down().await;
        if let Err(error) = self.guard.log.sync().await {
            tracing::error!("{error}");
        }
    }
}

/// Returns when the process is asked to end.
pub async fn termination() {
    use tokio::signal::unix::{SignalKind, signal};

    let received = |kind| async move {
        match signal(kind) {
            Ok(mut signals) => _ = signals.recv().await,
            Err(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        () = received(SignalKind::terminate()) => {}
        () = received(SignalKind::interrupt()) => {}
    }
}
