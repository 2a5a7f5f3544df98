//! Another MCP server behind the guard.

mod copies;
mod forward;
mod instructions;
mod inventory;
mod link;
mod meta;
mod methods;
mod offer;
mod pins;
pub mod profile;
mod server;
mod session;
mod subscriptions;
mod supervise;
#[cfg(test)]
mod testing;
mod translate;

use std::sync::Arc;

use async_trait::async_trait;
use guard::call::{Reply, Work};
use guard::catalog::{Form, Tool};
use guard::error::CallError;
use guard::{Backend, Guard, Permit};
pub use link::{Change, Watch};
use parking_lot::Mutex;
pub use pins::{PinFile, Pins};
use policy::Effect;
pub use server::Upstream;
pub use subscriptions::SUBSCRIBE;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::copies::Copies;
use self::server::State;
use self::session::Session;
use crate::config::settings::{Settings, upstreams};
use crate::proxy::profile::Profile;

impl Upstream {
    /// Connects in the background, so that a slow server holds up nothing.
    pub fn start(
        config: upstreams::Upstream,
        settings: &Arc<Settings>,
        guard: &Arc<Guard>,
        changes: broadcast::Sender<Change>,
    ) -> Result<Arc<Self>, String> {
        if config.url.is_none() && !config.sandbox && guard.watch_policy().borrow().required {
            return Err(
                "the policy requires a sandbox; add `--sandbox`, or `sandbox = true`".into()
            );
        }
        let chosen =
            config.profile.as_ref().map(|name| Profile::named(name, &settings.working_dir));
        let upstream = Arc::new(Self {
            chosen_profile: chosen.transpose()?,
            pins: PinFile::of(&config, &settings.pins_dir()),
            copies: Copies::new(settings.analyze_timeout * 2)
                .map_err(|e| format!("no temporary folder: {e}"))?,
            offer: watch::Sender::new(None),
            state: watch::Sender::new(State::Starting),
            programs: Mutex::new(None),
            interests: Arc::default(),
            has_unsaved_work: false.into(),
            stop: CancellationToken::new(),
            supervisor: TaskTracker::new(),
            settings: Arc::clone(settings),
            guard: Arc::clone(guard),
            changes,
            config,
        });
        let pins = upstream.pins.read().map_err(|error| error.message)?;
        if !pins.listed.is_empty() {
            upstream.publish(&pins);
        }
        upstream.supervisor.spawn(Arc::clone(&upstream).supervise());
        upstream.supervisor.close();
        Ok(upstream)
    }

    /// At once when there are pins. Otherwise once the server has listed them, or has failed to.
    pub async fn tools(&self) -> Vec<Arc<Tool>> {
        self.known().await.tools.clone()
    }

    /// Fails for a tool that is withheld, or while nothing is known of any.
    pub async fn tool(&self, name: &str) -> Result<Option<Arc<Tool>>, CallError> {
        let offer = self.known().await;
        let Some(bare) = name.strip_prefix(&self.config.prefix) else { return Ok(None) };
        if self.offer.borrow().is_none() {
            self.link(&Work::default()).await?;
        }
        offer.refuse_if_withheld(bare)?;
        Ok(self.known_tool(name))
    }

    pub fn known_tool(&self, name: &str) -> Option<Arc<Tool>> {
        self.current().tools.iter().find(|tool| tool.name == name).cloned()
    }
}

#[async_trait]
impl Backend for Upstream {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        let session = Session::open(self, &permit, &work).await?;
        let declared = permit.declared();
        let result = match declared.form {
            Form::Method => methods::forward(&permit, &session).await,
            Form::Published(_) => forward::call(&permit, &session).await,
            Form::Ours => translate::run(&session.offer.profile.name, &permit, &session).await,
        };
        if !declared.is_read_only() {
            self.programs.lock().take();
        }
        let mut reply = result?;
        if declared.effects().contains(&Effect::Edit) {
            reply.warnings.extend(session.save().await);
        }
        Ok(reply)
    }

    fn state(&self) -> &'static str {
        match *self.state.borrow() {
            State::Starting => "starting",
            State::Up(_) => "ready",
            State::Down { .. } => "stopped",
        }
    }

    async fn shut_down(&self) {
        self.stop.cancel();
        self.supervisor.wait().await;
        self.copies.remove_all();
    }
}
