//! `history`, `restore` and `export`: reviewing, undoing and handing over an agent's work. Each is
//! a call like any other, judged and logged.

use std::io::{self, Write};
use std::sync::Arc;

use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use policy::text::{quoted, visible};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Failure;
use super::call::{perform, print_json};
use crate::config::period::Period;
use crate::config::settings::{Flags, Settings};
use crate::project::{RestoreResult, RestoredStep};
use crate::tools::history::list::{ChangedValue, HistoryCall, HistoryList};
use crate::tools::programs::export::ExportResult;

#[derive(clap::Args)]
pub struct OnProgram {
    /// A name from `list_programs`
    program: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(clap::Args)]
struct Selection {
    /// Only the calls of this caller, or of this client
    #[arg(long = "who", value_name = "NAME")]
    by: Option<String>,
    /// From this time on: `2h`, `yesterday`, `2026-03-17 14:30`
    #[arg(long, value_name = "WHEN", value_parser = Period::parse)]
    since: Option<Period>,
}

impl Selection {
    fn args(&self) -> Value {
        json!({"who": self.by, "since": self.since.map(|period| period.start)})
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard history firmware.bin
  ghidra-guard history firmware.bin --who claude-code --since 2h")]
pub struct History {
    #[command(flatten)]
    pub on: OnProgram,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard restore firmware.bin --call 3f9c1a7e5b2d4c60
  ghidra-guard restore firmware.bin --who claude-code --since 2h --dry-run")]
pub struct Restore {
    #[command(flatten)]
    pub on: OnProgram,
    /// The call to take back, as `history` shows it
    #[arg(long, value_name = "ID", conflicts_with_all = ["by", "since"], required_unless_present = "since")]
    call: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Say what would be taken back, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard export firmware.bin
  ghidra-guard export firmware.bin --format patched --output fixed.bin")]
pub struct Export {
    #[command(flatten)]
    pub on: OnProgram,
    /// `gzf` opens in Ghidra; `c` is all the code; `patched` is the file with its patches; `report` is Markdown
    #[arg(long, value_parser = ["gzf", "c", "patched", "report"], default_value = "gzf")]
    format: String,
    /// The file to write [default: PROGRAM.FORMAT]
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Replace a file that is there, if the policy allows deletes
    #[arg(long)]
    overwrite: bool,
}

impl OnProgram {
    /// With `--json`, the result has been printed.
    async fn call<T: DeserializeOwned>(
        &self,
        settings: Arc<Settings>,
        tool: &str,
        args: &[Value],
    ) -> Result<T, Failure> {
        let fields = args.iter().filter_map(Value::as_object).flat_map(|args| args.clone());
        let args = fields.chain([("program".to_owned(), self.program.as_str().into())]).collect();
        let result = perform(settings, tool, args).await?;
        if self.json {
            print_json(result.clone())?;
        }
        let result = result?;
        for warning in
            result.get("warnings").into_iter().flat_map(guard::json::items).filter(|_| !self.json)
        {
            let message =
                visible(warning.get("message").and_then(Value::as_str).unwrap_or_default());
            tracing::warn!("{}", message);
        }
        serde_json::from_value(result).map_err(|error| Failure::Failed(error.to_string()))
    }

    fn out(&self) -> Box<dyn Write> {
        if self.json { Box::new(io::sink()) } else { Box::new(anstream::stdout()) }
    }
}

pub(super) async fn history(
    History { on, selection }: History,
    settings: Arc<Settings>,
) -> Result<(), Failure> {
    let listed: HistoryList =
        on.call(settings, "list_history", &[selection.args(), json!({"limit": i64::MAX})]).await?;
    let mut out = on.out();
    if listed.calls.is_empty() {
        writeln!(out, "no such call has changed {}", quoted(&on.program))?;
    }
    Ok(listed.calls.iter().rev().try_for_each(|call| show_call(call, &mut out))?)
}

fn show_call(
    HistoryCall { call, parent, time, who, client, tool, steps }: &HistoryCall,
    out: &mut impl Write,
) -> io::Result<()> {
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let time = TimeZone::system()
        .to_datetime(time.parse::<Timestamp>().unwrap_or_default())
        .strftime("%F %T");
    let client =
        client.as_ref().map(|client| format!(" ({})", visible(client))).unwrap_or_default();
    let run = parent.as_ref().map(|run| format!(", by the code of {}", visible(run)));
    writeln!(
        out,
        "{bold}{}{bold:#}  {time}  {}{client}  {}{}",
        visible(call),
        visible(who),
        visible(tool),
        run.unwrap_or_default()
    )?;
    for step in steps {
        let undone =
            step.undone_by.as_ref().map(|call| format!(" [taken back by {}]", visible(call)));
        writeln!(out, "  {}{}", visible(&step.detail), undone.unwrap_or_default())?;
        for ChangedValue { subject, place, field, before, after } in &step.changes {
            let [before, after] =
                [before, after].map(|value| value.as_ref().map_or("none".to_owned(), quoted));
            writeln!(
                out,
                "    {dim}{}: {before} -> {after}{dim:#}",
                visible(&format!("{subject} {place} {field}"))
            )?;
        }
    }
    Ok(())
}

pub(super) async fn restore(
    Restore { on, call, selection, dry_run }: Restore,
    settings: Arc<Settings>,
) -> Result<(), Failure> {
    let args = [selection.args(), json!({"call": call, "dry_run": dry_run})];
    let RestoreResult { restored, conflicts, .. } = on.call(settings, "restore", &args).await?;
    let (mut out, done) = (on.out(), if dry_run { "would take back" } else { "took back" });
    for RestoredStep { call, who, detail, conflict } in restored.iter().chain(&conflicts) {
        let what = format!("{detail} ({who}, {call})");
        match conflict {
            None => writeln!(out, "{done}: {}", visible(&what))?,
            Some(why) => writeln!(out, "conflict: {}\n  {}", visible(&what), visible(why))?,
        }
    }
    if restored.is_empty() && conflicts.is_empty() {
        writeln!(out, "there is nothing to take back")?;
    }
    if conflicts.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

pub(super) async fn export(
    Export { on, format, output, overwrite }: Export,
    settings: Arc<Settings>,
) -> Result<(), Failure> {
    let path = output.unwrap_or_else(|| format!("./{}.{format}", on.program.replace('/', "_")));
    let args = [json!({"path": path, "format": format, "overwrite": overwrite})];
    let ExportResult { path, size, .. } = on.call(settings, "export_program", &args).await?;
    Ok(writeln!(on.out(), "wrote {size} bytes to {}", visible(&path))?)
}
