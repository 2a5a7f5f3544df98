//! `forget`: clearing what a policy's `after` remembers of a caller.

use std::io::{self, Write};

use guard::audit::{Event, Log};
use policy::text::quoted;

use super::Failure;
use crate::config::settings::{Settings, TeamFlags};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  ghidra-guard forget local")]
pub struct Options {
    /// The caller as the log names it: a token's name, or the value of `--as`
    #[arg(value_name = "WHO", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    caller: String,
    #[command(flatten)]
    pub of: TeamFlags,
}

pub(super) fn run(Options { caller, .. }: Options, settings: &Settings) -> Result<(), Failure> {
    let said = format!("earlier calls of {} no longer count for `after`", quoted(&caller));
    let forget = Event::Forget { who: settings.who.clone(), caller, team: settings.team_name() };
    Log::new(settings.audit_dir()).record_durably(&forget)?;
    Ok(writeln!(io::stdout(), "{said}; they stay in the log")?)
}
