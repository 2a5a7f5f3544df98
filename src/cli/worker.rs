//! `worker`: analysing files from a guard's queue.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Failure;
use crate::config::settings::fleet::FleetFlags;
use crate::config::settings::{ConfigFlag, Settings};
use crate::project::worker::work;
use crate::surfaces::termination;

#[derive(clap::Args)]
#[command(after_help = "Example:
  ghidra-guard worker --database postgres://guard@db/guard --store s3://samples/guard")]
pub struct Options {
    #[command(flatten)]
    pub fleet: FleetFlags,
    #[command(flatten)]
    pub config: ConfigFlag,
}

pub(super) async fn run(settings: Arc<Settings>) -> Result<(), Failure> {
    let stop = CancellationToken::new();
    let on_signal = stop.clone().drop_guard();
    tokio::spawn(async move {
        termination().await;
        drop(on_signal);
    });
    Ok(work(settings, stop).await?)
}
