//! The guard, and the servers that it stands in front of.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use guard::audit::Log;
use guard::call::{Caller, Transport};
use guard::catalog::{Host, OWN_SERVER, Tool};
use guard::error::CallError;
use guard::store::private_folder;
use guard::{Backend, Guard};
use parking_lot::Mutex;
use policy::syntax::Fault;
use policy::text::{nearest, quoted};
use tokio::sync::{OnceCell, broadcast};

use super::assembly;
use super::parked::Parked;
use crate::config::settings::Settings;
use crate::config::user_tools;
use crate::engine::python::Interpreters;
use crate::project::ProjectFolder;
use crate::project::sharing::{Attached, Claim, Owner};
use crate::proxy::{Change, Upstream};
use crate::tools::code::{self, Shown};
use crate::tools::{GUARD_INSTRUCTIONS, TOOL_INSTRUCTIONS};
use crate::{reports, tools};

/// It serves one team, or the callers without any.
pub struct Service {
    pub settings: Arc<Settings>,
    pub guard: Arc<Guard>,
    engine: Option<Arc<dyn Backend>>,
    /// Ours, and the user's own. Empty without an engine.
    engine_tools: Vec<Arc<Tool>>,
    pub(super) upstreams: Vec<Arc<Upstream>>,
    pub(super) parked: Parked,
    /// Which upstream listed each resource and prompt.
    pub(super) listed: Mutex<HashMap<String, Arc<Upstream>>>,
    changes: broadcast::Sender<Change>,
    /// Whether to leave out of the list the tools that a caller can never use.
    hides_denied: bool,
    /// Whether results over MCP leave out what a model gains nothing from.
    pub(super) is_compact: bool,
    shown: Shown,
    pub(super) interpreters: Interpreters,
    /// Those of the teams that have called this server.
    pub(super) teams: Mutex<HashMap<String, Arc<OnceCell<Arc<Self>>>>>,
}

#[derive(Default)]
pub struct Options {
    /// With this, the project's engine runs in this process, and others attach to it.
    pub claim: Option<Claim>,
    pub hide_denied: bool,
    pub compact: bool,
    pub shown: Shown,
}

impl Service {
    /// Waits for no server. Only a bad policy, profile or tool stops it from starting.
    pub fn start(settings: Arc<Settings>, options: Options) -> Result<Arc<Self>, Fault> {
        let service = Self::writing_to(Log::new(settings.audit_dir()), settings, options)?;
        reports::start_reporting(&service.settings);
        reports::checkpoint::start_signing(&service.settings);
        Ok(service)
    }

    pub(super) fn writing_to(
        log: Arc<Log>,
        settings: Arc<Settings>,
        options: Options,
    ) -> Result<Arc<Self>, Fault> {
        let has_engine = settings.engine.unwrap_or(true);
        let engine_tools = match has_engine {
            true => [
                tools::own_tools(),
                &user_tools::load(settings.scripts_dir.as_deref(), &tools::toolset().declared)?,
            ]
            .concat(),
            false => Vec::new(),
        };
        let rulebook = assembly::rulebook(&settings)?;
        let guard = Arc::new(assembly::guard_writing_to(log, &settings, rulebook));
        make_team_folders(&settings, &guard).map_err(|error| Fault::new(error.message))?;

        let changes = broadcast::Sender::new(16);
        let start =
            |config| Upstream::start(Clone::clone(config), &settings, &guard, changes.clone());
        let upstreams =
            settings.upstreams.iter().map(start).collect::<Result<_, _>>().map_err(Fault::new)?;
        let engine: Option<Arc<dyn Backend>> =
            match options.claim {
                _ if !has_engine => None,
                Some(claim) => {
                    let owner = Owner::start(
                        claim,
                        Arc::clone(&settings),
                        tools::toolset(),
                        Some(Arc::clone(&guard)),
                    );
                    Some(owner.map_err(|error| {
                        Fault::new(format!("cannot share the project: {error}"))
                    })?)
                }
                None => Some(Arc::new(Attached::new(
                    Arc::clone(&settings),
                    guard.watch_policy(),
                    guard.policy_files(),
                ))),
            };
        if options.hide_denied || options.shown != Shown::All {
            let (mut policy, changes) = (guard.watch_policy(), changes.clone());
            tokio::spawn(async move {
                while policy.changed().await.is_ok() {
                    let _ = changes.send(Change::Tools);
                }
            });
        }
        let (parked, listed, hides_denied) =
            (Parked::default(), Mutex::default(), options.hide_denied);
        Ok(Arc::new(Self {
            settings,
            guard,
            engine,
            engine_tools,
            upstreams,
            parked,
            listed,
            changes,
            hides_denied,
            is_compact: options.compact,
            shown: options.shown,
            interpreters: Interpreters::default(),
            teams: Mutex::default(),
        }))
    }

    /// Those that it was started with, but for the claim.
    pub(super) fn options(&self) -> Options {
        let (hide_denied, compact, shown) = (self.hides_denied, self.is_compact, self.shown);
        Options { claim: None, hide_denied, compact, shown }
    }

    /// Whoever has started this process.
    pub fn local_caller(&self, transport: Transport) -> Caller {
        Caller { team: self.settings.team_name(), ..Caller::new(&self.settings.who, transport) }
    }

    pub(super) fn started_teams(&self) -> Vec<Arc<Self>> {
        self.teams.lock().values().filter_map(|team| team.get().cloned()).collect()
    }

    /// To be awaited before a handshake, which has the upstreams' instructions.
    pub(super) async fn await_instructions(&self) {
        join_all(self.upstreams.iter().map(|upstream| upstream.await_instructions())).await;
    }

    /// Ours come first, since some clients show only the start.
    pub(super) fn instructions(&self) -> String {
        let ours = self.engine.iter().map(|_| TOOL_INSTRUCTIONS).chain([GUARD_INSTRUCTIONS]);
        let theirs = self.upstreams.iter().filter_map(|upstream| upstream.instructions());
        Vec::from_iter(ours.map(str::to_owned).chain(theirs)).join("\n\n")
    }

    pub(super) fn changes(&self) -> broadcast::Receiver<Change> {
        self.changes.subscribe()
    }

    /// Of two tools with one name, the earlier server's counts. Those for code come last.
    async fn all_tools(&self) -> Vec<Arc<Tool>> {
        let mut all = self.engine_tools.clone();
        for tools in join_all(self.upstreams.iter().map(|upstream| upstream.tools())).await {
            let (hidden, new): (Vec<_>, _) =
                tools.into_iter().partition(|t| all.iter().any(|a| a.name == t.name));
            if let Some(tool) = hidden.first() {
                tracing::warn!(
                    "{}: {} is taken by another server; set a `prefix`",
                    tool.server,
                    quoted(&tool.name)
                );
            }
            all.extend(new);
        }
        let is_free = |ours: &&Arc<Tool>| all.iter().all(|tool| tool.name != ours.name);
        all.extend(code::tools().iter().filter(is_free).cloned().collect::<Vec<_>>());
        all
    }

    /// The tools on offer to `who`. Calls to the others are still judged, and denied.
    pub async fn tools(&self, who: &str) -> Result<Vec<Arc<Tool>>, CallError> {
        let mut offered = Vec::new();
        for tool in self.all_tools().await {
            if !self.hides_denied || self.guard.could_use(who, &tool).await {
                offered.push(tool);
            }
        }
        // An empty list would pass for a server that has no tools.
        let failure = self.upstreams.iter().find_map(|upstream| upstream.why_unknown());
        failure.filter(|_| offered.iter().all(code::includes)).map_or(Ok(offered), Err)
    }

    /// Those of them that a model is shown. Without code, it could not reach the others.
    pub(super) async fn shown_tools(&self, who: &str) -> Result<Vec<Arc<Tool>>, CallError> {
        let mut tools = self.tools(who).await?;
        for needed in code::tools() {
            if !tools.iter().any(|tool| Arc::ptr_eq(tool, needed))
                || !self.guard.could_use(who, needed).await
            {
                return Ok(tools);
            }
        }
        tools.retain(|tool| self.shown.shows(tool));
        Ok(tools)
    }

    /// Fails with `not_found` for an unknown tool. Every failure is logged.
    pub async fn tool(&self, name: &str, caller: &Caller) -> Result<Arc<Tool>, CallError> {
        self.find(name)
            .await
            .inspect_err(|error| self.guard.record_malformed(caller, Some(name), error))
    }

    pub(super) fn engine_tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.engine_tools.iter().find(|tool| tool.name == name)
    }

    /// Without waiting for a server whose tools are not known yet.
    pub(super) fn known_upstream_tool(&self, name: &str) -> Option<Arc<Tool>> {
        let theirs = self.upstreams.iter().find_map(|upstream| upstream.known_tool(name));
        theirs.filter(|_| self.engine_tool(name).is_none())
    }

    pub(super) fn introduce(&self, caller: &Caller) {
        self.engine.iter().for_each(|engine| engine.introduce(caller));
    }

    pub(super) async fn find(&self, name: &str) -> Result<Arc<Tool>, CallError> {
        if let Some(own) = self.engine_tool(name) {
            return Ok(Arc::clone(own));
        }
        let mut failure = None;
        for upstream in &self.upstreams {
            match upstream.tool(name).await {
                Ok(Some(tool)) => return Ok(tool),
                Ok(None) => {}
                Err(error) => _ = failure.get_or_insert(error),
            }
        }
        if let Some(own) = code::tool(name) {
            return Ok(Arc::clone(own));
        }
        failure.map_or(Ok(()), Err)?;
        let tools = self.all_tools().await;
        let meant = nearest(name, tools.iter().map(|tool| tool.name.as_str()));
        let help = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        Err(CallError::not_found(format!("Unknown tool {}{help}", quoted(name))))
    }

    pub(super) fn backend(&self, tool: &Tool) -> Result<Arc<dyn Backend>, CallError> {
        let upstream = || self.upstreams.iter().find(|upstream| upstream.name() == tool.server);
        let backend = match tool.host {
            Host::Own => self.engine.clone(),
            _ => upstream().map(|upstream| Arc::clone(upstream) as Arc<dyn Backend>),
        };
        backend.ok_or_else(|| CallError::not_found("the tool's server is gone"))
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
        let own = self.engine.iter().map(|engine| (OWN_SERVER.to_owned(), engine.state()));
        own.chain(self.upstreams.iter().map(|upstream| (upstream.name(), upstream.state())))
            .collect()
    }

    pub async fn shut_down(&self) {
        let teams = self.started_teams();
        let engines = teams.iter().flat_map(|team| &team.engine).chain(&self.engine);
        let own = engines.map(|engine| engine.shut_down());
        join_all(own.chain(self.upstreams.iter().map(|upstream| upstream.shut_down()))).await;
        if let Err(error) = self.guard.log.sync().await {
            tracing::error!("{error}");
        }
    }
}

/// Those that its exports and its scripts write to. No one else knows when a team is new.
fn make_team_folders(settings: &Settings, guard: &Guard) -> Result<(), CallError> {
    let Some(files) = settings.team_files() else { return Ok(()) };
    if files.starts_with(&settings.common().project_location) {
        ProjectFolder::new(settings.common()).create_location()?;
    }
    let mut folders = guard.watch_policy().borrow().extra.write.clone();
    folders.push(files);
    let made = folders.iter().try_for_each(|folder| private_folder(folder));
    made.map_err(|error| CallError::failed("make the team's folder", error))
}
