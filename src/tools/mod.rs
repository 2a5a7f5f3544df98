//! The tools, on our own engine.
//!
//! Ghidra does lookups, analysis, decompiling and edits. Patterns, paging, ranking, graph walks and
//! naming are done here, on tables that are kept until their program changes.

mod activity;
mod analyses;
pub(crate) mod args;
pub(crate) mod call_graph;
mod call_paths;
pub(crate) mod code;
pub(crate) mod code_search;
mod context;
mod corpus;
mod crashes;
mod diff;
mod dispatch;
mod edits;
mod history;
mod imports;
mod instructions;
mod listings;
pub(crate) mod memory;
mod naming;
mod notable;
mod overviews;
mod packing;
mod program;
mod programs;
mod ranking;
mod read_ahead;
mod recording;
mod restore;
mod scripted;
mod scripts;
mod source;
mod symbol_chains;
mod uploads;
mod xrefs;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

pub use self::activity::{EngineStatus, Task};
use self::context::Context;
pub use self::context::Project;
use self::dispatch::dispatch;
pub use self::naming::program_name;
pub(crate) use self::program::failure;
use crate::call::{Encoded, Reply, Work};
use crate::engine::{Entry, IfAbsent, Request, Witness, blocking};
use crate::error::CallError;
use crate::guard::{Backend, Permit};
use crate::resolve::{self, Inventory};
use crate::sandbox;
use crate::settings::Settings;

/// How long calls get to clear up after themselves once their JVMs are gone.
const CLEARING_UP: Duration = Duration::from_secs(5);

/// A project, as one of its users works on it.
pub struct Toolbox {
    pub project: Arc<Project>,
    pub terms: Terms,
}

/// What each user of a shared engine has its own of.
#[derive(Clone)]
pub struct Terms {
    pub settings: Arc<Settings>,
    /// For the JVMs that serve a single call.
    pub sandbox: sandbox::Rules,
    /// The number of an attached process.
    pub attached: Option<u64>,
}

impl Project {
    /// Starts Ghidra in the background if there is a project. Creates and locks nothing.
    pub fn warm_up(&self) {
        let resident = Arc::clone(&self.resident);
        tokio::spawn(async move { resident.warm_up().await });
    }

    /// The programs, for a guard to keep while the witness holds.
    pub fn lease_programs(&self) -> Option<(Vec<resolve::Program>, Witness)> {
        self.resident.lease_programs().map(|(entries, witness)| (for_resolving(&entries), witness))
    }

    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.resident.shut_down().await;
        self.tasks.close();
        let _ = tokio::time::timeout(CLEARING_UP, self.tasks.wait()).await;
    }
}

impl Toolbox {
    pub async fn run_encoded(&self, permit: Permit, work: Work) -> Result<Encoded, CallError> {
        // A call is never dropped half way, which could leave an edit made and its old answers
        // kept. It is a task of its own, and is cancelled when its caller stops waiting.
        self.project.crashes.refuse_if_deadly(&permit)?;
        let cancel = self.project.closing.child_token();
        let _if_dropped = cancel.clone().drop_guard();
        let own_work = Work { cancel: cancel.clone(), on_progress: work.on_progress };
        let cx =
            Context::new(Arc::clone(&self.project), self.terms.clone(), Arc::new(permit), own_work);
        let mut task = self.project.tasks.spawn(async move {
            let _listed = cx.project.activity.list(&cx);
            let result = Box::pin(dispatch(&cx)).await;
            cx.project.crashes.note(|| crashes::identity(&cx.permit), &result);
            result
        });
        let finished = match work.cancel.run_until_cancelled(&mut task).await {
            Some(finished) => finished,
            None => {
                cancel.cancel();
                task.await
            }
        };
        finished.map_err(|error| CallError::failed("finish the call", error))?
    }
}

#[async_trait]
impl Backend for Toolbox {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        self.run_encoded(permit, work).await?.decode()
    }

    fn state(&self) -> &'static str {
        self.project.state()
    }

    async fn shut_down(&self) {
        self.project.shut_down().await;
    }
}

#[async_trait]
impl Inventory for Toolbox {
    async fn programs(&self) -> Result<Vec<resolve::Program>, CallError> {
        Ok(for_resolving(&self.project.resident.programs().await?))
    }

    fn program_name(&self, file: &Path) -> String {
        naming::program_name(file, self.terms.settings.chat_uploads_dir.as_deref())
    }

    async fn bundled_script(&self, name: &str) -> Result<Option<Vec<u8>>, CallError> {
        let ghidra = self.project.resident.launcher.installation().await?.ghidra.clone();
        let name = name.to_owned();
        let failed = |error| CallError::failed("look among Ghidra's scripts", error);
        blocking(move || ghidra.bundled_script(&name).map_err(failed)).await
    }

    async fn replaces_type(&self, program: &str, edit: &Value) -> Result<bool, CallError> {
        let (Project { resident, analyses, .. }, settings) = (&*self.project, &self.terms.settings);
        analyses.refuse_if_running(program)?;
        if !resident.programs().await?.iter().any(|entry| entry.name == program) {
            return Ok(false);
        }
        let session = resident.session(IfAbsent::Fail).await?;
        let args = json!({"program": program, "edits": [edit]});
        let request =
            Request::new("replaced_types", args, &Work::default(), settings.query_timeout);
        let replaced: Vec<Option<String>> = session.jvm.ask(request).await?.value;
        Ok(replaced.iter().any(Option::is_some))
    }
}

fn for_resolving(entries: &[Entry]) -> Vec<resolve::Program> {
    let program =
        |entry: &Entry| resolve::Program { name: entry.name.clone(), origin: entry.origin.clone() };
    entries.iter().map(program).collect()
}
