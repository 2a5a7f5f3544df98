//! `[[upstream]]`: the other MCP servers behind the guard.

use std::collections::BTreeMap;

use guard::catalog::OWN_SERVER;
use policy::text::quoted;
use serde::Deserialize;
use url::{Host, Url};

use super::given::Given;

#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Upstream {
    /// What policies and the log call the server [default: its profile's name]
    #[arg(long)]
    pub name: Option<String>,
    /// Put before the name of each of its tools
    #[arg(long, default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// Reach the server over HTTP; a token for it is read from GHIDRA_GUARD_UPSTREAM_TOKEN
    #[arg(long)]
    pub url: Option<String>,
    /// Use the old HTTP+SSE transport [default: when the URL ends in /sse]
    #[arg(long)]
    pub sse: bool,
    /// The server has its own files, which the guard cannot look at [default: unless on loopback]
    #[arg(long)]
    pub remote: bool,
    /// Speak MCP 2026-07-28 without trying the handshake first
    #[arg(long)]
    pub stateless: bool,
    /// What its tools do: a shipped profile, a file, or `none` [default: detected from its tools]
    #[arg(long, value_name = "NAME|FILE")]
    pub profile: Option<String>,
    /// Offer our tools instead of the server's own
    #[arg(long)]
    pub translate: bool,
    /// Confine the server to the policy's [sandbox] folders, without a network
    #[arg(long)]
    pub sandbox: bool,
    /// The command that starts the server
    #[arg(last = true)]
    pub command: Vec<String>,
    /// Added to the command's environment.
    #[arg(skip)]
    pub env: BTreeMap<String, String>,
    #[arg(skip)]
    pub headers: BTreeMap<String, String>,
    /// The variable that holds its bearer token.
    #[arg(skip)]
    pub token_env: Option<String>,
}

impl Upstream {
    pub(super) fn read_all(given: &mut Given) -> Result<Vec<Self>, String> {
        let mut all: Vec<Self> = given.tables("upstream")?;
        let mut names = vec![OWN_SERVER.to_owned()];
        for upstream in &mut all {
            let name = upstream
                .name
                .clone()
                .ok_or_else(|| given.fault("an [[upstream]] has no `name`"))?;
            if names.contains(&name) {
                return Err(given.fault(format!("the server name {} is taken", quoted(name))));
            }
            upstream
                .check()
                .map_err(|why| given.fault(format!("upstream {}: {why}", quoted(&name))))?;
            upstream.profile = upstream.profile.take().map(|profile| given.name_or_file(profile));
            names.push(name);
        }
        Ok(all)
    }

    pub fn check(&self) -> Result<(), String> {
        let is_plain =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if self.command.is_empty() == self.url.is_none() {
            return Err("give either a command or a URL".into());
        }
        if self.url.is_some() && self.parsed_url().is_none() {
            return Err("the URL must start with `http://` or `https://`".into());
        }
        if self.sandbox && self.url.is_some() {
            return Err("only a server that the guard starts can be put in a sandbox".into());
        }
        if self.prefix.len() > 16 || !is_plain(&self.prefix) {
            return Err("a prefix has at most 16 letters, digits, `_` or `-`".into());
        }
        if self.name.as_ref().is_some_and(|name| name.is_empty() || !is_plain(name)) {
            return Err("a name has only letters, digits, `_` and `-`".into());
        }
        Ok(())
    }

    pub fn parsed_url(&self) -> Option<Url> {
        Url::parse(self.url.as_ref()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    pub fn is_on_loopback(&self) -> bool {
        self.parsed_url().is_none_or(|url| match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        })
    }
}
