//! `approvals`: answering the guard's questions from a terminal.

mod desk;
mod terminal;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use guard::approval::Answer;
use policy::text::{inert_json, visible, visible_lines};

use self::desk::Desk;
use self::terminal::{BOLD, allowed_by, answer, call_of, show};
use super::Failure;
use crate::config::settings::{ConfigFlag, Flags, Settings};
use crate::surfaces::notice::Notice;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard approvals watch
  ghidra-guard approvals allow 5f0c1e9a7b3d2c48 --session
  ghidra-guard approvals list --url https://guard.example:8080 --token-file ~/approver.token")]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    /// A guard that runs `serve --http`, in place of this account's queue
    #[arg(long, global = true)]
    url: Option<url::Url>,
    /// A file that holds an approver's token for `--url` [default: $GHIDRA_GUARD_APPROVER_TOKEN]
    #[arg(long, value_name = "FILE", global = true, requires = "url")]
    token_file: Option<PathBuf>,
    /// Your name in the log [default: local]
    #[arg(long = "as", value_name = "NAME", global = true, conflicts_with = "url")]
    who: Option<String>,
    #[command(flatten)]
    config: ConfigFlag,
}

impl Options {
    pub(super) fn flags(&self) -> Flags {
        Flags { who: self.who.clone(), ..self.config.flags() }
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the open questions in full, and the grants in force
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let the call pass once
    Allow {
        id: String,
        /// Also let later calls of that tool pass, with the same files or script
        #[arg(long)]
        session: bool,
    },
    /// Refuse the call
    Deny { id: String },
    /// Show each question as it comes, and ask for your answer
    Watch,
    /// Take back grants
    Revoke {
        #[arg(value_name = "ID", required_unless_present = "all")]
        ids: Vec<String>,
        /// Every grant in force
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let desk = match options.url {
        Some(url) => Desk::remote(url, options.token_file.as_deref()).map_err(Failure::Usage)?,
        None => Desk::local(&settings),
    };
    match options.command {
        Command::List { json } => list(desk.list().await?, json),
        Command::Allow { id, session } => {
            answer(&desk, &id, if session { Answer::Session } else { Answer::Once }).await
        }
        Command::Deny { id } => answer(&desk, &id, Answer::Deny).await,
        Command::Watch => watch::run(&desk).await,
        Command::Revoke { mut ids, all } => {
            if all {
                ids =
                    desk.list().await?.into_iter().filter(Notice::is_grant).map(|g| g.id).collect();
            }
            revoke(&desk, &ids).await
        }
    }
}

fn list(mut notices: Vec<Notice>, json: bool) -> Result<(), Failure> {
    let mut out = anstream::stdout();
    notices.retain(|notice| notice.answer != Some(Answer::Deny));
    if json {
        return Ok(writeln!(out, "{}", inert_json(&format!("{:#}", serde_json::json!(notices))))?);
    }
    let (grants, open): (Vec<_>, Vec<_>) = notices.iter().partition(|notice| notice.is_grant());
    if open.is_empty() {
        writeln!(out, "No open questions.")?;
    }
    open.into_iter().try_for_each(|question| show(question, &mut out))?;
    for grant in grants {
        let answer = grant.answer.map(|answer| answer.to_string()).unwrap_or_default();
        let approver = allowed_by(grant);
        let (id, call) = (visible(&grant.id), call_of(grant));
        writeln!(out, "{BOLD}Grant {id}{BOLD:#}: {answer} for {call}, from {approver}")?;
        let covers = visible_lines(grant.covers.as_deref().unwrap_or_default());
        covers.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    }
    Ok(())
}

/// One that fails leaves none of the others in force.
async fn revoke(desk: &Desk, ids: &[String]) -> Result<(), Failure> {
    let mut results = Vec::new();
    for id in ids {
        results.push(desk.revoke(id).await);
    }
    if ids.is_empty() {
        writeln!(io::stdout(), "No grants are in force.")?;
    }
    for grant in results.iter().flatten() {
        writeln!(io::stdout(), "revoked: {}", call_of(grant))?;
    }
    let failures: Vec<_> = results.into_iter().filter_map(|r| Some(r.err()?.message)).collect();
    if failures.is_empty() { Ok(()) } else { Err(Failure::Failed(failures.join("\n"))) }
}
