use super::Failure;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub flags: crate::settings::Flags,
}

pub(super) async fn run(
    _options: Options,
    _settings: std::sync::Arc<Settings>,
) -> Result<(), Failure> {
    Err(Failure::Usage("`doctor` is not built yet".into()))
}
