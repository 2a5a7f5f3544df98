//! Our tools, as a guard has them: through the project's owner.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use guard::call::{Caller, Reply, Work};
use guard::error::CallError;
use guard::resolve::{Identity, Input, Inventory, Placement, Program, Rehearsal};
use guard::{Backend, Permit};
use parking_lot::Mutex;
use policy::sandbox::Rules;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::protocol::OwnSettings;
use super::{Ask, Client, Link, spawn};
use crate::config::settings::Settings;
use crate::project::label;
use crate::project::naming::Content;
use crate::project::purging::Remains;
use crate::project::store::ProjectFolder;
use crate::project::{containers, naming};

const LEAVING: Duration = Duration::from_secs(30);

pub struct Attached {
    settings: Arc<Settings>,
    rules: watch::Receiver<Rules>,
    client: Mutex<Client>,
    link: Mutex<Option<Arc<Link>>>,
    /// Held while attaching. True once this guard has left for good.
    has_left: tokio::sync::Mutex<bool>,
}

impl Attached {
    /// Attaches at the first call that needs the project. `policy` names the policy's files.
    pub fn new(
        settings: Arc<Settings>,
        rules: watch::Receiver<Rules>,
        policy: Vec<String>,
    ) -> Self {
        let client = Client {
            who: settings.who.clone(),
            client: None,
            harness: None,
            workspace: settings.workspace.clone(),
            policy,
            settings: OwnSettings::of(&settings),
        };
        Self {
            settings,
            rules,
            client: client.into(),
            link: Mutex::default(),
            has_left: false.into(),
        }
    }

    pub async fn remains(&self, program: &str) -> Result<Remains, CallError> {
        self.ask(Ask::Remains(program.to_owned())).await
    }

    pub async fn purge(&self, remains: Remains) -> Result<(), CallError> {
        self.ask(Ask::Purge(remains)).await
    }

    fn open_link(&self) -> Option<Arc<Link>> {
        self.link.lock().clone().filter(|link| link.is_open())
    }

    async fn link(&self) -> Result<Arc<Link>, CallError> {
        if let Some(link) = self.open_link() {
            return Ok(link);
        }
        let has_left = self.has_left.lock().await;
        if *has_left {
            return Err(CallError::cancelled());
        }
        if let Some(link) = self.open_link() {
            return Ok(link);
        }
        let client = self.client.lock().clone();
        let link = Arc::new(spawn::attach(&self.settings, &client).await?);
        if link.greeting.differs {
            tracing::warn!(
                "the project's engine is in use with another Ghidra, heap or idle time, which stay until `ghidra-guard stop`"
            );
        }
        *self.link.lock() = Some(Arc::clone(&link));
        self.send_labels();
        Ok(link)
    }

    fn send_labels(&self) {
        let Client { client, harness, .. } = self.client.lock().clone();
        self.open_link().inspect(|link| link.tell(0, Ask::Introduce { client, harness }));
    }

    fn sandbox(&self) -> Option<Rules> {
        Some(self.rules.borrow().clone())
    }

    async fn ask<T: DeserializeOwned>(&self, ask: Ask) -> Result<T, CallError> {
        self.link().await?.ask(ask, self.sandbox()).await
    }
}

#[async_trait]
impl Backend for Attached {
    async fn run(&self, permit: Permit, work: Work) -> Result<Reply, CallError> {
        let link = work
            .cancel
            .run_until_cancelled(self.link())
            .await
            .ok_or_else(CallError::cancelled)??;
        let (permit, files) = permit.forward(link.greeting.has_policy);
        link.exchange(Ask::Run(permit.into()), self.sandbox(), files, &work).await
    }

    fn state(&self) -> &'static str {
        if self.open_link().is_some() { "ready" } else { "stopped" }
    }

    fn introduce(&self, caller: &Caller) {
        let mut client = self.client.lock();
        (client.client, client.harness) = (caller.client.clone(), caller.harness.clone());
        drop(client);
        self.send_labels();
    }

    async fn shut_down(&self) {
        let leave = async {
            *self.has_left.lock().await = true;
            let link = self.link.lock().take()?;
            link.ask::<()>(Ask::Leave, None).await.ok()
        };
        let _ = tokio::time::timeout(LEAVING, leave).await;
    }
}

#[async_trait]
impl Inventory for Attached {
    async fn programs(&self) -> Result<Vec<Program>, CallError> {
        if let Some(programs) = self.open_link().and_then(|link| link.leased_programs()) {
            return Ok(programs);
        }
        if self.open_link().is_none() && !ProjectFolder::new(&self.settings).exists() {
            return Ok(Vec::new());
        }
        match self.ask(Ask::Programs).await {
            // The owner may have ended a moment ago, and nothing has been changed yet.
            Err(_) if self.link.lock().as_ref().is_some_and(|link| !link.is_open()) => {
                self.ask(Ask::Programs).await
            }
            programs => programs,
        }
    }

    fn program_name(&self, file: &Path) -> String {
        naming::program_name(file, self.settings.chat_uploads_dir.as_deref())
    }

    async fn history(&self, name: &str) -> Result<Option<Identity>, CallError> {
        label::history_named(&ProjectFolder::new(&self.settings), name, &self.programs().await?)
    }

    fn place(&self, name: &str, is_chosen: bool, file: &Input, programs: &[Program]) -> Placement {
        naming::place(name, is_chosen, Content::of(file), programs)
    }

    fn member(&self, container: &File, name: &str) -> Result<Option<File>, CallError> {
        containers::member(container, name)
    }

    async fn bundled_script(&self, name: &str) -> Result<Option<Vec<u8>>, CallError> {
        self.ask(Ask::BundledScript(name.to_owned())).await
    }

    async fn replaces_types(&self, rehearsal: &Rehearsal) -> Result<Vec<bool>, CallError> {
        self.ask(Ask::ReplacesTypes(rehearsal.clone())).await
    }
}
