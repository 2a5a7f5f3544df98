//! The resident JVM's process, which outlasts a release of the project.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use guard::error::CallError;
use policy::sandbox::Rules;
use tokio::sync::Mutex;

use super::ProjectFolder;
use super::seats::{Held, Seats};
use crate::engine::{Jvm, Launcher};

pub struct ResidentJvm {
    launcher: Arc<Launcher>,
    seats: Option<Seats>,
    /// Held while one starts or ends.
    running: Mutex<Option<Running>>,
    starts: AtomicUsize,
}

/// A JVM, with what its sandbox was made for.
struct Running {
    jvm: Arc<Jvm>,
    rules: Rules,
    database: Option<(u64, u64)>,
    seat: Option<Held>,
}

impl ResidentJvm {
    pub fn new(launcher: Arc<Launcher>, seats: Option<Seats>) -> Self {
        Self { launcher, seats, running: Mutex::default(), starts: 0.into() }
    }

    pub fn starts(&self) -> usize {
        self.starts.load(Ordering::Relaxed)
    }

    /// Never waits.
    pub fn alive(&self) -> Option<Arc<Jvm>> {
        let running = self.running.try_lock().ok()?;
        running.as_ref().map(|running| Arc::clone(&running.jvm)).filter(|jvm| jvm.is_alive())
    }

    /// Even a JVM that has died has it, until it is killed or replaced. Never waits.
    pub fn has_seat(&self) -> bool {
        self.running.try_lock().is_ok_and(|running| running.iter().any(|it| it.seat.is_some()))
    }

    /// One that may write this project under these rules.
    pub async fn ensure(
        &self,
        folder: &ProjectFolder,
        rules: &Rules,
    ) -> Result<Arc<Jvm>, CallError> {
        let (mut running, database) = (self.running.lock().await, folder.database_identity());
        if let Some(running) = &*running
            && running.jvm.is_alive()
            && running.rules == *rules
            && running.database == database
        {
            return Ok(Arc::clone(&running.jvm));
        }
        let seat = match (running.take().and_then(|old| old.seat), &self.seats) {
            (None, Some(seats)) => Some(seats.take().await?),
            (kept, _) => kept,
        };
        let jvm = Arc::new(self.launcher.resident(&folder.database(), rules).await?);
        self.starts.fetch_add(1, Ordering::Relaxed);
        *running = Some(Running { jvm: Arc::clone(&jvm), rules: rules.clone(), database, seat });
        Ok(jvm)
    }

    /// Returns once it is gone.
    pub async fn kill(&self, because: CallError) {
        let mut running = self.running.lock().await;
        if let Some(running) = running.take() {
            running.jvm.kill(because).await;
        }
    }

    #[cfg(test)]
    pub async fn adopt(&self, jvm: Arc<Jvm>, folder: &ProjectFolder) {
        let database = folder.database_identity();
        *self.running.lock().await =
            Some(Running { jvm, rules: Rules::default(), database, seat: None });
    }
}
