//! `proxy`: the guard in front of other MCP servers.

use std::sync::Arc;

use super::Failure;
use super::serve::Surface;
use crate::config::settings::upstreams::Upstream;
use crate::config::settings::{Flags, Settings};

const TOKEN_VARIABLE: &str = "GHIDRA_GUARD_UPSTREAM_TOKEN";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard proxy -- pyghidra-mcp --no-symbols
  ghidra-guard proxy --translate --url http://127.0.0.1:8081/sse
  ghidra-guard proxy --config servers.toml")]
pub struct Options {
    #[command(flatten)]
    upstream: Upstream,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub surface: Surface,
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let (mut named, mut settings) = (options.upstream, Arc::unwrap_or_clone(settings));
    if named.url.is_some() || !named.command.is_empty() || settings.upstreams.is_empty() {
        named
            .check()
            .map_err(|why| Failure::Usage(format!("{why}; see `ghidra-guard proxy --help`")))?;
        named.token_env = std::env::var_os(TOKEN_VARIABLE).map(|_| TOKEN_VARIABLE.to_owned());
        (settings.upstreams, settings.engine) = (vec![named], None);
    }
    settings.engine.get_or_insert(false);
    options.surface.offer(settings).await
}
