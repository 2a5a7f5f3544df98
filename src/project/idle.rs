//! What is done while no call runs.

use std::sync::{Arc, Weak};
use std::time::Duration;

use guard::call::Work;
use parking_lot::Mutex;
use policy::text::quoted;

use super::activity::Activity;
use super::read_ahead::ReadAhead;
use super::reader::Reader;
use super::store::{Cache, Ghidra, Journal, Session, Turns};

/// A call that arrives during a save may have to wait for it, so that begins only in a real pause.
const PAUSE_TO_SAVE: Duration = Duration::from_secs(2);

pub struct Idle {
    pub read_ahead: Arc<ReadAhead>,
    activity: Arc<Activity>,
    writers: Arc<Turns<String>>,
    attended: Mutex<Weak<Session>>,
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
        let read_ahead = Arc::new(ReadAhead::new(Arc::clone(&activity), cores));
        Self { read_ahead, activity, writers, attended: Mutex::default() }
    }

    /// For a program that a call uses.
    pub fn attend(self: &Arc<Self>, session: &Arc<Session>, reader: &Reader) {
        let mut attended = self.attended.lock();
        if attended.as_ptr() != Arc::as_ptr(session) {
            *attended = Arc::downgrade(session);
            self.read_ahead.begin_anew();
            session.in_background(|work| Arc::clone(&self.read_ahead).run(work));
            let Session { ghidra, journal, cache, .. } = &**session;
            let (ghidra, journal, cache) = (ghidra.clone(), journal.clone(), cache.clone());
            let saver = Saver { idle: Arc::clone(self), ghidra, journal, cache };
            session.in_background(|work| saver.run(work));
        }
        self.read_ahead.attend(reader);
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
            self.idle.read_ahead.make_way(program);
            if let Err(error) = self.journal.save(jvm, program).await {
                tracing::warn!("the edits of {} stay in its journal: {error}", quoted(program));
            }
        }
    }
}
