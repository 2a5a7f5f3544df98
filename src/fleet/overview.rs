//! The queue and the workers, for `status` and `/metrics`.

use guard::error::CallError;
use serde::Serialize;
use sqlx::query_as;

use super::connection::{Fleet, fault};

#[derive(Serialize)]
pub struct Overview {
    pub teams: Vec<TeamsJobs>,
    pub workers: Vec<Worker>,
}

#[derive(Serialize, sqlx::FromRow)]
pub struct TeamsJobs {
    pub team: Option<String>,
    pub waiting: i64,
    pub running: i64,
    pub done: i64,
    pub failed: i64,
}

#[derive(Serialize, sqlx::FromRow)]
pub struct Worker {
    pub name: String,
    pub ghidra: String,
    /// The key of its job.
    pub job: Option<String>,
    pub team: Option<String>,
    pub progress: Option<String>,
}

impl Fleet {
    pub async fn overview(&self) -> Result<Overview, CallError> {
        let pool = self.database().await?;
        let teams = query_as(
            "select nullif(team, '') as team,
                 count(*) filter (where state = 'queued' and analysis is null) as waiting,
                 count(*) filter (where state = 'queued' and analysis is not null) as running,
                 count(*) filter (where state = 'done') as done,
                 count(*) filter (where state = 'failed') as failed
             from analyses left join (select distinct analysis from live_workers) w on analysis = key
             group by team order by analyses.team",
        );
        let workers = query_as(
            "select name, ghidra, analysis as job, nullif(team, '') as team,
                 nullif(progress, '') as progress
             from live_workers order by name",
        );
        Ok(Overview {
            teams: teams.fetch_all(pool).await.map_err(fault)?,
            workers: workers.fetch_all(pool).await.map_err(fault)?,
        })
    }
}
