//! The project while it is open.

use std::sync::Arc;

use guard::call::Work;
use guard::error::CallError;
use guard::resolve::Identity;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::folder::VIEW_NAME;
use super::index::{Index, identify};
use super::lease::{Lease, Witness};
use super::{Cache, Entry, ProjectFolder};
use crate::engine::{GRACE, Jvm, Lent, Request, blocking};

/// The project stays open, and locked against other processes, while anyone holds this.
pub struct Session {
    pub jvm: Arc<Jvm>,
    pub cache: Arc<Cache>,
    folder: ProjectFolder,
    programs: Mutex<Arc<[Entry]>>,
    /// Lasts while `programs` stays as it is.
    lease: Mutex<Option<Lease>>,
    /// The index as it is on disk. Held while listing, so that an older list never wins.
    stored: tokio::sync::Mutex<Index>,
    background: TaskTracker,
    closing: CancellationToken,
    _view: Lent,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl Session {
    /// Opens the project, after creating it if need be. The caller holds its lock.
    pub(super) async fn open(
        jvm: Arc<Jvm>,
        folder: ProjectFolder,
        cache: Arc<Cache>,
    ) -> Result<Self, CallError> {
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

        let stored = Index::current(&folder)?.unwrap_or_default().into();
        let (programs, lease, background, closing) = Default::default();
        let session =
            Self { jvm, cache, folder, programs, lease, stored, background, closing, _view: view };
        session.list_again().await?;
        Ok(session)
    }

    /// Every program, sorted by name.
    pub fn programs(&self) -> Arc<[Entry]> {
        self.programs.lock().clone()
    }

    /// The same, with a witness that they have not changed.
    pub(super) fn lease_programs(&self) -> Option<(Arc<[Entry]>, Witness)> {
        let mut lease = self.lease.lock();
        *lease = lease.take().or_else(|| Lease::new().ok());
        Some((self.programs(), lease.as_ref()?.witness().ok()?))
    }

    pub(super) fn end_lease(&self) {
        *self.lease.lock() = None;
    }

    pub fn has(&self, program: &str) -> bool {
        self.programs.lock().iter().any(|entry| entry.name == program)
    }

    pub fn entry(&self, program: &str) -> Option<Entry> {
        self.programs.lock().iter().find(|entry| entry.name == program).cloned()
    }

    pub fn identity(&self, program: &str) -> Option<Identity> {
        self.programs.lock().iter().find(|entry| entry.name == program).map(Entry::identity)
    }

    /// Asks Ghidra for the programs and stores the index. Returns the project's fingerprint.
    pub async fn list_again(&self) -> Result<String, CallError> {
        let mut stored = self.stored.lock().await;
        let fingerprint = self.folder.fingerprint();
        let listing = Request::housekeeping("programs", json!({}));
        let listed = self.jvm.ask(listing).await.inspect_err(|_| self.end_lease());
        let mut programs: Vec<Entry> = listed?.value;
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        identify(&mut programs);
        *self.programs.lock() = programs.as_slice().into();
        self.end_lease();

        let index = Index { fingerprint: fingerprint.clone(), programs };
        if *stored != index {
            let folder = self.folder.clone();
            // Without its index the project is only slower to list, so the call stands.
            match blocking(move || Ok(index.store(&folder).map(|()| index))).await? {
                Ok(index) => *stored = index,
                Err(error) => tracing::warn!("{}", self.folder.failed("index", error)),
            }
        }
        Ok(fingerprint)
    }

    /// Starts work that is cancelled when the result is dropped, or when the project closes.
    pub fn in_background<F>(&self, start: impl FnOnce(Work) -> F) -> DropGuard
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let cancel = self.closing.child_token();
        self.background.spawn(start(Work { cancel: cancel.clone(), on_progress: None }));
        cancel.drop_guard()
    }

    /// Returns the fingerprint of the project that the cache is true to.
    pub(super) async fn close(&self) -> Result<String, CallError> {
        self.closing.cancel();
        self.background.close();
        let stopped = tokio::time::timeout(GRACE, self.background.wait()).await;
        stopped.map_err(|error| CallError::failed("stop the work in the background", error))?;
        let fingerprint = self.list_again().await?;
        close_project(&self.jvm).await?;
        Ok(fingerprint)
    }
}

async fn open_project(jvm: &Jvm, view: &Lent, create: bool) -> Result<(), CallError> {
    let args = json!({"location": view.path(), "name": VIEW_NAME, "create": create});
    jvm.ask::<IgnoredAny>(Request::housekeeping("open_project", args)).await.map(drop)
}

async fn close_project(jvm: &Jvm) -> Result<(), CallError> {
    jvm.ask::<IgnoredAny>(Request::housekeeping("close_project", json!({}))).await.map(drop)
}
