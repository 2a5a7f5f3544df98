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
use super::idle::Idle;
use super::store::{Entry, Resident, Turns, Witness};
use crate::config::settings::Settings;
use crate::engine::{Launcher, sandbox};

/// How long calls get to clear up after themselves once their JVMs are gone.
const CLEARING_UP: Duration = Duration::from_secs(5);

pub struct Project {
    pub resident: Arc<Resident>,
    pub analyses: Arc<Analyses>,
    /// Whoever changes a program takes its turn here first.
    pub writers: Arc<Turns<String>>,
    pub meanings: Meanings,
    pub activity: Arc<Activity>,
    pub crashes: Crashes,
    pub idle: Arc<Idle>,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
}

impl Project {
    pub fn new(settings: Arc<Settings>, rules: watch::Receiver<sandbox::Rules>) -> Self {
        let (launcher, analyses) = (Launcher::new(Arc::clone(&settings), rules), Arc::default());
        let activity = Arc::new(Activity::beside(Arc::clone(&analyses)));
        let writers = Arc::default();
        let idle = Idle::new(Arc::clone(&activity), Arc::clone(&writers), settings.ahead_cores);
        Self {
            resident: Resident::new(settings, launcher),
            analyses,
            writers,
            meanings: Meanings::default(),
            idle: Arc::new(idle),
            activity,
            crashes: Crashes::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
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
