//! Where the fleet's queue and files are.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fmt};

use serde::{Deserialize, Serialize};
use url::Url;

use super::given::Given;

/// Like the environment, this is a fact about the whole process.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// The variables that no child may inherit. Without a fleet, they may be meant for the child.
pub fn secret_variables() -> &'static [&'static str] {
    match IS_IN_USE.load(Ordering::Relaxed) {
        true => {
            &["GHIDRA_GUARD_DATABASE", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
        }
        false => &[],
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct FleetFlags {
    /// The PostgreSQL database in which analyses queue for workers
    #[arg(long, value_name = "URL", global = true)]
    database: Option<String>,
    /// The object store that workers and the guard share: `s3://BUCKET/PREFIX` or `file:///DIR`
    #[arg(long, value_name = "URL", global = true)]
    store: Option<String>,
}

#[derive(Clone, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct FleetSettings {
    pub database: String,
    pub store: Store,
    /// `GHIDRA_GUARD_LEASE_S`: how long a worker may be silent before another gets its job.
    pub lease: Duration,
}

#[derive(Clone, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Store {
    Folder(PathBuf),
    /// `options` are the `AWS_` variables.
    Bucket {
        url: String,
        options: Vec<(String, String)>,
    },
}

/// It holds passwords.
impl fmt::Debug for FleetSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FleetSettings").finish_non_exhaustive()
    }
}

impl FleetSettings {
    /// No error repeats a URL, as one that is mistyped may have its password anywhere.
    pub(super) fn read(given: &mut Given, flags: &FleetFlags) -> Result<Option<Self>, String> {
        let database = flags.database.clone().or(given.text("GHIDRA_GUARD_DATABASE", "database")?);
        let store = flags.store.clone().or(given.text("GHIDRA_GUARD_STORE", "store")?);
        let lease = given.seconds("GHIDRA_GUARD_LEASE_S", "lease_s", 60)?;
        let (database, store) = match (database, store) {
            (None, None) => return Ok(None),
            (Some(database), Some(store)) => (database.trim().to_owned(), Store::parse(&store)?),
            _ => return Err("`--database` and `--store` go together; give both".into()),
        };
        if !Url::parse(&database)
            .is_ok_and(|url| ["postgres", "postgresql"].contains(&url.scheme()))
        {
            return Err("`--database` must be like postgres://USER:PASSWORD@HOST/NAME, with \
                        characters such as `/` and `#` in the password written as %2F and %23"
                .into());
        }
        if lease.is_zero() {
            return Err("GHIDRA_GUARD_LEASE_S must be 1 or more".into());
        }
        IS_IN_USE.store(true, Ordering::Relaxed);
        Ok(Some(Self { database, store, lease }))
    }

    pub fn folder(&self) -> Option<&PathBuf> {
        match &self.store {
            Store::Folder(folder) => Some(folder),
            Store::Bucket { .. } => None,
        }
    }
}

impl Store {
    fn parse(text: &str) -> Result<Self, String> {
        let unknown = || {
            "`--store` must be like file:///DIR, or like s3://BUCKET/PREFIX with its keys in \
             AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                .to_owned()
        };
        let url = Url::parse(text).map_err(|_| unknown())?;
        match url.scheme() {
            "file" => url.to_file_path().map(Self::Folder).map_err(|()| unknown()),
            "s3" if url.has_host() && !text.contains('@') => {
                let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
                    name.into_string().ok().zip(value.into_string().ok())
                };
                let options = env::vars_os().filter_map(text);
                let options =
                    options.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty());
                Ok(Self::Bucket { url: url.into(), options: options.collect() })
            }
            _ => Err(unknown()),
        }
    }
}
