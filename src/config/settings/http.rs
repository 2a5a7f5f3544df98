//! The settings of `--http`.

use std::path::PathBuf;
use std::time::Duration;

use super::given::Given;
use super::oidc::Oidc;

#[derive(Clone, Debug)]
pub struct Http {
    pub host: String,
    pub port: u16,
    /// Where the OpenAPI routes get a port of their own.
    pub mcpo: Option<(String, u16)>,
    /// A comma list, as written. Only `--http` fails over a bad one.
    pub allowed_hosts: String,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub oidc: Option<Oidc>,
    pub max_connections: usize,
    /// For each token.
    pub max_sessions: usize,
    /// How long a peer may stall, whether it is sending or receiving.
    pub stall: Duration,
    /// How long running calls get to finish when the process is asked to end.
    pub drain: Duration,
}

impl Http {
    pub(super) fn read(given: &mut Given) -> Result<Self, String> {
        let loopback = || "127.0.0.1".to_owned();
        let mcpo =
            match (given.text("MCPO_HOST", "mcpo_host")?, port(given, "MCPO_PORT", "mcpo_port")?) {
                (None, None) => None,
                (host, port) => Some((host.unwrap_or_else(loopback), port.unwrap_or(1341))),
            };
        Ok(Self {
            host: given.text("GHMCP_HTTP_HOST", "http_host")?.unwrap_or_else(loopback),
            port: port(given, "GHMCP_HTTP_PORT", "http_port")?.unwrap_or(1351),
            mcpo,
            allowed_hosts: given.text("GHMCP_ALLOWED_HOSTS", "allowed_hosts")?.unwrap_or_default(),
            tls_cert: given.path("GHIDRA_GUARD_TLS_CERT", "tls_cert")?,
            tls_key: given.path("GHIDRA_GUARD_TLS_KEY", "tls_key")?,
            oidc: Oidc::read(given)?,
            max_connections: limit(given, "GHIDRA_GUARD_MAX_CONNECTIONS", "max_connections", 1024)?,
            max_sessions: limit(given, "GHIDRA_GUARD_MAX_SESSIONS", "max_sessions", 256)?,
            stall: Duration::from_secs(limit(given, "GHIDRA_GUARD_STALL_S", "stall_s", 30)? as u64),
            drain: given.seconds("GHIDRA_GUARD_DRAIN_S", "drain_s", 20)?,
        })
    }
}

fn port(given: &mut Given, variable: &str, key: &'static str) -> Result<Option<u16>, String> {
    let out_of_range = |number| format!("{variable} must be a port up to 65535, not `{number}`");
    let number = given.number(variable, key)?;
    number.map(|number| number.try_into().map_err(|_| out_of_range(number))).transpose()
}

fn limit(
    given: &mut Given,
    variable: &str,
    key: &'static str,
    usual: u64,
) -> Result<usize, String> {
    match given.number(variable, key)?.unwrap_or(usual) {
        number @ 1..=1_000_000 => Ok(number as usize),
        number => Err(format!("{variable} must be from 1 to 1000000, not `{number}`")),
    }
}
