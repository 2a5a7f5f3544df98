//! When the project is open: taking its lock, and letting go of it.

use std::fs;
use std::sync::{Arc, Weak};
use std::time::Duration;

use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::ghidra::Ghidra;
use super::index::Index;
use super::lock::ProjectLock;
use super::running::ResidentJvm;
use super::{Cache, Entry, ProjectFolder, RemotePrograms, Seats, Session, Witness, lock};
use crate::config::settings::Settings;
use crate::engine::{Jvm, Launcher};

const LOCK_RETRY: Duration = Duration::from_millis(100);
const IDLE_CHECK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum IfAbsent {
    Create,
    Fail,
}

pub struct Resident {
    pub launcher: Arc<Launcher>,
    jvm: Arc<ResidentJvm>,
    pub folder: ProjectFolder,
    settings: Arc<Settings>,
    /// All that a call needs while the project is open. Sessions are handed out from here alone,
    /// so one that has no other holder can be closed.
    open: Mutex<Option<Open>>,
    /// Held through every slow change: opening and closing.
    state: tokio::sync::Mutex<State>,
    closing: CancellationToken,
}

struct Open {
    session: Arc<Session>,
    last_used: Instant,
}

#[derive(Eq, PartialEq)]
enum Closed {
    ForGood,
    /// Its JVM ended before it could save them.
    WithEditsUnsaved,
}

/// The project's lock, while this process has it.
type State = Option<ProjectLock>;

impl Resident {
    pub fn new(settings: Arc<Settings>, launcher: Launcher) -> Arc<Self> {
        let launcher = Arc::new(launcher);
        Arc::new(Self {
            jvm: Arc::new(ResidentJvm::new(Arc::clone(&launcher), Seats::of(&settings))),
            launcher,
            folder: ProjectFolder::new(&settings),
            settings,
            open: Mutex::default(),
            state: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
        })
    }

    /// How many resident JVMs this process has started.
    pub fn starts(&self) -> usize {
        self.jvm.starts()
    }

    /// `stopped`, `starting`, `ready` or `stuck`. Never waits.
    pub fn state(&self) -> &'static str {
        let is_starting = match &*self.open.lock() {
            Some(open) => open.session.ghidra.is_starting(),
            None => self.state.try_lock().is_err(),
        };
        if is_starting { "starting" } else { self.jvm().map_or("stopped", |jvm| jvm.state()) }
    }

    /// The JVM, if one is up. Never waits.
    pub fn jvm(&self) -> Option<Arc<Jvm>> {
        self.jvm.alive()
    }

    /// How many answers are kept about the open project. Never waits.
    pub fn kept_answers(&self) -> Option<usize> {
        self.open.lock().as_ref().map(|open| open.session.cache.count())
    }

    /// Frees the project, once the calls that use it have ended or `patience` has. Says if it did.
    pub async fn let_go(&self, patience: Duration) -> bool {
        let since = Instant::now();
        while self.open.lock().is_some() {
            let mut state = self.state.lock().await;
            let unused = self.open.lock().take_if(|open| Arc::strong_count(&open.session) == 1);
            match unused {
                Some(open) => self.release(&mut state, open.session).await,
                None if since.elapsed() >= patience => return false,
                None => {
                    drop(state);
                    sleep(LOCK_RETRY).await;
                }
            }
        }
        true
    }

    pub fn has_seat(&self) -> bool {
        self.jvm.has_seat()
    }

    /// Frees the project and ends its JVM, unless a call is using them.
    pub async fn retire(&self) {
        let mut state = self.state.lock().await;
        let unused = self.open.lock().take_if(|open| Arc::strong_count(&open.session) == 1);
        if let Some(open) = unused {
            self.release(&mut state, open.session).await;
        }
        if self.open.lock().is_none() {
            self.jvm.kill(CallError::cancelled()).await;
        }
    }

    /// Every program, without Ghidra if the project has not changed since it was last listed.
    pub async fn programs(self: &Arc<Self>) -> Result<Arc<[Entry]>, CallError> {
        if let Some(open) = self.open.lock().as_ref().filter(|open| !open.session.ghidra.has_died())
        {
            return Ok(open.session.programs());
        }
        if !self.folder.exists() {
            return Ok(Arc::default());
        }
        match Index::current(&self.folder)? {
            Some(index) => Ok(RemotePrograms::load(&self.folder)?.beside(index.programs).into()),
            None => Ok(self.session(IfAbsent::Fail).await?.programs()),
        }
    }

    /// None unless the project is open, as other tools may then change it unseen.
    pub fn lease_programs(&self) -> Option<(Arc<[Entry]>, Witness)> {
        let open = self.open.lock();
        open.as_ref().filter(|open| !open.session.ghidra.has_died())?.session.lease_programs()
    }

    /// The open project. A caller may give up on this: the opening goes on without it.
    pub async fn session(self: &Arc<Self>, if_absent: IfAbsent) -> Result<Arc<Session>, CallError> {
        if let Some(session) = self.usable_session() {
            return Ok(session);
        }
        let resident = Arc::clone(self);
        let opening = tokio::spawn(async move { resident.reopen(if_absent).await });
        opening.await.map_err(|error| CallError::failed("open the project", error))?
    }

    fn usable_session(&self) -> Option<Arc<Session>> {
        let mut open = self.open.lock();
        let open = open.as_mut().filter(|open| self.is_usable(open))?;
        open.last_used = Instant::now();
        Some(Arc::clone(&open.session))
    }

    fn is_usable(&self, open: &Open) -> bool {
        !open.session.ghidra.has_died() && open.session.ghidra.rules == *self.launcher.rules()
    }

    async fn reopen(self: Arc<Self>, if_absent: IfAbsent) -> Result<Arc<Session>, CallError> {
        let waiting_since = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(session) = self.usable_session() {
            return Ok(session);
        }
        let unusable = self.open.lock().take();
        if let Some(open) = unusable {
            self.close(open.session).await;
        }
        let locking = self.lock(&mut state, if_absent, waiting_since);
        let locked = self.closing.run_until_cancelled(locking).await;
        let opened = match locked.unwrap_or_else(|| Err(shutting_down())) {
            Ok(()) => self.open_locked(self.closing.child_token()).await,
            Err(error) => Err(error),
        };
        let session = Arc::new(opened.inspect_err(|_| *state = None)?);
        *self.open.lock() = Some(Open { session: Arc::clone(&session), last_used: Instant::now() });
        tokio::spawn(Arc::clone(&self).release_when_idle(Arc::downgrade(&session)));
        Ok(session)
    }

    async fn lock(
        &self,
        state: &mut State,
        if_absent: IfAbsent,
        waiting_since: Instant,
    ) -> Result<(), CallError> {
        let may_open = || match if_absent == IfAbsent::Create || self.folder.exists() {
            true => Ok(()),
            false => Err(CallError::not_found("there is no project yet; import a binary first")),
        };
        self.launcher.installation().await?;
        may_open()?;
        self.folder.create_location()?;
        if state.is_none() {
            *state = Some(self.wait_for_lock(waiting_since).await?);
        }
        may_open()?;
        let created = fs::create_dir_all(self.folder.database());
        created.map_err(|error| self.folder.failed("create", error))
    }

    async fn open_locked(&self, closing: CancellationToken) -> Result<Session, CallError> {
        let (folder, rules) = (self.folder.clone(), self.launcher.rules().clone());
        let cache = Arc::new(Cache::new(folder.clone(), self.launcher.engine_identity().await?));
        let ghidra = Ghidra::new(Arc::clone(&self.jvm), folder.clone(), rules, closing.clone());
        let opened = closing.run_until_cancelled(Session::open(Arc::clone(&ghidra), folder, cache));
        let opened = opened.await.unwrap_or_else(|| Err(shutting_down()));
        if let Err(error) = &opened {
            // The JVM may have the project half open, so it goes before the lock does.
            ghidra.start_no_more().await;
            self.jvm.kill(error.clone()).await;
        }
        opened
    }

    async fn wait_for_lock(&self, since: Instant) -> Result<ProjectLock, CallError> {
        loop {
            match ProjectLock::try_take(&self.folder) {
                Ok(Some(lock)) => return Ok(lock),
                Ok(None) if since.elapsed() < self.settings.project_lock_wait => {
                    sleep(LOCK_RETRY).await;
                }
                Ok(None) => return Err(lock::busy(&self.folder)),
                Err(error) => return Err(self.folder.failed("lock", error)),
            }
        }
    }

    async fn release_when_idle(self: Arc<Self>, session: Weak<Session>) {
        loop {
            sleep(IDLE_CHECK).await;
            let mut state = self.state.lock().await;
            let idle = match &mut *self.open.lock() {
                Some(open) if Arc::as_ptr(&open.session) != session.as_ptr() => return,
                None => return,
                slot => slot.take_if(|open| {
                    if Arc::strong_count(&open.session) > 1 {
                        open.last_used = Instant::now();
                        return !self.is_usable(open);
                    }
                    !self.is_usable(open) || open.last_used.elapsed() >= self.settings.release_after
                }),
            };
            if let Some(open) = idle {
                return self.release(&mut state, open.session).await;
            }
        }
    }

    /// Closes the project, and unlocks it once its files hold every edit.
    async fn release(&self, state: &mut State, session: Arc<Session>) {
        if self.close(session).await == Closed::WithEditsUnsaved {
            match self.open_locked(CancellationToken::new()).await {
                Ok(session) => _ = self.close(Arc::new(session)).await,
                Err(error) => tracing::warn!("some edits stay in their journal: {error}"),
            }
        }
        *state = None;
    }

    /// If calls still use the project, they end with their JVM.
    async fn close(&self, session: Arc<Session>) -> Closed {
        session.end_lease();
        session.ghidra.start_no_more().await;
        if Arc::strong_count(&session) == 1 && session.close().await.is_ok() {
            session.cache.write_backlogs().await;
            return Closed::ForGood;
        }
        let message = "Ghidra was restarted because its sandbox rules changed; call again";
        let because = match self.closing.is_cancelled() {
            true => shutting_down(),
            false => CallError::new(ErrorKind::GhidraError, message),
        };
        self.jvm.kill(because).await;
        let may_lack_edits = session.journal.shut().await;
        session.cache.write_backlogs().await;
        if may_lack_edits { Closed::WithEditsUnsaved } else { Closed::ForGood }
    }

    /// Removes the project, which the caller found empty, unless another call is using it.
    pub async fn remove_project(&self, session: Arc<Session>) -> Result<bool, CallError> {
        let mut state = self.state.lock().await;
        let unused = self.open.lock().take_if(|open| {
            Arc::ptr_eq(&open.session, &session)
                && Arc::strong_count(&session) == 2
                && session.programs().is_empty()
        });
        if unused.is_none() {
            return Ok(false);
        }
        let lock = state.take();
        self.jvm.kill(CallError::cancelled()).await;
        self.folder.remove().map_err(|error| self.folder.failed("remove", error))?;
        drop(lock);
        Ok(true)
    }

    pub async fn shut_down(&self) {
        self.closing.cancel();
        let mut state = self.state.lock().await;
        let open = self.open.lock().take();
        if let Some(open) = open {
            self.release(&mut state, open.session).await;
        }
        self.jvm.kill(shutting_down()).await;
    }
}

fn shutting_down() -> CallError {
    CallError::new(ErrorKind::Cancelled, "the server is shutting down")
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::path::Path;

    use policy::sandbox::Rules;

    use super::*;

    fn resident(root: &Path, config: &str) -> Arc<Resident> {
        let settings = Settings::inside(root, config);
        let (_, rules) = tokio::sync::watch::channel(Rules::default());
        let resident = Resident::new(Arc::clone(&settings), Launcher::new(settings, rules));
        fs::create_dir_all(resident.folder.database()).unwrap();
        resident
    }

    #[tokio::test(start_paused = true)]
    async fn a_held_project_is_waited_for_as_long_as_is_set() {
        let root = tempfile::tempdir().unwrap();
        let resident = resident(root.path(), "project_lock_wait_s = 7");
        let folder = &resident.folder;
        let held = File::create(folder.location().join(format!(".{}.ghmcp.lock", folder.name())));
        let held = held.unwrap();
        held.lock().unwrap();
        let wait = async || {
            let since = Instant::now();
            let refusal = resident.wait_for_lock(since).await.err().map(|error| error.kind);
            (refusal, since.elapsed().as_secs())
        };
        assert_eq!(wait().await, (Some(ErrorKind::Busy), 7));

        let let_go = async {
            sleep(Duration::from_secs(6)).await;
            held.unlock().unwrap();
        };
        assert_eq!(tokio::join!(wait(), let_go).0, (None, 6));
    }

    #[tokio::test(start_paused = true)]
    async fn a_jvm_is_not_ready_until_its_cancelled_work_has_stopped() {
        let root = tempfile::tempdir().unwrap();
        let resident = resident(root.path(), "");
        // It takes the cancel, and then answers nothing until another request comes.
        let script = r#"read -r _; read -r _; printf '{"id":1}\n{"id":2}\n'"#;
        let (jvm, work) = (Arc::new(Jvm::answering(script)), guard::call::Work::default());
        resident.jvm.adopt(Arc::clone(&jvm), &resident.folder).await;
        let ask = async |work| {
            let request =
                crate::engine::Request::new("any", ().into(), work, Duration::from_hours(1));
            jvm.ask::<()>(request).await.unwrap();
        };
        let uncancelled = guard::call::Work::default();
        let watch = async {
            work.cancel.cancel();
            sleep(Duration::from_secs(3)).await;
            let state = resident.state();
            // The answers come in real time, which a paused clock would outrun.
            tokio::time::resume();
            ask(&uncancelled).await;
            state
        };
        let ((), meanwhile) = tokio::join!(biased; ask(&work), watch);
        assert_eq!([meanwhile, resident.state()], ["stuck", "ready"]);
    }

    #[tokio::test]
    async fn a_project_is_released_once_it_has_been_idle_for_as_long_as_is_set() {
        let root = tempfile::tempdir().unwrap();
        let resident = resident(root.path(), "release_s = 30");
        File::create(resident.folder.database().join("project.prp")).unwrap();
        let answers = r#"for n in 1 2 3 4; do echo '{"id":'$n',"ok":[]}'; read -r _; done"#;
        let (jvm, folder) = (Arc::clone(&resident.jvm), resident.folder.clone());
        jvm.adopt(Arc::new(Jvm::answering(answers)), &folder).await;
        let ghidra = Ghidra::new(jvm, folder.clone(), Rules::default(), CancellationToken::new());
        let cache = Arc::new(Cache::new(folder.clone(), "us".into()));
        let session = Session::open(ghidra, folder, cache).await;
        let session = Arc::new(session.unwrap());

        tokio::time::pause();
        let last_used = Instant::now();
        *resident.open.lock() = Some(Open { session: Arc::clone(&session), last_used });
        tokio::spawn(Arc::clone(&resident).release_when_idle(Arc::downgrade(&session)));
        let is_open_after = async |seconds| {
            sleep(Duration::from_secs(seconds)).await;
            resident.open.lock().is_some()
        };
        assert!(is_open_after(100).await, "a call is using it");
        drop(session);
        assert!(is_open_after(29).await);
        assert!(resident.usable_session().is_some());
        assert_eq!([is_open_after(29).await, is_open_after(2).await], [true, false]);
    }
}
