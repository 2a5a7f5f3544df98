//! Finding a project's owner, starting one, or becoming it.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use guard::error::CallError;
use policy::text::quoted;
use serde_json::Value;

use super::protocol::{Hello, Version};
use super::{Address, Claim, Client, Link};
use crate::config::settings::Settings;

/// For an owner that is leaving to save and go.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(20);
const MOST_STARTS: usize = 3;

/// A link to the project's owner, which is started in the background if there is none.
pub(super) async fn attach(settings: &Settings, client: &Client) -> Result<Link, CallError> {
    let client = serde_json::to_value(client)
        .map_err(|error| CallError::failed("describe this client", error))?;
    let (address, hello) =
        (Address::of(settings), Hello { version: Version::ours(), client, would_own: false });
    let (since, mut starts) = (Instant::now(), 0);
    while since.elapsed() < PATIENCE {
        if let Some(stream) = address.connect()? {
            if let Some(link) = Link::open(stream, &hello, &address).await? {
                return link.check_version().map(|()| link);
            }
        } else if let Some(claim) = address.claim()? {
            starts += 1;
            if starts > MOST_STARTS {
                break;
            }
            start(claim, &address, settings)
                .await
                .map_err(|error| CallError::failed("start the project's owner", error))?;
            continue;
        }
        tokio::time::sleep(RETRY).await;
    }
    let log = quoted(address.log().to_string_lossy());
    Err(CallError::failed("reach the process that owns the project", format!("see {log}")))
}

/// The right to own the project in this process. None if it has an owner that is in use.
pub async fn take_over(settings: &Settings) -> Result<Option<Claim>, CallError> {
    let (address, since) = (Address::of(settings), Instant::now());
    let hello = Hello { version: Version::ours(), client: Value::Null, would_own: true };
    while since.elapsed() < PATIENCE {
        if let Some(claim) = address.claim()? {
            return Ok(Some(claim));
        }
        if let Some(stream) = address.connect()?
            && Link::open(stream, &hello, &address).await?.is_some()
        {
            break;
        }
        tokio::time::sleep(RETRY).await;
    }
    Ok(None)
}

/// The claim goes along as its standard input and output, so that no client can find a gap between
/// the election and the owner.
async fn start(
    Claim { listener, lock }: Claim,
    address: &Address,
    settings: &Settings,
) -> io::Result<()> {
    let mut command = tokio::process::Command::new(this_program()?);
    command.args(["own", "--detach"]).current_dir(&settings.working_dir);
    command.args(settings.team.iter().flat_map(|team| ["--team", team.name.as_str()]));
    if settings.config_file.exists() {
        command.arg("--config").arg(&settings.config_file);
    }
    command.stdin(OwnedFd::from(listener)).stdout(lock).stderr(File::create(address.log())?);
    command.status().await.map(drop)
}

/// Starts this command again as nobody's child, so that ending a client's process tree spares it.
pub fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    let args = std::env::args_os().skip(1).filter(|arg| arg != "--detach");
    Command::new(this_program()?).args(args).spawn().map(drop)
}

/// The link still works after an upgrade has replaced the file, but shows as `exe` in `ps`.
fn this_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if path.exists() { path } else { "/proc/self/exe".into() })
}
