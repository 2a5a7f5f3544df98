//! `pins`: reviewing the tools and instructions that an upstream has changed.

use std::io::{self, Write};

use guard::audit::{Event, Log};
use policy::text::{inert_json, quoted, visible, visible_lines};
use serde_json::json;
use similar::TextDiff;

use super::Failure;
use crate::config::settings::{Flags, Settings};
use crate::proxy::{PinFile, Pins};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard pins list
  ghidra-guard pins accept decompile_function")]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each upstream's pinned tools, and how the withheld ones have changed
    List {
        /// Print one JSON object for each upstream
        #[arg(long)]
        json: bool,
    },
    /// Show the changes and take them, so that those tools are offered again
    Accept {
        /// Only these tools, or `@instructions` [default: all that have changed]
        tools: Vec<String>,
        /// Only this server's
        #[arg(long, value_name = "NAME")]
        server: Option<String>,
    },
}

pub(super) fn run(options: Options, settings: &Settings) -> Result<(), Failure> {
    let files = PinFile::all(&settings.pins_dir())?;
    match options.command {
        Command::List { json } => files.iter().try_for_each(|file| list(&file.read()?, json)),
        Command::Accept { tools, server } => accept(&files, &tools, server.as_deref(), settings),
    }
}

fn list(pins: &Pins, as_json: bool) -> Result<(), Failure> {
    let mut out = io::stdout();
    if as_json {
        return Ok(writeln!(out, "{}", inert_json(&json!(pins).to_string()))?);
    }
    let (server, source) = (visible(&pins.server), visible(&pins.source));
    writeln!(
        out,
        "{server} ({source}): {} pinned, {} withheld",
        pins.pinned.len(),
        pins.withheld().len()
    )?;
    pins.withheld().iter().try_for_each(|tool| Ok(writeln!(out, "{}", difference(pins, tool))?))
}

fn difference(pins: &Pins, tool: &str) -> String {
    let [old, new] = pins.both_texts(tool);
    let name = visible(&format!("{}/{tool}", pins.server)).into_owned();
    let (pinned, now) = (format!("{name} as pinned"), format!("{name} now"));
    visible_lines(
        &TextDiff::from_lines(&old, &new).unified_diff().header(&pinned, &now).to_string(),
    )
    .into_owned()
}

fn accept(
    files: &[PinFile],
    tools: &[String],
    server: Option<&str>,
    settings: &Settings,
) -> Result<(), Failure> {
    let (log, mut accepted) = (Log::new(settings.audit_dir()), Vec::new());
    for file in files {
        file.update(|pins| {
            let is_meant = |tool: &&String| {
                (tools.is_empty() || tools.contains(tool))
                    && server.is_none_or(|s| s == pins.server)
            };
            for tool in pins.withheld().iter().filter(is_meant).cloned().collect::<Vec<_>>() {
                let (server, change) = (pins.server.clone(), "accepted".to_owned());
                log.record_durably(&Event::Pin { server, tool: tool.clone(), change })?;
                accepted.push(format!("{}accepted {}\n", difference(pins, &tool), quoted(&tool)));
                pins.accept(&tool);
            }
            Ok(())
        })?;
    }
    if accepted.is_empty() {
        return Err(Failure::Failed(
            "no such tool has changed; see `ghidra-guard pins list`".into(),
        ));
    }
    Ok(write!(io::stdout(), "{}", accepted.join("\n"))?)
}
