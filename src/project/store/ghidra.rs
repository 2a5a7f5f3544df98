//! Ghidra's hold on the project, which begins with the first request that needs it.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use guard::error::{CallError, ErrorKind};
use policy::sandbox::Rules;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::ProjectFolder;
use super::folder::VIEW_NAME;
use super::running::ResidentJvm;
use crate::engine::{Jvm, Lent, Request};

pub struct Ghidra {
    resident: Arc<ResidentJvm>,
    folder: ProjectFolder,
    pub(super) rules: Rules,
    opened: OnceLock<Opened>,
    opening: Mutex<()>,
    closing: CancellationToken,
}

struct Opened {
    jvm: Arc<Jvm>,
    since: Instant,
    _view: Lent,
}

impl Ghidra {
    pub(super) fn new(
        resident: Arc<ResidentJvm>,
        folder: ProjectFolder,
        rules: Rules,
        closing: CancellationToken,
    ) -> Arc<Self> {
        let (opened, opening) = Default::default();
        Arc::new(Self { resident, folder, rules, opened, opening, closing })
    }

    /// The JVM, if it has been given the project. It may have died since.
    pub fn running(&self) -> Option<&Arc<Jvm>> {
        self.opened.get().map(|opened| &opened.jvm)
    }

    pub fn running_since(&self) -> Option<Instant> {
        self.opened.get().map(|opened| opened.since)
    }

    pub(super) fn has_died(&self) -> bool {
        self.running().is_some_and(|jvm| !jvm.is_alive())
    }

    pub(super) fn is_starting(&self) -> bool {
        self.opening.try_lock().is_err()
    }

    /// Starts the JVM if need be. A caller may give up on this: the start goes on without it.
    pub async fn jvm(self: &Arc<Self>) -> Result<Arc<Jvm>, CallError> {
        if let Some(jvm) = self.running() {
            return Ok(Arc::clone(jvm));
        }
        let ghidra = Arc::clone(self);
        let opening = tokio::spawn(async move { ghidra.open_once().await });
        opening.await.map_err(|error| CallError::failed("open the project", error))?
    }

    async fn open_once(&self) -> Result<Arc<Jvm>, CallError> {
        let _alone = self.opening.lock().await;
        if let Some(jvm) = self.running() {
            return Ok(Arc::clone(jvm));
        }
        let closed = || CallError::new(ErrorKind::Cancelled, "the project was closed; call again");
        // By now the JVM may serve a later session.
        if self.closing.is_cancelled() {
            return Err(closed());
        }
        match self.closing.run_until_cancelled(self.open()).await.unwrap_or_else(|| Err(closed())) {
            Ok(opened) => Ok(Arc::clone(&self.opened.get_or_init(|| opened).jvm)),
            Err(error) => {
                // It may have the project half open.
                self.resident.kill(error.clone()).await;
                Err(error)
            }
        }
    }

    /// Creates the project if need be.
    async fn open(&self) -> Result<Opened, CallError> {
        let (jvm, folder) = (self.resident.ensure(&self.folder, &self.rules).await?, &self.folder);
        if !folder.exists() {
            let template = jvm.scratch.new_folder()?.lend()?;
            open_project(&jvm, &template, true).await?;
            close_project(&jvm).await?;
            folder.adopt(&template.take_back()?).map_err(|error| folder.failed("create", error))?;
        }
        let view = jvm.scratch.new_folder()?;
        folder.show_in(&view).map_err(|error| folder.failed("open", error))?;
        let view = view.lend()?;
        open_project(&jvm, &view, false).await?;
        Ok(Opened { jvm, since: Instant::now(), _view: view })
    }

    /// From its end on, [`Self::running`] stays as it is.
    pub(super) async fn start_no_more(&self) {
        self.closing.cancel();
        drop(self.opening.lock().await);
    }
}

async fn open_project(jvm: &Jvm, view: &Lent, create: bool) -> Result<(), CallError> {
    let args = json!({"location": view.path(), "name": VIEW_NAME, "create": create});
    jvm.ask::<IgnoredAny>(Request::housekeeping("open_project", args)).await.map(drop)
}

pub(super) async fn close_project(jvm: &Jvm) -> Result<(), CallError> {
    jvm.ask::<IgnoredAny>(Request::housekeeping("close_project", json!({}))).await.map(drop)
}
