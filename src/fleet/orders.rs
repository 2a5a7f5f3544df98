//! The guard's side of the queue.

use guard::error::CallError;
use serde_json::json;
use sqlx::{PgConnection, PgPool, query, query_as, query_scalar};

use super::connection::{Fleet, fault};
use super::job::{Job, Made, parse};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Haste {
    Bulk,
    /// Ahead of every bulk job.
    Urgent,
}

pub enum Standing {
    Unknown,
    Waiting { has_workers: bool },
    Running { progress: String },
    Done(Made),
    Failed(CallError),
    Withdrawn,
}

impl Fleet {
    pub async fn standing(&self, key: &str) -> Result<Standing, CallError> {
        let row = query_as::<_, (String, Option<String>, Option<String>, bool)>(
            "select state, outcome,
                 (select max(progress) from live_workers where analysis = key),
                 exists (select from live_workers join lanes using (ghidra) where lanes.name = lane)
             from analyses where key = $1",
        );
        let row = row.bind(key).fetch_optional(self.database().await?).await.map_err(fault)?;
        let Some((state, outcome, progress, has_workers)) = row else {
            return Ok(Standing::Unknown);
        };
        Ok(match (state.as_str(), outcome, progress) {
            ("done", Some(made), _) => Standing::Done(parse(&made)?),
            ("failed", Some(error), _) => Standing::Failed(parse(&error)?),
            ("queued", _, Some(progress)) => Standing::Running { progress },
            ("queued", _, None) => Standing::Waiting { has_workers },
            _ => Standing::Withdrawn,
        })
    }

    /// Its files have to be in the store. A job that is done or running stays as it is, and one that
    /// waits can only become more urgent.
    pub async fn queue(&self, job: &Job, haste: Haste) -> Result<(), CallError> {
        self.queue_if(job, haste, &["withdrawn", "failed"]).await
    }

    /// For a job whose result is of no use.
    pub async fn redo(&self, key: &str) -> Result<(), CallError> {
        let job = query_scalar::<_, String>("select job from analyses where key = $1").bind(key);
        match job.fetch_optional(self.database().await?).await.map_err(fault)? {
            Some(job) => self.queue_if(&parse(&job)?, Haste::Urgent, &["done"]).await,
            None => Ok(()),
        }
    }

    async fn queue_if(&self, job: &Job, haste: Haste, states: &[&str]) -> Result<(), CallError> {
        let (pool, key) = (self.database().await?, job.key());
        let queued = async {
            let lane = lane(pool, job, haste).await?;
            let mut transaction = pool.begin().await?;
            let changed = query(
                "insert into analyses as old (key, team, job, state, lane)
                 values ($1, $2, $3, 'queued', $4)
                 on conflict (key) do update set state = 'queued', lane = $4, outcome = null
                 where old.state = any($5) or $6 and old.lane <> $4
                     and not exists (select from live_workers where analysis = $1)",
            );
            let changed = changed.bind(&key).bind(&job.team).bind(json!(job).to_string());
            let changed = changed.bind(&lane).bind(states).bind(haste == Haste::Urgent);
            if changed.execute(&mut *transaction).await?.rows_affected() > 0 {
                send(&mut transaction, &key).await?;
            }
            transaction.commit().await
        };
        queued.await.map_err(fault)
    }

    /// Takes back the jobs that no worker has, of one team or of all. Says how many.
    pub async fn withdraw(&self, team: Option<&str>) -> Result<u64, CallError> {
        let withdrawn = query(
            "update analyses set state = 'withdrawn', lane = null, message = null
             where state = 'queued' and team = coalesce($1, team)
                 and not exists (select from live_workers where analysis = key)",
        );
        let withdrawn = withdrawn.bind(team).execute(self.database().await?).await;
        Ok(withdrawn.map_err(fault)?.rows_affected())
    }

    /// Notes that the program with this id has come from the analysis.
    pub async fn hold(&self, key: &str, program: &str) -> Result<(), CallError> {
        let held = query("insert into holders values ($1, $2) on conflict do nothing");
        held.bind(key).bind(program).execute(self.database().await?).await.map(drop).map_err(fault)
    }

    /// Takes that back. With its last program, an analysis goes with all its files.
    pub async fn release(&self, key: &str, program: &str) -> Result<(), CallError> {
        let is_last = query_scalar(
            "with own as (delete from holders where (analysis, program) = ($1, $2)),
                 others as (select from holders where analysis = $1 and program <> $2),
                 erased as (delete from analyses where key = $1 and not exists (select from others))
             select not exists (select from others)",
        );
        let is_last = is_last.bind(key).bind(program).fetch_one(self.database().await?).await;
        if is_last.map_err(fault)? { self.objects.remove_all(key).await } else { Ok(()) }
    }
}

/// Gives a queued analysis a new message, and with that all its tries again.
pub(super) async fn send(connection: &mut PgConnection, key: &str) -> sqlx::Result<()> {
    let sent = query(
        "update analyses set message = (select pgmq.send(lane, to_jsonb(key)))
         where key = $1 and state = 'queued'",
    );
    sent.bind(key).execute(connection).await.map(drop)
}

/// Makes it if need be.
async fn lane(pool: &PgPool, job: &Job, haste: Haste) -> sqlx::Result<String> {
    let about = |sql: &'static str| {
        query_scalar::<_, String>(sql)
            .bind(&job.ghidra)
            .bind(&job.team)
            .bind(haste == Haste::Urgent)
    };
    let find = || about("select name from lanes where (ghidra, team, is_urgent) = ($1, $2, $3)");
    if let Some(name) = find().fetch_optional(pool).await? {
        return Ok(name);
    }
    let make = about(
        "with new as (
             insert into lanes (ghidra, team, is_urgent) values ($1, $2, $3)
             on conflict do nothing returning name
         ) select name from new, pgmq.create(name)",
    );
    make.fetch_optional(pool).await?;
    find().fetch_one(pool).await
}
