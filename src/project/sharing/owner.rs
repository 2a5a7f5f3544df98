//! The process that has a project's engine: whom it serves, and when it lets go.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use guard::call::{Reply, Work};
use guard::error::{CallError, ErrorKind};
use guard::resolve::{Identity, Input, Inventory, Placement, Program, Rehearsal};
use guard::{Backend, Guard, Permit};
use parking_lot::Mutex;
use policy::sandbox::Rules;
use policy::text::quoted;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Address;
use super::protocol::{ClientStatus, Status};
use crate::config::settings::Settings;
use crate::engine::sandbox;
use crate::project::context::Terms;
use crate::project::shared::Project;
use crate::project::toolbox::{Toolbox, Toolset};

pub(super) const TICK: Duration = Duration::from_millis(250);
/// For calls to end, before `stop --release` gives up.
const RELEASING: Duration = Duration::from_secs(30);
const LAST_WORDS: Duration = Duration::from_secs(5);

pub struct Owner {
    pub(super) settings: Arc<Settings>,
    pub(super) project: Arc<Project>,
    pub(super) tools: &'static Toolset,
    /// That of `serve --http`. None in the background.
    pub(super) guard: Option<Arc<Guard>>,
    /// In the background, the sandbox is the clients' to set.
    rules: watch::Sender<Rules>,
    pub(super) guests: Mutex<Guests>,
    pub(super) leaving: CancellationToken,
    pub(super) connections: TaskTracker,
    address: Address,
    started: Instant,
    _lock: File,
}

pub(super) struct Guests {
    pub(super) clients: BTreeMap<u64, ClientStatus>,
    last_used: Instant,
}

impl Owner {
    pub(super) fn new(
        lock: File,
        settings: Arc<Settings>,
        tools: &'static Toolset,
        guard: Option<Arc<Guard>>,
    ) -> Self {
        let rules = watch::Sender::new(Rules::default());
        let in_force =
            guard.as_ref().map_or_else(|| rules.subscribe(), |guard| guard.watch_policy());
        Self {
            project: Arc::new(Project::new(Arc::clone(&settings), in_force)),
            guests: Mutex::new(Guests { clients: BTreeMap::new(), last_used: Instant::now() }),
            leaving: CancellationToken::new(),
            connections: TaskTracker::new(),
            address: Address::of(&settings),
            started: Instant::now(),
            _lock: lock,
            settings,
            tools,
            guard,
            rules,
        }
    }

    /// Returns when an owner in the background has no more reason to stay.
    pub async fn until_idle(&self) {
        while self.leaving.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            // The client that started it has yet to say hello.
            if self.started.elapsed() > LAST_WORDS {
                self.tidy().await;
            }
        }
    }

    /// Frees the project if nobody is using it, and leaves if that has lasted.
    pub(super) async fn tidy(&self) {
        if !self.is_unused(&mut self.guests.lock()) {
            return;
        }
        self.project.resident.let_go(Duration::ZERO).await;
        let idle = self.guests.lock().last_used.elapsed();
        // Without a JVM there is nothing to keep warm, and without a socket nobody to keep it for.
        if idle >= self.settings.idle_exit
            || self.project.state() == "stopped"
            || !self.address.exists()
        {
            self.leave_if_unused();
        }
    }

    fn is_unused(&self, guests: &mut Guests) -> bool {
        let is_used = self.guard.is_some()
            || !guests.clients.is_empty()
            || self.project.analyses.any_running();
        if is_used {
            guests.last_used = Instant::now();
        }
        !is_used
    }

    pub(super) fn leave_if_unused(&self) {
        let mut guests = self.guests.lock();
        if self.is_unused(&mut guests) {
            self.leaving.cancel();
        }
    }

    /// Makes way for a server with a policy. Clients attach to that one with their next call.
    pub(super) fn leave_if_resting(&self) {
        if self.guard.is_none() && self.project.activity.is_resting() {
            self.leaving.cancel();
        }
    }

    /// The tools for a client whose policy has these rules, unless the shared JVM is less confined.
    pub(super) fn toolbox(&self, terms: Terms) -> Result<Toolbox, CallError> {
        let guests = self.guests.lock();
        let in_force = self.project.resident.launcher.rules().clone();
        let is_alone = self.guard.is_none()
            && guests.clients.len() <= 1
            && !self.project.analyses.any_running();
        if is_alone && in_force != terms.sandbox {
            self.rules.send_replace(terms.sandbox.clone());
        } else if !in_force.are_within(&terms.sandbox, sandbox::unavailable().is_none()) {
            return Err(CallError::denied(
                "denied: the project's engine is shared, and its sandbox is looser than this policy's \
                 [sandbox]. Ask the user to close the clients that `ghidra-guard status` lists, or \
                 to set another PROJECT_NAME",
            ));
        }
        // A server's own rules hold for scripts too.
        let sandbox = if self.guard.is_some() { in_force } else { terms.sandbox };
        Ok(Toolbox {
            project: Arc::clone(&self.project),
            tools: self.tools,
            terms: Terms { sandbox, ..terms },
        })
    }

    pub(super) async fn release(&self) -> Result<(), CallError> {
        if let Some(job) = self.project.analyses.jobs().first() {
            let program = quoted(job.program.as_deref().unwrap_or_default());
            let message = format!(
                "{program} is being analysed; wait for that, or end it with `ghidra-guard stop --job {}`",
                job.id
            );
            return Err(CallError::new(ErrorKind::Busy, message));
        }
        self.project.activity.cancel(|_| true);
        match self.project.resident.let_go(RELEASING).await {
            true => Ok(()),
            false => Err(CallError::new(
                ErrorKind::Busy,
                "calls keep using the project; `ghidra-guard stop` ends them",
            )),
        }
    }

    /// Ends all work and the JVM, in a server that goes on for the other teams.
    pub(super) async fn retire(&self) -> Result<(), CallError> {
        let since = Instant::now();
        self.project.analyses.cancel(|_| true);
        while self.project.analyses.any_running() && since.elapsed() < RELEASING {
            tokio::time::sleep(TICK).await;
        }
        self.release().await?;
        self.project.resident.retire().await;
        Ok(())
    }

    pub(super) async fn status(&self) -> Status {
        let engine = self.project.status().await;
        let extra = self.project.resident.launcher.rules().extra.clone();
        Status {
            team: self.settings.team_name(),
            project: self.settings.project_name.clone(),
            project_location: self.settings.project_location.to_string_lossy().into_owned(),
            pid: std::process::id(),
            release: env!("CARGO_PKG_VERSION").to_owned(),
            is_http_server: self.guard.is_some(),
            seconds: self.started.elapsed().as_secs(),
            unsandboxed: sandbox::unavailable().map(str::to_owned),
            sandbox_read: extra.read,
            sandbox_write: extra.write,
            resident_bytes: engine
                .jvm_pid
                .into_iter()
                .chain([std::process::id()])
                .map(resident_bytes)
                .sum(),
            clients: self.guests.lock().clients.values().cloned().collect(),
            engine,
        }
    }

    fn own_toolbox(&self) -> Toolbox {
        let sandbox = self.project.resident.launcher.rules().clone();
        Toolbox {
            project: Arc::clone(&self.project),
            tools: self.tools,
            terms: Terms { settings: Arc::clone(&self.settings), sandbox, attached: None },
        }
    }
}

fn resident_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    kilobytes?.parse::<u64>().ok().map(|kilobytes| kilobytes << 10)
}

/// For the calls of the HTTP server in this same process.
#[async_trait]
impl Backend for Owner {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        self.own_toolbox().run(permit, work).await
    }

    fn state(&self) -> &'static str {
        self.project.state()
    }

    async fn shut_down(&self) {
        self.leaving.cancel();
        self.address.remove();
        self.project.shut_down().await;
        self.connections.close();
        let _ = tokio::time::timeout(LAST_WORDS, self.connections.wait()).await;
    }
}

#[async_trait]
impl Inventory for Owner {
    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        self.own_toolbox().programs().await
    }

    async fn history(&self, name: &str) -> Result<Option<Identity>, CallError> {
        self.own_toolbox().history(name).await
    }

    fn place(&self, name: &str, is_chosen: bool, file: &Input, programs: &[Program]) -> Placement {
        self.own_toolbox().place(name, is_chosen, file, programs)
    }

    fn program_name(&self, file: &Path) -> String {
        self.own_toolbox().program_name(file)
    }

    fn member(&self, container: &File, name: &str) -> Result<Option<File>, CallError> {
        self.own_toolbox().member(container, name)
    }

    async fn bundled_script(&self, name: &str) -> Result<Option<Vec<u8>>, CallError> {
        self.own_toolbox().bundled_script(name).await
    }

    async fn replaces_types(&self, rehearsal: &Rehearsal) -> Result<Vec<bool>, CallError> {
        self.own_toolbox().replaces_types(rehearsal).await
    }
}
