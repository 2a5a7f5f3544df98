//! `serve`, and `tools`, which describes what it offers.

use std::io::Write;
use std::sync::Arc;

use super::Failure;
use crate::serve::{self, Service, stdio};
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
}

impl Surface {
    pub(super) async fn offer(&self, service: Arc<Service>) -> Result<(), Failure> {
        Ok(stdio::serve(service).await?)
    }
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let start = serve::Options { hide_denied: options.surface.hide_denied, warm_up: true };
    options.surface.offer(Service::start(settings, start)?).await
}

pub(super) fn print_tools() -> Result<(), Failure> {
    Ok(std::io::stdout().write_all(crate::catalog::reference().as_bytes())?)
}
