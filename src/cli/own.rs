//! The hidden `own`: a project's owner in the background, as a client starts it.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use guard::Backend;

use super::Failure;
use crate::config::settings::{Settings, TeamFlags};
use crate::project::sharing::{Claim, Owner};
use crate::surfaces::termination;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub project: TeamFlags,
}

pub(super) async fn run(settings: Arc<Settings>) -> Result<(), Failure> {
    // It must not keep a client's folder from being unmounted.
    std::env::set_current_dir("/")?;
    let (listener, lock) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    let owner = Owner::start(
        Claim { listener: listener.into(), lock: lock.into() },
        settings,
        crate::tools::toolset(),
        None,
    )?;
    tokio::select! {
        biased;
        () = termination() => {}
        () = owner.until_idle() => {}
    }
    owner.shut_down().await;
    Ok(())
}
