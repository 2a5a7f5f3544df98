//! `purge`: removing all that is kept of a program. Like `forget` it is a person's command, which
//! is logged and not judged: most policies deny every delete.

use std::io::{self, Write};
use std::sync::Arc;

use guard::Backend;
use guard::audit::{Event, Log};
use guard::error::CallError;
use policy::text::{quoted, visible};
use tokio::sync::watch;

use super::Failure;
use crate::config::settings::fleet::FleetFlags;
use crate::config::settings::{Settings, TeamFlags};
use crate::project::Remains;
use crate::project::sharing::Attached;
use crate::surfaces::assembly;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard purge firmware.bin --dry-run
  ghidra-guard purge firmware.bin --team red")]
pub struct Options {
    /// A name from `list_programs`, or one that a deleted program had
    program: String,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// A policy, of which only the `[sandbox]` counts here
    #[arg(long, value_name = "NAME|FILE")]
    pub policy: Vec<String>,
    #[command(flatten)]
    pub project: TeamFlags,
    #[command(flatten)]
    pub fleet: FleetFlags,
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let loaded = assembly::loader(Arc::clone(&settings)).load()?;
    let sandbox = watch::channel(loaded.policy.sandbox.clone()).1;
    let project = Attached::new(Arc::clone(&settings), sandbox, loaded.files);
    let purged = purge(&project, &options, &settings).await;
    project.shut_down().await;

    let (remains, mut out) = (purged?, io::stdout());
    let done = if options.dry_run { "would remove" } else { "removed" };
    if remains.is_in_project {
        writeln!(out, "{done}: the program {} and its stored index", quoted(&remains.program))?;
    }
    for path in remains.paths() {
        writeln!(out, "{done}: {}", visible(&path.to_string_lossy()))?;
    }
    for (key, _) in &remains.analyses {
        writeln!(out, "{done}, unless another program has it: the analysis {}", visible(key))?;
    }
    for path in &remains.shared_uploads {
        let path = path.to_string_lossy();
        writeln!(out, "kept, as another program came from it too: {}", visible(&path))?;
    }
    for path in &remains.other_uploads {
        let path = path.to_string_lossy();
        writeln!(out, "kept, as its content is not known to be the program's: {}", visible(&path))?;
    }
    Ok(())
}

/// Nothing is removed that is not in the log first.
async fn purge(
    project: &Attached,
    options: &Options,
    settings: &Settings,
) -> Result<Remains, CallError> {
    let remains = project.remains(&options.program).await?;
    if options.dry_run {
        return Ok(remains);
    }
    let log = Log::new(settings.audit_dir());
    let record = |error: Option<String>| {
        log.record_durably(&Event::Purge {
            who: settings.who.clone(),
            team: settings.team_name(),
            program: remains.program.clone(),
            sha256: remains.sha256.clone(),
            paths: remains.paths().map(|path| path.to_string_lossy().into_owned()).collect(),
            error,
        })
    };
    record(None)?;
    match project.purge(remains.clone()).await {
        Ok(()) => Ok(remains),
        Err(error) => record(Some(error.message.clone())).and(Err(error)),
    }
}
