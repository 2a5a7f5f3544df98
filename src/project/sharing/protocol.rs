//! What an owner and those attached to it say to each other.

use std::path::{Path, PathBuf};
use std::time::Duration;

use guard::Forwarded;
use guard::call::{Progress, Reply};
use guard::error::CallError;
use guard::resolve::{Program, Rehearsal, real_path};
use policy::sandbox::Rules;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::settings::Settings;
use crate::config::settings::fleet::FleetSettings;
use crate::project::purging::Remains;
use crate::project::status::EngineStatus;

/// This and the `pid` of the [`Greeting`] are the same in every release.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Version {
    pub protocol: u32,
    pub release: String,
}

impl Version {
    pub fn ours() -> Self {
        Self { protocol: 4, release: env!("CARGO_PKG_VERSION").to_owned() }
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Hello {
    pub version: Version,
    /// A [`Client`], read only once the versions agree. Null for `status` and `stop`.
    #[serde(default)]
    pub client: Value,
    /// Whether an owner in the background that nobody is using should make way.
    #[serde(default)]
    pub would_own: bool,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Greeting {
    pub version: Version,
    pub pid: u32,
    /// The owner is about to end, and the next attempt will find another.
    #[serde(default)]
    pub is_leaving: bool,
    #[serde(default)]
    pub has_policy: bool,
    /// Whether it was started with other settings for the engine than the client has.
    #[serde(default)]
    pub differs: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Client {
    pub who: String,
    pub client: Option<String>,
    pub harness: Option<String>,
    pub workspace: Option<PathBuf>,
    pub policy: Vec<String>,
    pub settings: OwnSettings,
}

/// The settings that each client keeps, and a summary of those that it has to share.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct OwnSettings {
    project_location: PathBuf,
    upload_dir: PathBuf,
    chat_uploads_dir: Option<PathBuf>,
    analyze_timeout: Duration,
    query_timeout: Duration,
    #[serde(default)]
    fleet: Option<FleetSettings>,
    ghidra: Option<PathBuf>,
    shared: String,
}

impl OwnSettings {
    pub fn of(settings: &Settings) -> Self {
        let Settings {
            project_location,
            upload_dir,
            chat_uploads_dir,
            analyze_timeout,
            query_timeout,
            fleet,
            ..
        } = settings.clone();
        Self {
            project_location,
            upload_dir,
            chat_uploads_dir,
            analyze_timeout,
            query_timeout,
            fleet,
            ghidra: settings.ghidra_install_dir.clone(),
            shared: shared(settings),
        }
    }

    /// `running` is the Ghidra that the owner has found. A client that names none takes any.
    pub fn agree_with(&self, owners: &Settings, running: Option<&Path>) -> bool {
        let both = self.ghidra.as_deref().zip(running.or(owners.ghidra_install_dir.as_deref()));
        self.shared == shared(owners)
            && both.is_none_or(|(ours, theirs)| real_path(ours) == real_path(theirs))
    }

    pub fn laid_over(&self, owners: &Settings) -> Settings {
        let Self {
            project_location,
            upload_dir,
            chat_uploads_dir,
            analyze_timeout,
            query_timeout,
            fleet,
            ..
        } = self.clone();
        Settings {
            project_location,
            upload_dir,
            chat_uploads_dir,
            analyze_timeout,
            query_timeout,
            fleet,
            ..owners.clone()
        }
    }
}

fn shared(settings: &Settings) -> String {
    let Settings { cache, heap_mb, release_after, project_lock_wait, idle_exit, .. } = settings;
    let in_the_jvm =
        (heap_mb, settings.decompile_timeout, settings.deadlock_after, settings.ahead_cores);
    format!("{:?}", (cache, in_the_jvm, release_after, project_lock_wait, idle_exit))
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Request {
    pub id: u64,
    pub ask: Ask,
    /// The client's rules as they now stand, with whatever may start a JVM.
    pub sandbox: Option<Rules>,
    pub files: usize,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Run(Box<Forwarded>),
    Programs,
    BundledScript(String),
    ReplacesTypes(Rehearsal),
    Introduce {
        client: Option<String>,
        harness: Option<String>,
    },
    /// Of the request with the same id. It has no answer of its own.
    Cancel,
    /// Answered once the client's calls have ended, and the project is free if it was the last.
    Leave,
    Status,
    /// Ends the analysis or call with this id.
    StopJob(String),
    /// Ends the calls of this caller or client label.
    StopClient(String),
    Release,
    /// The same, and ends the JVM. The owner stays.
    Retire,
    /// What is kept of the program with this name.
    Remains(String),
    Purge(Remains),
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Response<V = Value> {
    pub id: u64,
    pub told: Told<V>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Told<V = Value> {
    Progress(Progress),
    /// The programs, which stay true while the witness that comes with this holds.
    Leased(Vec<Program>),
    Done(Reply<V>),
    Failed(CallError),
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Status {
    pub team: Option<String>,
    pub project: String,
    pub project_location: String,
    pub pid: u32,
    pub release: String,
    pub is_http_server: bool,
    pub seconds: u64,
    /// Why Ghidra is not confined, if it is not.
    pub unsandboxed: Option<String>,
    pub sandbox_read: Vec<PathBuf>,
    pub sandbox_write: Vec<PathBuf>,
    /// Of the owner and the JVM, where the system tells.
    pub resident_bytes: Option<u64>,
    pub clients: Vec<ClientStatus>,
    pub engine: EngineStatus,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ClientStatus {
    pub number: u64,
    pub pid: Option<i32>,
    pub who: String,
    pub client: Option<String>,
    pub harness: Option<String>,
    pub workspace: Option<PathBuf>,
    pub policy: Vec<String>,
    pub since: jiff::Timestamp,
}
