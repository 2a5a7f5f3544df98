//! `serve`, and `tools`, which describes what it offers.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::Failure;
use crate::serve::{self, Service, http, stdio};
use crate::settings::{Flags, Settings};

#[derive(Default, clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    surface: Surface,
}

/// How the tools are offered, whichever server they come from.
#[derive(Default, clap::Args)]
pub struct Surface {
    /// Leave out of the list the tools that the caller can never use
    #[arg(long)]
    pub hide_denied: bool,
    /// Serve over HTTP instead of standard input and output; needs a token or GHMCP_API_KEY
    #[arg(long, help_heading = "HTTP")]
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
    pub(super) async fn offer(&self, service: Arc<Service>) -> Result<(), Failure> {
        match self.bind(&service.settings).await {
            Ok(server) => serve_on(server, service).await,
            Err(failure) => {
                service.shut_down().await;
                Err(failure)
            }
        }
    }

    /// None without `--http`.
    async fn bind(&self, settings: &Settings) -> Result<Option<http::Server>, Failure> {
        if !self.http {
            return Ok(None);
        }
        let mut http = settings.http.clone();
        http.host = self.host.clone().unwrap_or(http.host);
        http.port = self.port.unwrap_or(http.port);
        http.tls_cert = self.tls_cert.clone().or(http.tls_cert);
        http.tls_key = self.tls_key.clone().or(http.tls_key);
        http::Server::bind(settings, http).await.map(Some).map_err(Failure::Usage)
    }
}

async fn serve_on(server: Option<http::Server>, service: Arc<Service>) -> Result<(), Failure> {
    match server {
        Some(server) => server.serve(service).await,
        None => stdio::serve(service).await?,
    }
    Ok(())
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    // First, so that a missing key or a taken port starts no Ghidra.
    let server = options.surface.bind(&settings).await?;
    let start = serve::Options { hide_denied: options.surface.hide_denied, warm_up: true };
    serve_on(server, Service::start(settings, start)?).await
}

pub(super) fn print_tools() -> Result<(), Failure> {
    Ok(std::io::stdout().write_all(crate::catalog::reference().as_bytes())?)
}
