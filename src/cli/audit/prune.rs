//! `audit prune`: dropping the log's oldest files.

use std::io::{self, Write};
use std::sync::Arc;

use policy::text::quoted;

use super::verify::no_log;
use crate::cli::Failure;
use crate::config::period::Period;
use crate::config::settings::Settings;
use crate::reports::Pruning;
use crate::surfaces::assembly;

#[derive(clap::Args)]
pub(super) struct Options {
    /// Drop the files that have only earlier records: `90d`, `2026-03-17`
    #[arg(long, value_name = "WHEN", value_parser = Period::parse)]
    before: Period,
    /// Only say what would be dropped
    #[arg(long)]
    dry_run: bool,
    /// The policy of the servers, if their config does not name it. What it remembers is kept
    #[arg(long, value_name = "NAME|FILE")]
    policy: Vec<String>,
}

pub(super) fn run(options: Options, settings: &Settings) -> Result<(), Failure> {
    if !settings.audit_dir().exists() {
        return Err(Failure::Failed(no_log(&settings.audit_dir())));
    }
    let policies =
        if options.policy.is_empty() { settings.policies.clone() } else { options.policy };
    let policy =
        assembly::loader(Arc::new(Settings { policies, ..settings.clone() })).load()?.policy;
    let remembers = policy.afters().map(|(within, _)| within).max().unwrap_or_default();
    let pruning = Pruning::plan(settings, options.before.start, remembers)?;
    if !options.dry_run {
        pruning.carry_out(settings)?;
    }

    let (mut out, verb) = (io::stdout(), if options.dry_run { "would drop" } else { "dropped" });
    for file in &pruning.files {
        writeln!(out, "{verb} {}", quoted(file.to_string_lossy()))?;
    }
    let obstacle = pruning.obstacle;
    Ok(match &pruning.last {
        Some((last, until)) => writeln!(
            out,
            "{verb} the records up to {}, of {until:.0}. The next file stays: {obstacle}",
            last.seq
        ),
        None => writeln!(out, "{verb} nothing. The oldest file stays: {obstacle}"),
    }?)
}
