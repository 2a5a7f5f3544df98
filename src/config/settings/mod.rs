//! Where things are and how long they may take. A flag beats a variable, which beats the config
//! file.

mod flags;
pub mod fleet;
mod folders;
mod given;
pub mod http;
mod loading;
pub mod oidc;
pub mod reporting;
mod teams;
pub mod temporary;
pub mod upstreams;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::flags::{ConfigFlag, Flags, TeamFlags};
use self::fleet::FleetSettings;
use super::teams::check_name;

/// The `.gitignore` of a project folder that we made.
pub const IGNORE_ALL: &[u8] = b"*\n";

/// In a team's folder.
pub const TEAM_FILES: &str = "files";

/// Whose settings they are.
#[derive(Clone, Debug)]
pub struct Team {
    pub name: String,
    /// Those of the callers without a team.
    pub common: Arc<Settings>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub working_dir: PathBuf,
    pub user_home: Option<PathBuf>,
    /// `GHIDRA_GUARD_HOME`: the log, tokens, pins, grants and sockets.
    pub home: PathBuf,
    /// `GHIDRA_GUARD_CACHE`: the installed Ghidra and the compiled engine.
    pub cache: PathBuf,
    pub config_dir: PathBuf,
    pub config_file: PathBuf,

    pub policies: Vec<String>,
    pub system_policy: PathBuf,
    pub workspace: Option<PathBuf>,
    pub scripts_dir: Option<PathBuf>,
    pub who: String,
    pub team: Option<Team>,
    pub unattended: bool,

    pub ghidra_install_dir: Option<PathBuf>,
    pub java_home: Option<PathBuf>,
    /// `GHIDRA_GUARD_MIRROR`: where `setup` downloads releases from, instead of their home.
    pub mirror: Option<String>,
    /// `GHIDRA_GUARD_HEAP_MB`: the most heap for a JVM.
    pub heap_mb: Option<u64>,
    pub project_location: PathBuf,
    pub project_name: String,
    pub upload_dir: PathBuf,
    pub chat_uploads_dir: Option<PathBuf>,
    pub max_upload_bytes: u64,
    pub max_stream_upload_bytes: u64,
    pub analyze_timeout: Duration,
    pub query_timeout: Duration,
    /// `GHIDRA_GUARD_CODE_S`: for the code of `run_code`, without its calls.
    pub code_timeout: Duration,
    /// `GHIDRA_GUARD_DECOMPILE_S`: for one function.
    pub decompile_timeout: Duration,
    /// `GHIDRA_GUARD_DEADLOCK_S`: how long blocked threads may stand still in an idle JVM.
    pub deadlock_after: Duration,
    /// `GHIDRA_GUARD_AHEAD_CORES`: how many functions are decompiled at once while no call runs.
    pub ahead_cores: usize,
    pub project_lock_wait: Duration,
    /// `GHIDRA_GUARD_RELEASE_S`: how long an idle project stays locked.
    pub release_after: Duration,
    /// `GHIDRA_GUARD_IDLE_S`: how long an owner in the background outlives its last client.
    pub idle_exit: Duration,

    pub upstreams: Vec<upstreams::Upstream>,
    /// Whether our own engine is offered beside them. Unless the file says, `serve` does offer it.
    pub engine: Option<bool>,
    pub fleet: Option<FleetSettings>,
    pub http: http::Http,
    pub teams: teams::Teams,
    pub reporting: reporting::Reporting,
}

impl Settings {
    /// The settings as one team has them. All that keeps teams apart follows from these.
    pub fn of_team(&self, name: &str) -> Result<Self, String> {
        let (name, common) = (check_name(name)?, self.common());
        let folder = common.teams_dir().join(&name);
        let listed = common.teams.listed.iter().find(|team| team.name == name);
        Ok(Self {
            scripts_dir: listed.map(|team| team.scripts.clone()).or(common.scripts_dir.clone()),
            upload_dir: folder.join("samples"),
            // OpenWebUI keeps all its users' files in one folder.
            chat_uploads_dir: None,
            project_location: folder,
            team: Some(Team { name, common: Arc::new(common.clone()) }),
            ..common.clone()
        })
    }

    /// Those of the callers without a team.
    pub fn common(&self) -> &Self {
        self.team.as_ref().map_or(self, |team| &team.common)
    }

    pub fn team_name(&self) -> Option<String> {
        self.team.as_ref().map(|team| team.name.clone())
    }

    pub fn teams_dir(&self) -> PathBuf {
        let Self { teams, project_location, project_name, .. } = self.common();
        teams.dir.clone().unwrap_or_else(|| project_location.join(format!("{project_name}.teams")))
    }
}
