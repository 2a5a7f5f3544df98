//! What all calls share.

use std::sync::Arc;
use std::time::Duration;

use guard::resolve;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::activity::Activity;
use super::analyses::Analyses;
use super::crashes::Crashes;
use super::identity::Meanings;
use super::read_ahead::ReadAhead;
use super::store::{Entry, Resident, Turns, Witness};
use crate::config::settings::Settings;
use crate::engine::{Launcher, sandbox};

/// How long calls get to clear up after themselves once their JVMs are gone.
const CLEARING_UP: Duration = Duration::from_secs(5);

pub struct Project {
    pub resident: Arc<Resident>,
    pub analyses: Arc<Analyses>,
    /// Whoever changes a program takes its turn here first.
    pub writers: Turns<String>,
    /// Whoever writes or removes a program's decompiled code on disk does.
    pub storing: Turns<String>,
    pub meanings: Meanings,
    pub activity: Arc<Activity>,
    pub crashes: Crashes,
    pub read_ahead: ReadAhead,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
}

impl Project {
    pub fn new(settings: Arc<Settings>, rules: watch::Receiver<sandbox::Rules>) -> Self {
        let (launcher, analyses) = (Launcher::new(Arc::clone(&settings), rules), Arc::default());
        let activity = Arc::new(Activity::beside(Arc::clone(&analyses)));
        Self {
            resident: Resident::new(settings, launcher),
            analyses,
            writers: Turns::default(),
            storing: Turns::default(),
            meanings: Meanings::default(),
            read_ahead: ReadAhead::new(Arc::clone(&activity)),
            activity,
            crashes: Crashes::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }

    /// Starts Ghidra in the background if there is a project. Creates and locks nothing.
    pub fn warm_up(&self) {
        let resident = Arc::clone(&self.resident);
        tokio::spawn(async move { resident.warm_up().await });
    }

    /// The programs, for a guard to keep while the witness holds.
    pub fn lease_programs(&self) -> Option<(Vec<resolve::Program>, Witness)> {
        self.resident
            .lease_programs()
            .map(|(entries, witness)| (entries.iter().map(Entry::judged).collect(), witness))
    }

    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.resident.shut_down().await;
        self.tasks.close();
        let _ = tokio::time::timeout(CLEARING_UP, self.tasks.wait()).await;
    }
}
