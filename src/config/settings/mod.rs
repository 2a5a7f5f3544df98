//! Where things are and how long they may take. A flag beats a variable, which beats the config
//! file.

pub mod fleet;
mod given;
pub mod http;
pub mod oidc;
pub mod reporting;
mod teams;
pub mod temporary;
pub mod upstreams;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use guard::approval::Queue;
use guard::audit::Log;
use guard::resolve::{Site, real_path};
use policy::text::quoted;
use policy::{Fence, Places, TeamFolders};

use self::fleet::{FleetFlags, FleetSettings};
use self::given::{Given, absolute, variable_value};
use super::teams::check_name;

/// The `.gitignore` of a project folder that we made.
pub const IGNORE_ALL: &[u8] = b"*\n";

/// In a team's folder.
pub const TEAM_FILES: &str = "files";

/// The flags of every command that judges calls.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// A policy file, or `default`, `read-only`, `strict`, `confidential` or `observe`; further ones only tighten
    #[arg(long, value_name = "NAME|FILE", global = true)]
    pub policy: Vec<String>,
    /// The folder that policies call `@workspace` [default: the working directory]
    #[arg(long, value_name = "DIR", global = true)]
    pub workspace: Option<PathBuf>,
    /// Where your Ghidra scripts are [default: ~/ghidra_scripts]
    #[arg(long, value_name = "DIR", global = true)]
    pub scripts: Option<PathBuf>,
    /// The caller's name in policies and the log [default: local]
    #[arg(long = "as", value_name = "NAME", global = true)]
    pub who: Option<String>,
    /// Work as a member of this team, on its project
    #[arg(long, value_name = "TEAM", value_parser = check_name)]
    pub team: Option<String>,
    /// Never wait for an approval: queue the question and fail the call at once
    #[arg(long, global = true)]
    pub unattended: bool,
    /// A file of settings [default: config.toml in the config folder]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub fleet: FleetFlags,
}

/// For the commands that judge no call.
#[derive(clap::Args)]
pub struct ConfigFlag {
    /// A file of settings [default: config.toml in the config folder]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn flags(&self) -> Flags {
        Flags { config: self.config.clone(), ..Flags::default() }
    }
}

/// For those of them that are about one team.
#[derive(clap::Args)]
pub struct TeamFlags {
    /// The team, if there is one
    #[arg(long, value_name = "TEAM", value_parser = check_name)]
    team: Option<String>,
    #[command(flatten)]
    config: ConfigFlag,
}

impl TeamFlags {
    pub fn flags(&self) -> Flags {
        Flags { team: self.team.clone(), ..self.config.flags() }
    }
}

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
    pub fn load(flags: &Flags) -> Result<Self, String> {
        let working_dir = env::current_dir().map_err(|e| format!("no working directory: {e}"))?;
        let user_home = env::home_dir().filter(|home| home.is_absolute());
        let absolute = |path: &Path| absolute(path, &working_dir, user_home.as_deref());
        let user_folder = |variable: &str, usual: &str| {
            let base =
                variable_value(variable).map(PathBuf::from).filter(|base| base.is_absolute());
            let base = base.or_else(|| Some(user_home.as_ref()?.join(usual)));
            base.map(|base| base.join("ghidra-guard")).ok_or("there is no home folder; set HOME")
        };

        let config_dir =
            user_folder("XDG_CONFIG_HOME", ".config").unwrap_or("/etc/ghidra-guard".into());
        let config_file = flags.config.as_deref().map_or(config_dir.join("config.toml"), absolute);
        let mut given =
            Given::read(&config_file, flags.config.is_some(), &working_dir, user_home.clone())?;

        let workspace = flags.workspace.as_deref().map(absolute).or(given.path(None, "workspace")?);
        if let Some(folder) = workspace.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(format!(
                "the workspace {} is not a folder",
                quoted(folder.to_string_lossy())
            ));
        }
        // Clients often start servers in `/` or at home, and neither is a project.
        let is_in_project = working_dir != Path::new("/")
            && user_home.as_deref().is_none_or(|home| real_path(home) != working_dir);
        let project_location = match given.path("PROJECT_LOCATION", "project_location")? {
            Some(chosen) => chosen,
            None if is_in_project => not_a_link(working_dir.join("projects"), "PROJECT_LOCATION")?,
            None => user_folder("XDG_DATA_HOME", ".local/share")?.join("projects"),
        };
        let policies = given.policies()?;

        let settings = Self {
            home: match given.path("GHIDRA_GUARD_HOME", "home")? {
                Some(chosen) => chosen,
                None => user_folder("XDG_STATE_HOME", ".local/state")?,
            },
            cache: match given.path("GHIDRA_GUARD_CACHE", "cache")? {
                Some(chosen) => chosen,
                None => user_folder("XDG_CACHE_HOME", ".cache")?,
            },
            policies: if flags.policy.is_empty() { policies } else { flags.policy.clone() },
            system_policy: "/etc/ghidra-guard/policy.toml".into(),
            workspace: workspace.or(is_in_project.then(|| working_dir.clone())),
            scripts_dir: (flags.scripts.as_deref().map(absolute))
                .or(given.path(None, "scripts")?)
                .or(user_home.as_ref().map(|home| home.join("ghidra_scripts"))),
            who: flags.who.clone().or(given.text(None, "as")?).unwrap_or("local".into()),
            unattended: given.switch("unattended")? == Some(true) || flags.unattended,
            ghidra_install_dir: given.path("GHIDRA_INSTALL_DIR", "ghidra_install_dir")?,
            java_home: given.path("JAVA_HOME", "java_home")?,
            mirror: given.text("GHIDRA_GUARD_MIRROR", "mirror")?,
            heap_mb: given.number("GHIDRA_GUARD_HEAP_MB", "heap_mb")?,
            project_name: project_name(given.text("PROJECT_NAME", "project_name")?)?,
            upload_dir: match given.path("UPLOAD_DIR", "upload_dir")? {
                Some(chosen) => chosen,
                None => not_a_link(project_location.join("samples"), "UPLOAD_DIR")?,
            },
            chat_uploads_dir: given.path("OPENWEBUI_UPLOADS_DIR", "openwebui_uploads_dir")?,
            max_upload_bytes: given
                .number("MAX_UPLOAD_BYTES", "max_upload_bytes")?
                .unwrap_or(4 << 20),
            max_stream_upload_bytes: given
                .number("MAX_STREAM_UPLOAD_BYTES", "max_stream_upload_bytes")?
                .unwrap_or(128 << 20),
            analyze_timeout: given.seconds("ANALYZE_TIMEOUT_S", "analyze_timeout_s", 1800)?,
            query_timeout: given.seconds("QUERY_TIMEOUT_S", "query_timeout_s", 600)?,
            code_timeout: given.seconds("GHIDRA_GUARD_CODE_S", "code_s", 10)?,
            decompile_timeout: given.seconds("GHIDRA_GUARD_DECOMPILE_S", "decompile_s", 60)?,
            deadlock_after: given.seconds("GHIDRA_GUARD_DEADLOCK_S", "deadlock_s", 6)?,
            ahead_cores: ahead_cores(given.number("GHIDRA_GUARD_AHEAD_CORES", "ahead_cores")?),
            project_lock_wait: given.seconds("PROJECT_LOCK_WAIT_S", "project_lock_wait_s", 10)?,
            release_after: given.seconds("GHIDRA_GUARD_RELEASE_S", "release_s", 60)?,
            idle_exit: given.seconds("GHIDRA_GUARD_IDLE_S", "idle_s", 600)?,
            upstreams: upstreams::Upstream::read_all(&mut given)?,
            engine: given.switch("engine")?,
            fleet: FleetSettings::read(&mut given, &flags.fleet)?,
            http: http::Http::read(&mut given)?,
            teams: teams::Teams::read(&mut given)?,
            team: None,
            reporting: reporting::Reporting::read(&mut given)?,
            project_location,
            config_dir,
            config_file,
            user_home,
            working_dir,
        };
        given.finish()?;
        let Some(team) = &flags.team else { return Ok(settings) };
        let own = settings.of_team(team)?;
        let scripts_dir =
            if flags.scripts.is_some() { settings.scripts_dir } else { own.scripts_dir };
        Ok(Self { scripts_dir, ..own })
    }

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

    /// Where a team's relative paths start, and its exports go.
    pub fn team_files(&self) -> Option<PathBuf> {
        self.team.as_ref().map(|_| self.project_location.join(TEAM_FILES))
    }

    /// The folders in which Ghidra's database, the histories and the stored indexes are.
    pub fn program_folders(&self) -> [PathBuf; 3] {
        ["rep", "history", "code"]
            .map(|end| self.project_location.join(format!("{}.{end}", self.project_name)))
    }

    pub fn fence(&self) -> Fence {
        let own_scripts = self.scripts_dir.as_deref().map(real_path);
        let scripts = self.teams.listed.iter().map(|team| real_path(&team.scripts));
        let mut closed: Vec<_> = scripts.collect();
        closed.retain(|folder| !own_scripts.as_ref().is_some_and(|own| own.starts_with(folder)));
        closed.push(self.teams_dir());
        let mut closed_prefixes = vec![temporary::SCRATCH];
        if let Some(Team { common, .. }) = &self.team {
            // Only to teams, since a guard that is another's upstream is sent to these.
            closed_prefixes.extend([temporary::COPIES, temporary::UPSTREAM]);
            closed.extend([common.home.clone(), common.upload_dir.clone(), common.outputs_dir()]);
            closed.extend(
                common.program_folders().into_iter().chain(common.chat_uploads_dir.clone()),
            );
        }
        let own = self.team_files().map(|files| TeamFolders {
            top: real_path(&self.project_location),
            files: real_path(&files),
        });
        Fence {
            closed: closed.iter().map(|folder| real_path(folder)).collect(),
            closed_prefixes,
            own,
        }
    }

    pub fn audit_dir(&self) -> PathBuf {
        self.home.join("audit")
    }

    pub fn checkpoint_key(&self) -> PathBuf {
        self.reporting.checkpoint_key.clone().unwrap_or_else(|| self.home.join("checkpoint.key"))
    }

    pub fn checkpoint_dir(&self) -> PathBuf {
        let usual = || self.audit_dir().join("checkpoints");
        self.reporting.checkpoint_dir.clone().unwrap_or_else(usual)
    }

    pub fn pins_dir(&self) -> PathBuf {
        self.home.join("pins")
    }

    pub fn sockets_dir(&self) -> PathBuf {
        self.home.join("sockets")
    }

    pub fn queue(&self, log: Arc<Log>) -> Queue {
        Queue::new(self.home.join("approvals"), log)
    }

    /// For a process that answers questions, and is no guard.
    pub fn approvers_queue(&self) -> Queue {
        self.queue(Log::new(self.audit_dir()))
    }

    /// `./projects` appears unasked in the user's repository, so it keeps itself out of git.
    pub fn has_default_project_location(&self) -> bool {
        self.project_location == self.working_dir.join("projects")
    }

    pub fn outputs_dir(&self) -> PathBuf {
        self.project_location.join("outputs")
    }

    pub fn memory_dir(&self) -> PathBuf {
        self.home.join("memory")
    }

    pub fn limits_dir(&self) -> PathBuf {
        self.home.join("limits")
    }

    pub fn site(&self) -> Site {
        // A team has records of its own, or it could learn which files another has written.
        let (origins, team) = (self.home.join("origins"), self.team_name());
        let teams_origins = team.as_ref().map(|_| self.project_location.join("origins"));
        let upload_folders = [&self.upload_dir].into_iter().chain(&self.chat_uploads_dir);
        Site {
            places: Places {
                home: self.user_home.clone(),
                working_dir: self.working_dir.clone(),
                workspace: self.workspace.clone(),
                upload_folders: upload_folders.cloned().collect(),
                fence: self.fence(),
                resolve: real_path,
            },
            scripts_dir: self.scripts_dir.clone(),
            upload_dir: self.upload_dir.clone(),
            chat_uploads_dir: self.chat_uploads_dir.clone(),
            max_upload_bytes: self.max_upload_bytes,
            outputs_dir: self.outputs_dir(),
            common_products_dir: team.as_ref().map(|_| origins.clone()),
            products_dir: teams_origins.unwrap_or(origins),
            team,
        }
    }
}

/// A cloned repository could otherwise point the project, and with it `@workspace`, anywhere.
fn not_a_link(folder: PathBuf, variable: &str) -> Result<PathBuf, String> {
    if folder.is_symlink() {
        let folder = quoted(folder.to_string_lossy());
        return Err(format!("{folder} is a link; if you want that, name it in {variable}"));
    }
    Ok(folder)
}

fn project_name(name: Option<String>) -> Result<String, String> {
    match name {
        Some(name) if name.contains(['/', '\\']) || name.starts_with('.') => {
            Err(format!("PROJECT_NAME must be a plain name, not {}", quoted(name)))
        }
        name => Ok(name.unwrap_or("headless-mcp".into())),
    }
}

/// Half of the cores unless that is under two, or as many of them as are `wanted`.
fn ahead_cores(wanted: Option<u64>) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, std::num::NonZeroUsize::get);
    wanted.map_or((cores / 2).max(2), |wanted| wanted.try_into().unwrap_or(cores)).min(cores)
}

#[cfg(test)]
impl Settings {
    /// What the lines of `config` set, with every folder inside `root`.
    pub fn inside(root: &Path, config: &str) -> Arc<Self> {
        let file = root.join("config.toml");
        std::fs::write(&file, format!("version = 1\n{config}")).unwrap();
        Arc::new(Self {
            working_dir: root.to_owned(),
            home: root.join("state"),
            cache: root.join("cache"),
            config_dir: root.join("config"),
            system_policy: root.join("system.toml"),
            project_location: root.join("projects"),
            upload_dir: root.join("uploads"),
            user_home: None,
            scripts_dir: None,
            ..Self::load(&Flags { config: Some(file), ..Flags::default() }).unwrap()
        })
    }
}
