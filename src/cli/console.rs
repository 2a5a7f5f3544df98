use std::sync::Arc;

use super::Failure;
use crate::settings::{Flags, Settings};

#[derive(clap::Args)]
pub struct Options {}

impl Options {
    pub(super) fn flags(&self) -> Flags {
        Flags::default()
    }
}

pub(super) async fn run(_options: Options, _settings: Arc<Settings>) -> Result<(), Failure> {
    Err(Failure::Usage("`console` is not built yet".into()))
}
