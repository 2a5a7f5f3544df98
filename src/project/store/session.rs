//! The project while it is open.

use std::sync::Arc;

use guard::call::Work;
use guard::error::CallError;
use guard::resolve::Identity;
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::ghidra::{Ghidra, close_project};
use super::index::{Index, identify};
use super::journal::Journal;
use super::lease::{Lease, Witness};
use super::{Cache, Entry, ProjectFolder, RemoteProgram, RemotePrograms, recovery};
use crate::engine::{GRACE, Request, blocking};

/// The project stays open, and locked against other processes, while anyone holds this.
pub struct Session {
    pub ghidra: Arc<Ghidra>,
    pub cache: Arc<Cache>,
    pub journal: Arc<Journal>,
    pub remote: Arc<RemotePrograms>,
    folder: ProjectFolder,
    programs: Mutex<Arc<[Entry]>>,
    /// Lasts while `programs` stays as it is.
    lease: Mutex<Option<Lease>>,
    /// The index as it is on disk. Held while listing, so that an older list never wins.
    stored: tokio::sync::Mutex<Index>,
    background: TaskTracker,
    closing: CancellationToken,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl Session {
    /// Opens the project, after creating it if need be. The caller holds its lock. Ghidra is left
    /// out of it if the stored index says all there is to know.
    pub(super) async fn open(
        ghidra: Arc<Ghidra>,
        folder: ProjectFolder,
        cache: Arc<Cache>,
    ) -> Result<Self, CallError> {
        let index = Index::current(&folder)?;
        let says_all = |index: &Index| {
            folder.exists()
                && index.programs.iter().all(|entry| entry.revision.is_some())
                && recovery::journals(&folder).is_empty()
        };
        let (needs_ghidra, index) =
            (!index.as_ref().is_some_and(says_all), index.unwrap_or_default());
        let (lease, background, closing) = Default::default();
        let remote = Arc::new(RemotePrograms::load(&folder)?);
        let session = Self {
            programs: Mutex::new(remote.beside(index.programs.clone()).into()),
            journal: Arc::new(Journal::new(folder.clone())),
            stored: index.into(),
            ghidra,
            cache,
            remote,
            folder,
            lease,
            background,
            closing,
        };
        if needs_ghidra {
            session.list_again().await?;
            let jvm = session.ghidra.jvm().await?;
            session.journal.recover(&jvm, &session.programs()).await?;
        }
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

    fn find<T>(&self, program: &str, take: impl FnOnce(&Entry) -> T) -> Option<T> {
        let programs = self.programs.lock();
        let nth = programs.binary_search_by(|entry| entry.name.as_str().cmp(program)).ok()?;
        programs.get(nth).map(take)
    }

    pub fn has(&self, program: &str) -> bool {
        self.find(program, |_| ()).is_some()
    }

    pub fn has_id(&self, program: &str, id: &str) -> bool {
        self.find(program, |entry| entry.id() == id) == Some(true)
    }

    pub fn lacks_origin(&self, program: &str) -> bool {
        self.find(program, |entry| entry.origin.is_none()) == Some(true)
    }

    pub fn entry(&self, program: &str) -> Option<Entry> {
        self.find(program, Entry::clone)
    }

    /// That of the program's file, when the programs were last listed.
    pub fn revision(&self, program: &str) -> Option<String> {
        self.find(program, |entry| entry.revision.clone())?
    }

    pub fn identity(&self, program: &str) -> Option<Identity> {
        self.find(program, Entry::identity)
    }

    /// Makes it one of the project's programs. The caller has its name's turn to write.
    pub async fn adopt(&self, program: RemoteProgram) -> Result<(), CallError> {
        let (_listing, remote) = (self.stored.lock().await, Arc::clone(&self.remote));
        blocking(move || remote.add(program)).await?;
        self.publish(self.programs().to_vec());
        Ok(())
    }

    /// Says whether it was a remote program. The caller has its turn to write.
    pub async fn disown(&self, name: &str) -> Result<bool, CallError> {
        let (_fetching, _listing) =
            (self.remote.turn_to_fetch(name).await, self.stored.lock().await);
        let is_remote = self.remote.has(name);
        if is_remote {
            self.remote.remove(name)?;
            self.publish(self.programs().iter().filter(|it| it.name != name).cloned().collect());
        }
        Ok(is_remote)
    }

    fn publish(&self, programs: Vec<Entry>) {
        *self.programs.lock() = self.remote.beside(programs).into();
        self.end_lease();
    }

    /// Asks Ghidra for the programs and stores the index.
    pub async fn list_again(&self) -> Result<(), CallError> {
        let jvm = self.ghidra.jvm().await?;
        let mut stored = self.stored.lock().await;
        let fingerprint = self.folder.fingerprint();
        let listing = Request::housekeeping("programs", json!({}));
        let listed = jvm.ask(listing).await.inspect_err(|_| self.end_lease());
        let mut programs: Vec<Entry> = listed?.value;
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        identify(&mut programs);
        let fetched = self.remote.make_way_for(&programs);
        self.publish(programs.clone());
        fetched?;

        let index = Index { fingerprint, programs };
        if *stored != index {
            let folder = self.folder.clone();
            // Without its index the project is only slower to list, so the call stands.
            match blocking(move || Ok(index.store(&folder).map(|()| index))).await? {
                Ok(index) => *stored = index,
                Err(error) => tracing::warn!("{}", self.folder.failed("index", error)),
            }
        }
        Ok(())
    }

    /// The same, when a failure must not pass for that of the change.
    pub async fn list_after_a_save(&self) -> Result<(), CallError> {
        self.list_again().await.map_err(saved_all_the_same)
    }

    /// Starts work that is cancelled when the project closes.
    pub fn in_background<F>(&self, start: impl FnOnce(Work) -> F)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.background.spawn(start(Work { cancel: self.closing.clone(), on_progress: None }));
    }

    /// Saves all that can be.
    pub(super) async fn close(&self) -> Result<(), CallError> {
        self.closing.cancel();
        self.background.close();
        let stopped = tokio::time::timeout(GRACE, self.background.wait()).await;
        stopped.map_err(|error| CallError::failed("stop the work in the background", error))?;
        let Some(jvm) = self.ghidra.running() else { return Ok(()) };
        self.journal.conclude_all(jvm).await;
        self.list_again().await?;
        close_project(jvm).await
    }
}

/// Repeating an undo or a script would make another change.
pub fn saved_all_the_same(mut error: CallError) -> CallError {
    error.message += ". But the change was saved before that, so do not repeat the call";
    error
}
