//! Making the settings from flags, variables, the config file and the defaults.

use std::env;
use std::path::{Path, PathBuf};

use guard::resolve::real_path;
use policy::text::quoted;

use super::fleet::FleetSettings;
use super::given::{Given, absolute, variable_value};
use super::{Flags, Settings, http, reporting, teams, upstreams};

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
    pub fn inside(root: &Path, config: &str) -> std::sync::Arc<Self> {
        let file = root.join("config.toml");
        std::fs::write(&file, format!("version = 1\n{config}")).unwrap();
        std::sync::Arc::new(Self {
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
