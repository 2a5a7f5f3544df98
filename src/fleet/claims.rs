//! A worker's side of the queue. pgmq hides a message that was read until its lease runs out, and
//! counts the reads.

use std::sync::Arc;
use std::time::Duration;

use guard::error::{CallError, ErrorKind};
use serde_json::json;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{PgExecutor, Postgres, query, query_as, query_scalar};

use super::connection::{Fleet, fault};
use super::job::{Job, Made, parse};
use super::orders::send;
use super::sieve::Term;

const MOST_TRIES: i32 = 3;
/// Progress shows no later than this.
const LONGEST_PULSE: Duration = Duration::from_secs(2);

/// One worker's place in the fleet.
pub struct Post {
    pub fleet: Arc<Fleet>,
    pub name: String,
    /// It gets only the jobs of guards with this very version.
    pub ghidra: String,
}

pub struct Claim {
    pub key: String,
    pub job: Job,
    /// From 1.
    pub nth_try: i32,
    lane: String,
    message: i64,
    /// Why the try before this one failed, if its worker lived to tell.
    earlier: Option<CallError>,
}

enum Read {
    Nothing,
    Outdated,
    Claim(Box<Claim>),
}

impl Post {
    /// How often [`Self::hold`] has to be called.
    pub fn pulse(&self) -> Duration {
        LONGEST_PULSE.min(self.fleet.lease / 4)
    }

    fn lease_s(&self) -> i32 {
        self.fleet.lease.as_secs().try_into().unwrap_or(i32::MAX)
    }

    /// The next job: an urgent one first, and of the team that has the fewest workers.
    pub async fn claim(&self) -> Result<Option<Claim>, CallError> {
        let pool = self.fleet.database().await?;
        let lanes = query_scalar::<_, String>(
            "select name from lanes
             where ghidra = $1 and exists (select from analyses where lane = lanes.name)
             order by is_urgent desc,
                 (select count(*) from live_workers w where w.team = lanes.team and w.name <> $2),
                 last_served",
        );
        let lanes = lanes.bind(&self.ghidra).bind(&self.name).fetch_all(pool).await;
        for lane in lanes.map_err(fault)? {
            loop {
                match self.read(&lane).await? {
                    Read::Nothing => break,
                    Read::Outdated => {}
                    Read::Claim(claim) if claim.nth_try > MOST_TRIES => {
                        let died = || CallError::failed("finish", "each worker that took it died");
                        self.set_aside(&claim, &claim.earlier.clone().unwrap_or_else(died)).await?;
                    }
                    Read::Claim(claim) => return Ok(Some(*claim)),
                }
            }
        }
        self.announce(pool, None, "").await.map(|()| None).map_err(fault)
    }

    async fn read(&self, lane: &str) -> Result<Read, CallError> {
        let mut transaction = self.fleet.database().await?.begin().await.map_err(fault)?;
        let read = query_as::<_, (i64, i32, Option<String>, Option<String>, Option<String>)>(
            "select msg_id, read_ct, key, job, outcome from pgmq.read($1, $2, 1) as m
             left join analyses a on key = m.message #>> '{}' and (lane, a.message) = ($1, msg_id)",
        );
        let read = read.bind(lane).bind(self.lease_s()).fetch_optional(&mut *transaction).await;
        let read = match read.map_err(fault)? {
            None => Read::Nothing,
            Some((message, nth_try, Some(key), Some(job), earlier)) => {
                let (job, earlier) = (parse(&job)?, earlier.as_deref().map(parse).transpose()?);
                let claim = Claim { key, job, nth_try, lane: lane.to_owned(), message, earlier };
                self.announce(&mut *transaction, Some(&claim), "starting").await.map_err(fault)?;
                // Whoever has the row is setting it to about the same time.
                let served = query(
                    "update lanes set last_served = now() where name =
                     (select name from lanes where name = $1 for no key update skip locked)",
                );
                served.bind(lane).execute(&mut *transaction).await.map_err(fault)?;
                Read::Claim(Box::new(claim))
            }
            Some((message, ..)) => {
                delete(&mut *transaction, lane, message).await.map_err(fault)?;
                Read::Outdated
            }
        };
        transaction.commit().await.map(|()| read).map_err(fault)
    }

    async fn announce(
        &self,
        database: impl PgExecutor<'_>,
        claim: Option<&Claim>,
        progress: &str,
    ) -> sqlx::Result<()> {
        let present = query(
            "insert into workers as old values ($1, $2, $3, $4, $5, now() + $6 * interval '1 s')
             on conflict (name) do update
             set (analysis, team, progress, alive_until) = ($3, $4, $5, excluded.alive_until)
             where $3 is not null or old.analysis is not null
                 or old.alive_until < now() + $6 * interval '0.5 s'",
        );
        let present = present.bind(&self.name).bind(&self.ghidra);
        let present = present.bind(claim.map(|it| &it.key)).bind(claim.map(|it| &it.job.team));
        present.bind(progress).bind(self.lease_s()).execute(database).await.map(drop)
    }

    /// Renews the lease. False if the job is no longer wanted, as when another has finished it.
    pub async fn hold(&self, claim: &Claim, progress: &str) -> Result<bool, CallError> {
        let pool = self.fleet.database().await?;
        let renewed = query(
            "select from analyses, pgmq.set_vt($1, $2, $3) where key = $4 and state = 'queued'",
        );
        let renewed = renewed.bind(&claim.lane).bind(claim.message).bind(self.lease_s());
        let renewed = renewed.bind(&claim.key).fetch_optional(pool).await.map_err(fault)?;
        self.announce(pool, Some(claim), progress).await.map_err(fault)?;
        Ok(renewed.is_some())
    }

    /// Of several workers that have run one job, the first to finish counts.
    pub async fn finish(
        &self,
        claim: &Claim,
        made: &Made,
        terms: Option<&[Term]>,
    ) -> Result<(), CallError> {
        let done = query(
            "update analyses set state = 'done', lane = null, message = null, outcome = $2, terms = $3
             where key = $1 and state in ('queued', 'withdrawn')",
        );
        self.end(claim, done.bind(&claim.key).bind(json!(made).to_string()).bind(terms)).await
    }

    /// For a failure that another try would only repeat.
    pub async fn refuse(&self, claim: &Claim, error: &CallError) -> Result<(), CallError> {
        let failed = claim.about(
            "update analyses set state = 'failed', lane = null, message = null, outcome = $4
             where (key, lane, message) = ($1, $2, $3)",
        );
        self.end(claim, failed.bind(json!(error).to_string())).await
    }

    /// Leaves the job to the next try, if it has one left.
    pub async fn fail(&self, claim: &Claim, error: &CallError) -> Result<(), CallError> {
        if claim.nth_try >= MOST_TRIES {
            return self.set_aside(claim, error).await;
        }
        let pool = self.fleet.database().await?;
        let noted = claim
            .about("update analyses set outcome = $4 where (key, lane, message) = ($1, $2, $3)");
        noted.bind(json!(error).to_string()).execute(pool).await.map_err(fault)?;
        let freed = query("select from pgmq.set_vt($1, $2, 0)").bind(&claim.lane);
        freed.bind(claim.message).execute(pool).await.map(drop).map_err(fault)
    }

    async fn set_aside(&self, claim: &Claim, cause: &CallError) -> Result<(), CallError> {
        let message = format!(
            "the file was set aside after {MOST_TRIES} tries ({cause}); `analyze_binary` with \
             `force` tries it again"
        );
        tracing::warn!("{}: {message}", claim.key);
        self.refuse(claim, &CallError::new(ErrorKind::ImportFailed, message)).await
    }

    /// For a job whose own file is damaged. The guard that waits for it then sends it anew.
    pub async fn forget(&self, claim: &Claim) -> Result<(), CallError> {
        let row = claim.about("delete from analyses where (key, lane, message) = ($1, $2, $3)");
        self.end(claim, row).await
    }

    /// The message goes first, as a reader locks it before the row.
    async fn end(
        &self,
        claim: &Claim,
        change: Query<'_, Postgres, PgArguments>,
    ) -> Result<(), CallError> {
        let pool = self.fleet.database().await?;
        let ended = async {
            let mut transaction = pool.begin().await?;
            delete(&mut *transaction, &claim.lane, claim.message).await?;
            change.execute(&mut *transaction).await?;
            transaction.commit().await
        };
        ended.await.map_err(fault)
    }

    /// For a worker that stops, for good or for a time. Its unfinished job loses no try.
    pub async fn leave(&self, unfinished: Option<&Claim>) -> Result<(), CallError> {
        let pool = self.fleet.database().await?;
        let left = async {
            let mut transaction = pool.begin().await?;
            if let Some(claim) = unfinished {
                delete(&mut *transaction, &claim.lane, claim.message).await?;
                send(&mut transaction, &claim.key).await?;
            }
            let gone =
                "delete from workers where name = $1 or alive_until < now() - interval '1 day'";
            query(gone).bind(&self.name).execute(&mut *transaction).await?;
            transaction.commit().await
        };
        left.await.map_err(fault)
    }
}

impl Claim {
    /// A statement whose first arguments are this claim's key, lane and message.
    fn about(&self, sql: &'static str) -> Query<'_, Postgres, PgArguments> {
        query(sql).bind(&self.key).bind(&self.lane).bind(self.message)
    }
}

async fn delete(database: impl PgExecutor<'_>, lane: &str, message: i64) -> sqlx::Result<()> {
    query("select pgmq.delete($1, $2)").bind(lane).bind(message).execute(database).await.map(drop)
}
