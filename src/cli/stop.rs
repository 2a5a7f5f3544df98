//! `stop`: ending an engine, or some of its work.

use std::io::{self, Write};
use std::sync::Arc;

use guard::audit::{Event, Log};
use policy::text::quoted;
use rustix::process::{Pid, Signal, kill_process};

use super::{Failure, fleet};
use crate::config::settings::fleet::FleetFlags;
use crate::config::settings::{Settings, TeamFlags};
use crate::project::sharing::{Address, Ask, Link};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard stop --release
  ghidra-guard stop --job 3f9c1a7e5b2d4c60
  ghidra-guard stop --team red
  ghidra-guard stop --all")]
pub struct Options {
    /// End only this analysis or call, as `status` shows it
    #[arg(long, value_name = "ID", group = "only")]
    job: Option<String>,
    /// End only the running calls of this caller or client
    #[arg(long, value_name = "NAME", group = "only")]
    client: Option<String>,
    /// Only free the project, so that Ghidra's GUI can open it; the engine stays warm
    #[arg(long, group = "only")]
    release: bool,
    /// Only take back the files that wait for a worker
    #[arg(long, group = "only")]
    queued: bool,
    /// For every project, not only this folder's
    #[arg(long, conflicts_with = "team")]
    all: bool,
    #[command(flatten)]
    pub project: TeamFlags,
    #[command(flatten)]
    pub fleet: FleetFlags,
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let addresses = if options.all || (options.job.is_some() && settings.team.is_none()) {
        Address::all(&settings)
    } else {
        vec![Address::of(&settings)]
    };
    record(&options, &settings);
    if options.queued {
        let count = fleet::withdraw(&settings, options.all).await?;
        return Ok(writeln!(io::stdout(), "files taken out of the queue: {count}")?);
    }
    let (mut owners, mut ended) = (0, 0);
    for address in addresses {
        let Some(link) = Link::visit(&address).await? else { continue };
        owners += 1;
        match &options {
            Options { job: Some(id), .. } => {
                ended += link.ask::<usize>(Ask::StopJob(id.clone()), None).await?
            }
            Options { client: Some(name), .. } => {
                ended += link.ask::<usize>(Ask::StopClient(name.clone()), None).await?
            }
            Options { release: true, .. } => link.ask(Ask::Release, None).await?,
            // The server has other teams too.
            _ if settings.team.is_some() && link.greeting.has_policy => {
                link.ask(Ask::Retire, None).await?
            }
            _ => terminate(&link).await?,
        }
    }
    let said = match options {
        Options { job: Some(id), .. } if ended == 0 => {
            return Err(Failure::Failed(format!(
                "no job {} is running; see `ghidra-guard status`",
                quoted(id)
            )));
        }
        _ if owners == 0 && options.all => "no engine is running".to_owned(),
        _ if owners == 0 => "no engine is running for this project".to_owned(),
        Options { job: Some(_), .. } => "the job is told to stop".to_owned(),
        Options { client: Some(_), .. } => format!("calls cancelled: {ended}"),
        Options { release: true, .. } => {
            "the project is free until the next call needs it".to_owned()
        }
        _ => format!("engines stopped: {owners}"),
    };
    Ok(writeln!(io::stdout(), "{said}")?)
}

/// A full disk must not keep a person from stopping an agent, so a failure is only a warning.
fn record(options: &Options, settings: &Settings) {
    let (what, subject) = match options {
        Options { job: Some(id), .. } => ("job", Some(id.clone())),
        Options { client: Some(name), .. } => ("client", Some(name.clone())),
        Options { release: true, .. } => ("release", None),
        Options { queued: true, .. } => ("queued", None),
        _ => ("engine", None),
    };
    let project =
        settings.project_location.join(&settings.project_name).to_string_lossy().into_owned();
    let project = Some(project).filter(|_| !options.all && options.job.is_none());
    let stop = Event::Stop {
        who: settings.who.clone(),
        what: what.to_owned(),
        subject,
        team: settings.team_name(),
        project,
    };
    if let Err(error) = Log::new(settings.audit_dir()).record_durably(&stop) {
        tracing::warn!("{error}");
    }
}

/// By a signal, which an owner of any release understands.
async fn terminate(link: &Link) -> io::Result<()> {
    let pid = i32::try_from(link.greeting.pid).ok().and_then(Pid::from_raw);
    kill_process(pid.ok_or(io::ErrorKind::InvalidData)?, Signal::TERM)?;
    link.closed().await;
    Ok(())
}
