//! `doctor`: everything that `serve` depends on, checked, with the fix for each fault.

mod checks;
mod engine;
mod finding;
mod hooks;

use std::io::{self, Write};
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use policy::text::{inert_json, visible_lines};
use serde::Serialize;
use serde_json::json;

use self::finding::{Finding, Status};
use super::Failure;
use crate::config::settings::{Flags, Settings};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard doctor
  ghidra-guard doctor --policy strict --json")]
pub struct Options {
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    let mut checks = Vec::new();
    // Starting Ghidra takes a while, so each finding is shown as it is made.
    let report = |name, finding| {
        let check = Check { name, finding };
        let shown = if options.json { Ok(()) } else { show(&check) };
        checks.push(check);
        shown
    };
    checks::run_all(&settings, report).await?;

    let ok = checks.iter().all(|check| check.finding.status != Status::Failed);
    if options.json {
        let findings = json!({"ok": ok, "checks": checks});
        writeln!(io::stdout(), "{}", inert_json(&findings.to_string()))?;
    }
    if ok { Ok(()) } else { Err(Failure::Reported) }
}

fn show(Check { name, finding }: &Check) -> io::Result<()> {
    const NEXT_LINE: &str = "\n                     ";
    let (status, style) = match finding.status {
        Status::Ok => ("ok", AnsiColor::Green.on_default()),
        Status::Warning => ("warning", AnsiColor::Yellow.on_default()),
        Status::Failed => ("failed", AnsiColor::Red.on_default().bold()),
        Status::Skipped => ("skipped", Style::new().dimmed()),
    };
    let fix = finding.fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
    let text =
        visible_lines(&(finding.detail.trim_end().to_owned() + &fix)).replace('\n', NEXT_LINE);
    writeln!(anstream::stdout(), "{style}{status:<8}{style:#} {name:<11} {text}")
}
