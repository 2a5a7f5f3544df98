//! `token`: who may call, and who may approve, over HTTP.

use std::io::{self, Write};
use std::sync::Arc;

use guard::approval::Question;
use guard::audit::Log;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use policy::text::visible;
use serde_json::json;

use super::Failure;
use crate::config::settings::{ConfigFlag, Settings};
use crate::config::tokens;
use crate::config::tokens::{Role, Token, Tokens};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard token add ci --expires 90d
  ghidra-guard token add ada --team red
  ghidra-guard token add reviewer --approver --team red --team blue
  ghidra-guard token revoke ci")]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub config: ConfigFlag,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token and print it, this once
    Add {
        /// Its holder's name in policies, limits and the log
        #[arg(value_parser = tokens::check_name)]
        name: String,
        /// A length of time such as `12h` or `90d`, or a date or time such as `2030-01-31` (UTC)
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Timestamp>,
        /// For answering questions in the console; such a token cannot call tools
        #[arg(long)]
        approver: bool,
        /// A caller's team. An approver may have several, or `*` for all
        #[arg(long, value_name = "TEAM")]
        team: Vec<String>,
    },
    /// List the tokens, without their secrets
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// End a token at once, with its sessions, questions and grants
    Revoke {
        name: String,
        /// The team of a caller that has one
        #[arg(long, value_name = "TEAM")]
        team: Option<String>,
    },
}

fn expiry(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let after =
        || now.to_zoned_datetime(TimeZone::UTC).checked_add(text.parse::<Span>().ok()?).ok();
    // A longer text would parse as a date too, and lose its time of day.
    let on = || {
        text.parse::<Date>()
            .ok()
            .filter(|_| text.len() <= 10)?
            .to_zoned_datetime(TimeZone::UTC)
            .ok()
    };
    match text.parse().ok().or_else(|| Some(after().or_else(on)?.timestamp())) {
        Some(expires) if expires > now => Ok(expires),
        Some(_) => Err("that is not in the future"),
        None => Err("expected the like of `12h`, `90d`, `2030-01-31` or `2030-01-31T17:00:00Z`"),
    }
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let (tokens, log) = (Tokens::new(&settings), Log::new(settings.audit_dir()));
    match options.command {
        Command::Add { name, expires, approver, team } => {
            let role = if approver { Role::Approver } else { Role::Caller };
            writeln!(io::stdout(), "{}", tokens.add(&name, role, &team, expires, &log)?)?;
            Ok(writeln!(io::stderr(), "Added the {role} `{name}`. The token is not shown again.")?)
        }
        Command::List { json: true } => {
            let row = |token: &Token| {
                let Token { name, role, team, teams, created, expires, .. } = token;
                json!({
                    "name": name, "role": role, "created": created, "expires": expires,
                    "expired": token.has_expired(), "team": team, "teams": teams,
                })
            };
            let rows: serde_json::Value = tokens.list()?.iter().map(row).collect();
            Ok(writeln!(io::stdout(), "{rows:#}")?)
        }
        Command::List { json: false } => print_table(&tokens.list()?),
        Command::Revoke { name, team } => {
            tokens.revoke(&name, team.as_deref(), &log)?;
            // The next holder of the name must not inherit what this one was granted.
            let queue = settings.queue(log);
            let is_theirs = |question: &&Question| {
                // Nor may an approver who is gone make up a quorum.
                let has_voted =
                    team.is_none() && question.needs() > 0 && question.has_yes_from(&name);
                has_voted || (question.scope.who == name && question.scope.team == team)
            };
            for question in queue.list()?.iter().filter(is_theirs) {
                queue.remove(&question.id)?;
            }
            Ok(writeln!(io::stderr(), "Revoked `{}`.", visible(&name))?)
        }
    }
}

fn print_table(tokens: &[Token]) -> Result<(), Failure> {
    if tokens.is_empty() {
        return Ok(writeln!(io::stderr(), "No tokens. `ghidra-guard token add NAME` makes one.")?);
    }
    let width = tokens.iter().map(|token| token.name.len()).fold("NAME".len(), usize::max);
    let teams_of = |token: &Token| token.team.clone().unwrap_or_else(|| token.teams.to_string());
    let span = tokens.iter().map(|token| teams_of(token).len()).fold("TEAM".len(), usize::max);
    let mut out = io::stdout().lock();
    writeln!(out, "{:width$}  {:8}  {:span$}  {:20}  EXPIRES", "NAME", "ROLE", "TEAM", "CREATED")?;
    for token in tokens {
        let (name, role) = (visible(&token.name), token.role.to_string());
        let expires = token.expires.map_or("never".to_owned(), |expires| format!("{expires:.0}"));
        let note = if token.has_expired() { " (expired)" } else { "" };
        let (teams, created) = (teams_of(token), token.created);
        writeln!(out, "{name:width$}  {role:8}  {teams:span$}  {created:.0}  {expires}{note}")?;
    }
    Ok(())
}
