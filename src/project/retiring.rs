//! Ending a team's JVM when it is idle, or sooner when another team waits for its seat.

use std::time::{Duration, Instant};

use super::shared::Project;
use super::store::Seats;

const CHECK: Duration = Duration::from_millis(250);
/// A team whose calls follow each other more closely than this keeps its seat.
const PAUSE: Duration = Duration::from_secs(1);

impl Project {
    /// Returns when the project closes.
    pub async fn retire_when_idle(&self, seats: Seats, idle: Duration) {
        // An analysis ends, and a JVM starts, without any call ending.
        let mut at_work = Instant::now();
        while self.closing.run_until_cancelled(tokio::time::sleep(CHECK)).await.is_some() {
            let has_rested = |rest| at_work.elapsed() >= rest && self.activity.is_rested(rest);
            if !self.resident.has_seat() || !self.activity.is_resting() {
                at_work = Instant::now();
            } else if has_rested(idle) {
                self.resident.retire().await;
            } else if has_rested(PAUSE)
                && let Err(error) = seats.make_room(self.resident.retire()).await
            {
                tracing::warn!("could not see whether a team waits for Ghidra: {error}");
            }
        }
    }
}
