use super::Failure;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Options {}

pub(super) async fn run(_options: Options, _settings: &Settings) -> Result<(), Failure> {
    Err(Failure::Usage("`doctor` is not built yet".into()))
}
