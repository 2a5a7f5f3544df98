//! What is done while no call runs.

use std::sync::{Arc, Weak};
use std::time::Duration;

use guard::call::Work;
use parking_lot::Mutex;
use policy::text::quoted;

use super::activity::Activity;
use super::read_ahead::{Deadly, ReadAhead};
use super::reader::Reader;
use super::store::{Cache, Ghidra, Journal, Session, Turns};

/// A call that arrives during a save may have to wait for it, so that begins only in a real pause.
const PAUSE_TO_SAVE: Duration = Duration::from_secs(2);

pub struct Idle {
    activity: Arc<Activity>,
    writers: Arc<Turns<String>>,
    cores: usize,
    deadly: Deadly,
    attended: Mutex<Option<(Weak<Session>, Arc<ReadAhead>)>>,
}

/// It has no hold on the project, which may close at any time.
struct Saver {
    idle: Arc<Idle>,
    ghidra: Arc<Ghidra>,
    journal: Arc<Journal>,
    cache: Arc<Cache>,
}

impl Idle {
    pub fn new(activity: Arc<Activity>, writers: Arc<Turns<String>>, cores: usize) -> Self {
        Self { activity, writers, cores, deadly: Deadly::default(), attended: Mutex::default() }
    }

    /// For a program that a call uses.
    pub fn attend(self: &Arc<Self>, session: &Arc<Session>, reader: &Reader) {
        let mut attended = self.attended.lock();
        attended.take_if(|(earlier, _)| earlier.as_ptr() != Arc::as_ptr(session));
        let begin = || (Arc::downgrade(session), self.begin(session));
        attended.get_or_insert_with(begin).1.attend(reader);
    }

    fn begin(self: &Arc<Self>, session: &Session) -> Arc<ReadAhead> {
        let (activity, deadly) = (Arc::clone(&self.activity), Arc::clone(&self.deadly));
        let read_ahead = Arc::new(ReadAhead::new(activity, self.cores, deadly));
        session.in_background(|work| Arc::clone(&read_ahead).run(work));
        let Session { ghidra, journal, cache, .. } = session;
        let (ghidra, journal, cache) = (ghidra.clone(), journal.clone(), cache.clone());
        let saver = Saver { idle: Arc::clone(self), ghidra, journal, cache };
        session.in_background(|work| saver.run(work));
        read_ahead
    }

    /// A change would have to wait for the work on its program, and would then make that stale.
    pub fn make_way(&self, program: &str) {
        self.read_ahead().inspect(|read_ahead| read_ahead.make_way(program));
    }

    /// The programs whose index is still to be filled.
    pub fn reading_ahead(&self) -> Vec<String> {
        self.read_ahead().map(|read_ahead| read_ahead.programs()).unwrap_or_default()
    }

    fn read_ahead(&self) -> Option<Arc<ReadAhead>> {
        let attended = self.attended.lock();
        attended.as_ref().filter(|(session, _)| session.strong_count() > 0).map(|it| it.1.clone())
    }
}

impl Saver {
    async fn run(self, work: Work) {
        let pause = || async {
            tokio::time::sleep(PAUSE_TO_SAVE).await;
            self.idle.activity.has_rested(PAUSE_TO_SAVE).await;
        };
        while work.cancel.run_until_cancelled(pause()).await.is_some() {
            for program in self.journal.due() {
                work.cancel.run_until_cancelled(self.save(&program)).await;
            }
            self.cache.write_backlogs().await;
        }
    }

    async fn save(&self, program: &str) {
        let turn = self.idle.writers.try_take(program.to_owned());
        if let Some((_turn, jvm)) = turn.zip(self.ghidra.running()) {
            self.idle.make_way(program);
            if let Err(error) = self.journal.save(jvm, program).await {
                tracing::warn!("the edits of {} stay in its journal: {error}", quoted(program));
            }
        }
    }
}
