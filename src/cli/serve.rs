//! `serve`, and `tools`, which describes what it offers.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::runtime::Builder;

use super::Failure;
use crate::config::settings::{Flags, Settings};
use crate::project::sharing;
use crate::surfaces;
use crate::surfaces::mcp::stdio;
use crate::surfaces::{Service, http};
use crate::tools::code::Shown;

#[derive(Default, clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard serve --policy strict --as reviewer
  ghidra-guard serve --http --port 1351")]
pub struct Options {
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub surface: Surface,
}

/// How the tools are offered, whichever server they come from.
#[derive(Default, clap::Args)]
pub struct Surface {
    /// Leave out of the list the tools that the caller can never use
    #[arg(long)]
    hide_denied: bool,
    /// Shorten results over MCP: no nulls, no memory map after an import, only the edits that failed
    #[arg(long)]
    compact: bool,
    /// Which tools to list. All of them can be called
    #[arg(long, value_enum, default_value = "all", value_name = "WHICH")]
    tools: Shown,
    /// Serve over HTTP instead of standard input and output; needs a token or GHMCP_API_KEY
    #[arg(long, conflicts_with = "team", help_heading = "HTTP")]
    http: bool,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, requires = "http", help_heading = "HTTP")]
    host: Option<String>,
    /// The port to listen on, or 0 for a free one [default: 1351]
    #[arg(long, requires = "http", help_heading = "HTTP")]
    port: Option<u16>,
    /// Serve HTTPS with this chain of certificates (PEM)
    #[arg(long, value_name = "FILE", requires = "http", help_heading = "HTTP")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key (PEM)
    #[arg(long, value_name = "FILE", requires = "http", help_heading = "HTTP")]
    tls_key: Option<PathBuf>,
}

impl Surface {
    /// For a single client, one thread spares each call its hand-overs between threads.
    pub(super) fn runtime(&self) -> Builder {
        if self.http { Builder::new_multi_thread() } else { Builder::new_current_thread() }
    }

    pub(super) async fn offer(self, mut settings: Settings) -> Result<(), Failure> {
        let given = &mut settings.http;
        let absolute = |file| settings.working_dir.join(file);
        given.host = self.host.unwrap_or_else(|| given.host.clone());
        given.port = self.port.unwrap_or(given.port);
        given.tls_cert = self.tls_cert.map(absolute).or(given.tls_cert.take());
        given.tls_key = self.tls_key.map(absolute).or(given.tls_key.take());

        let mut options = surfaces::Options {
            hide_denied: self.hide_denied,
            compact: self.compact,
            shown: self.tools,
            claim: None,
        };
        if self.http {
            // First, so that a missing key or a taken port starts no Ghidra and no upstream.
            let server = http::Server::bind(&settings).await.map_err(Failure::Usage)?;
            if settings.engine != Some(false) {
                options.claim = sharing::take_over(&settings).await?;
                if options.claim.is_none() {
                    tracing::warn!(
                        "another process owns the project, so this policy does not apply to its other clients"
                    );
                }
            }
            server.serve(Service::start(Arc::new(settings), options)?).await;
        } else {
            stdio::serve(Service::start(Arc::new(settings), options)?).await?;
        }
        Ok(())
    }
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    options.surface.offer(Arc::unwrap_or_clone(settings)).await
}

pub(super) fn print_tools() -> Result<(), Failure> {
    Ok(std::io::stdout().write_all(crate::tools::reference().as_bytes())?)
}
