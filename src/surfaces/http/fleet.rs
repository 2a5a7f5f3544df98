//! The workers and their queue, for `/metrics`.

use std::time::Duration;

use crate::config::settings::Settings;
use crate::fleet::{Fleet, Overview};

/// The other metrics should not have to wait for a database that is away.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) enum FleetState {
    Unused,
    Unreachable,
    Known(Overview),
}

impl FleetState {
    pub(super) async fn of(settings: &Settings) -> Self {
        let Some(settings) = &settings.fleet else { return Self::Unused };
        let overview = async { Fleet::shared(settings)?.overview().await };
        match tokio::time::timeout(PATIENCE, overview).await {
            Ok(Ok(overview)) => Self::Known(overview),
            _ => Self::Unreachable,
        }
    }

    /// They say nothing of another team's jobs, and so not how many workers are busy.
    pub(super) fn gauges(&self, team: &Option<String>) -> Vec<(&'static str, &'static str, usize)> {
        let up = |is_up| ("fleet_up", "1 if the workers' database answers.", usize::from(is_up));
        let Overview { teams, workers } = match self {
            Self::Unused => return Vec::new(),
            Self::Unreachable => return vec![up(false)],
            Self::Known(overview) => overview,
        };
        let own = teams.iter().find(|jobs| jobs.team == *team);
        let counts = own.map(|jobs| [jobs.waiting, jobs.running, jobs.done, jobs.failed]);
        let [waiting, running, done, failed] = counts.unwrap_or_default().map(|it| it as usize);
        vec![
            up(true),
            ("fleet_workers", "Workers that are running.", workers.len()),
            ("fleet_jobs_waiting", "Analyses that wait for a worker.", waiting),
            ("fleet_jobs_running", "Analyses that a worker has.", running),
            ("fleet_jobs_done", "Analyses whose result is kept.", done),
            ("fleet_jobs_failed", "Analyses that were refused or set aside.", failed),
        ]
    }
}
