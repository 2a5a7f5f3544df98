//! Reaching the database and the store.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use guard::error::CallError;
use parking_lot::Mutex;
use pgmq::PgmqError;
use sqlx::PgPool;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::PgPoolOptions;
use tokio::sync::OnceCell;

use super::objects::Objects;
use super::outage::away;
use crate::config::settings::fleet::FleetSettings;

static MIGRATOR: Migrator = sqlx::migrate!("src/fleet/migrations");
const CONNECTIONS_OF_A_GUARD: u32 = 8;
const TIME_TO_CONNECT: Duration = Duration::from_secs(5);

pub struct Fleet {
    pub objects: Objects,
    pub(super) lease: Duration,
    pool: PgPool,
    migrated: OnceCell<()>,
}

impl Fleet {
    /// With one connection, as PostgreSQL has few to give. Nothing is reached until it is needed.
    pub fn new(settings: &FleetSettings) -> Result<Self, CallError> {
        Self::with_connections(settings, 1)
    }

    fn with_connections(settings: &FleetSettings, most: u32) -> Result<Self, CallError> {
        let pool = PgPoolOptions::new().max_connections(most);
        let pool = pool.acquire_timeout(TIME_TO_CONNECT).connect_lazy(&settings.database);
        Ok(Self {
            objects: Objects::open(&settings.store)?,
            lease: settings.lease,
            pool: pool.map_err(|error| CallError::failed("use `--database`", error))?,
            migrated: OnceCell::new(),
        })
    }

    /// One for a guard's whole process, however many teams and clients it serves.
    pub fn shared(settings: &FleetSettings) -> Result<Arc<Self>, CallError> {
        static ALL: LazyLock<Mutex<HashMap<FleetSettings, Arc<Fleet>>>> =
            LazyLock::new(Mutex::default);
        let mut all = ALL.lock();
        if let Some(fleet) = all.get(settings) {
            return Ok(Arc::clone(fleet));
        }
        let fleet = Arc::new(Self::with_connections(settings, CONNECTIONS_OF_A_GUARD)?);
        Ok(Arc::clone(all.entry(settings.clone()).or_insert(fleet)))
    }

    pub(super) async fn database(&self) -> Result<&PgPool, CallError> {
        self.migrated.get_or_try_init(|| migrate(&self.pool)).await?;
        Ok(&self.pool)
    }
}

async fn migrate(pool: &PgPool) -> Result<(), CallError> {
    let failed = |error: &dyn std::error::Error| CallError::failed("set up the database", error);
    pgmq::install::install_sql_from_embedded(pool).await.map_err(|error| match error {
        PgmqError::DatabaseError(error) => fault(error),
        error => failed(&error),
    })?;
    MIGRATOR.run(pool).await.map_err(|error| match error {
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => fault(error),
        MigrateError::VersionMissing(version) => CallError::failed(
            "use the database",
            format!("its schema {version} is from a newer ghidra-guard; upgrade this one"),
        ),
        error => failed(&error),
    })
}

/// Tells what passes by itself from what a person has to mend.
pub(super) fn fault(error: sqlx::Error) -> CallError {
    // The classes of lost connections, deadlocks, exhausted resources and shutdowns.
    let passes = |code: &str| ["08", "40", "53", "57"].iter().any(|class| code.starts_with(class));
    match &error {
        sqlx::Error::PoolTimedOut => away("PostgreSQL", "it takes no connection"),
        sqlx::Error::Io(cause) if cause.kind() != std::io::ErrorKind::InvalidData => {
            away("PostgreSQL", cause)
        }
        sqlx::Error::Database(cause) if cause.code().is_some_and(|code| passes(&code)) => {
            away("PostgreSQL", cause)
        }
        _ => CallError::failed("use the database", error),
    }
}
