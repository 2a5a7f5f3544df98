//! `audit`: reading the log.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use super::Failure;
use crate::audit::{self, Event, Record};
use crate::settings::{Flags, Settings};
use crate::text::{inert_json, visible};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
}

impl Options {
    pub(super) fn flags(&self) -> Flags {
        Flags::default()
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the log, oldest record first
    Show {
        /// Print the records as they are stored
        #[arg(long)]
        json: bool,
    },
    /// Check that no record was changed, removed or reordered
    Verify,
}

pub(super) async fn run(
    options: Options,
    settings: std::sync::Arc<Settings>,
) -> Result<(), Failure> {
    let settings = &settings;
    match options.command {
        Command::Show { json } => show(settings, json),
        Command::Verify => verify(settings),
    }
}

fn show(settings: &Settings, json: bool) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    for segment in audit::segments(&settings.audit_dir())? {
        for line in BufReader::new(File::open(segment)?).split(b'\n') {
            let line = line?;
            let Ok(Record { seq, time, event }) = serde_json::from_slice(&line) else { continue };
            if json {
                writeln!(out, "{}", inert_json(&String::from_utf8_lossy(&line)))?;
            } else {
                writeln!(out, "{seq:>5} {time:.0} {}", visible(&summary(&event)))?;
            }
        }
    }
    Ok(out.flush()?)
}

fn summary(event: &Event) -> String {
    match event {
        Event::Decision(d) => {
            let rule = d.rule.as_deref().unwrap_or("-");
            format!(
                "{:<9} {} {} {} [{rule}]",
                d.verdict.to_string(),
                d.who,
                d.tool,
                serde_json::json!(d.args)
            )
        }
        Event::Approval(a) => format!("approval  {} by {} via {}", a.answer, a.approver, a.via),
        Event::Outcome(o) => {
            format!(
                "outcome   {} in {} ms",
                o.kind.map_or("ok".to_owned(), |kind| kind.to_string()),
                o.ms
            )
        }
        Event::Policy(p) => {
            format!("policy    {}", p.error.clone().unwrap_or_else(|| p.files.join(", ")))
        }
        Event::Malformed(m) => format!("malformed {} {}", m.who, m.message),
        Event::Torn { bytes, .. } => format!("torn      {bytes} bytes left by a crash"),
        other => serde_json::json!(other).to_string(),
    }
}

fn verify(settings: &Settings) -> Result<(), Failure> {
    let found = audit::verify(&settings.audit_dir())?;
    let mut out = io::stdout();
    for place in &found.torn {
        writeln!(out, "{place}: a line was torn by a crash; the chain goes on")?;
    }
    match found.fault {
        Some(fault) => Err(Failure::Failed(fault)),
        None => Ok(writeln!(out, "ok: {} records, head {}", found.head.seq, found.head.hash)?),
    }
}
