//! Where things are and how long they may take. A flag beats a variable, which beats the config
//! file.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Settings {
    pub working_dir: PathBuf,
    pub user_home: Option<PathBuf>,
    /// `GHIDRA_GUARD_HOME`: the log, tokens, pins, grants and sockets.
    pub home: PathBuf,
    /// `GHIDRA_GUARD_CACHE`: the installed Ghidra and the compiled engine.
    pub cache: PathBuf,
    pub config_dir: PathBuf,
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
    pub project_lock_wait: Duration,
    pub release_after: Duration,
}

impl Settings {
    pub fn load() -> Result<Self, String> {
        let working_dir = env::current_dir().map_err(|e| e.to_string())?;
        let path = |name: &str| env::var_os(name).map(|v: OsString| working_dir.join(v));
        let number = |name: &str| env::var(name).ok().and_then(|v| v.parse::<u64>().ok());
        let user_home = env::home_dir();
        let base = user_home.as_deref().unwrap_or(Path::new("/"));
        let project_location = path("PROJECT_LOCATION").unwrap_or(working_dir.join("projects"));
        Ok(Self {
            home: path("GHIDRA_GUARD_HOME").unwrap_or(base.join(".local/state/ghidra-guard")),
            cache: path("GHIDRA_GUARD_CACHE").unwrap_or(base.join(".cache/ghidra-guard")),
            config_dir: base.join(".config/ghidra-guard"),
            ghidra_install_dir: path("GHIDRA_INSTALL_DIR"),
            java_home: path("JAVA_HOME"),
            mirror: env::var("GHIDRA_GUARD_MIRROR").ok(),
            heap_mb: number("GHIDRA_GUARD_HEAP_MB"),
            project_name: env::var("PROJECT_NAME").unwrap_or("headless-mcp".into()),
            upload_dir: path("UPLOAD_DIR").unwrap_or(project_location.join("samples")),
            chat_uploads_dir: path("OPENWEBUI_UPLOADS_DIR"),
            max_upload_bytes: number("MAX_UPLOAD_BYTES").unwrap_or(4 << 20),
            max_stream_upload_bytes: number("MAX_STREAM_UPLOAD_BYTES").unwrap_or(128 << 20),
            analyze_timeout: Duration::from_secs(number("ANALYZE_TIMEOUT_S").unwrap_or(1800)),
            query_timeout: Duration::from_secs(number("QUERY_TIMEOUT_S").unwrap_or(600)),
            project_lock_wait: Duration::from_secs(number("PROJECT_LOCK_WAIT_S").unwrap_or(10)),
            release_after: Duration::from_secs(number("GHIDRA_GUARD_RELEASE_S").unwrap_or(60)),
            project_location,
            user_home,
            working_dir,
        })
    }
}
