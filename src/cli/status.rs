//! `status`: every running engine, and who is using it.

use std::io::{self, Write};
use std::sync::Arc;

use anstyle::Style;
use policy::text::{inert_json, visible};
use serde_json::json;

use super::{Failure, fleet};
use crate::config::settings::fleet::FleetFlags;
use crate::config::settings::{Settings, TeamFlags};
use crate::project::sharing::{Address, Ask, Link, Status};
use crate::project::{EngineStatus, Task};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ghidra-guard status
  ghidra-guard status --json | jq '.[].engine.jobs'")]
pub struct Options {
    /// Print a JSON list, with an entry for each project
    #[arg(long)]
    json: bool,
    /// Show only the workers and their queue
    #[arg(long = "fleet")]
    is_fleet_only: bool,
    #[command(flatten)]
    pub only: TeamFlags,
    #[command(flatten)]
    pub fleet: FleetFlags,
}

pub(super) async fn run(options: Options, settings: Arc<Settings>) -> Result<(), Failure> {
    if !options.is_fleet_only {
        show_engines(&options, &settings).await?;
    }
    if options.is_fleet_only || settings.fleet.is_some() && !options.json {
        let (overview, mut out) = (fleet::overview(&settings).await?, anstream::stdout());
        match options.json {
            true => writeln!(out, "{}", inert_json(&format!("{:#}", json!(overview))))?,
            false => fleet::show(&overview, &mut out)?,
        }
    }
    Ok(())
}

async fn show_engines(options: &Options, settings: &Settings) -> Result<(), Failure> {
    let (mut all, mut outcome) = (Vec::<Status>::new(), Ok(()));
    let addresses = match settings.team {
        Some(_) => vec![Address::of(settings)],
        None => Address::all(settings),
    };
    for address in addresses {
        let status = async {
            let Some(link) = Link::visit(&address).await? else { return Ok(None) };
            // One that ends at this moment is simply not running.
            link.ask(Ask::Status, None)
                .await
                .or_else(|error| if link.is_open() { Err(error) } else { Ok(None) })
        };
        match status.await {
            Ok(status) => all.extend::<Option<Status>>(status),
            Err(error) => outcome = Err(Failure::from(error)),
        }
    }
    all.sort_by(|a, b| a.project_location.cmp(&b.project_location));
    let mut out = anstream::stdout();
    if options.json {
        writeln!(out, "{}", inert_json(&format!("{:#}", json!(all))))?;
    } else if all.is_empty() && outcome.is_ok() {
        writeln!(out, "no engine is running")?;
    } else {
        all.iter().try_for_each(|status| show(status, &mut out))?;
    }
    outcome
}

fn show(status: &Status, out: &mut impl Write) -> io::Result<()> {
    let (Status { engine, .. }, bold) = (status, Style::new().bold());
    writeln!(
        out,
        "{bold}{}{bold:#} in {}",
        visible(&status.project),
        visible(&status.project_location)
    )?;
    let mut line = |label: &str, text: String| writeln!(out, "  {label:<9} {}", visible(&text));
    status.team.clone().map_or(Ok(()), |team| line("team", team))?;
    let role = if status.is_http_server { "`serve --http`" } else { "in the background" };
    line(
        "owner",
        format!(
            "process {}, {role}, release {}, up {}",
            status.pid,
            status.release,
            span(status.seconds as f64)
        ),
    )?;
    line("engine", engine_line(engine))?;
    line("sandbox", sandbox_line(status))?;
    let heap = engine
        .jvm
        .as_ref()
        .map(|jvm| format!("heap {} of {} MB", jvm.heap_used >> 20, jvm.heap_max >> 20));
    let resident = status.resident_bytes.map(|bytes| format!("{} MB resident", bytes >> 20));
    let kept = engine.kept_answers.map(|answers| format!("{answers} answers kept"));
    line("memory", Vec::from_iter([resident, heap, kept].into_iter().flatten()).join(", "))?;
    if let Some(jvm) = engine.jvm.as_ref().filter(|jvm| !jvm.open_programs.is_empty()) {
        line("open", jvm.open_programs.join(", "))?;
    }
    if !engine.reading_ahead.is_empty() {
        line("indexing", engine.reading_ahead.join(", "))?;
    }
    for client in &status.clients {
        let label =
            client.harness.as_ref().or(client.client.as_ref()).map(|label| format!(" ({label})"));
        let pid = client.pid.map(|pid| format!(", process {pid}"));
        line(
            "client",
            format!(
                "{}{}{}, attached under {}",
                client.who,
                label.unwrap_or_default(),
                pid.unwrap_or_default(),
                client.policy.join(", ")
            ),
        )?;
        for call in engine.calls.iter().filter(|call| call.attached == Some(client.number)) {
            line("", task_line(call))?;
        }
    }
    engine
        .calls
        .iter()
        .filter(|call| call.attached.is_none())
        .try_for_each(|call| line("call", task_line(call)))?;
    engine.jobs.iter().try_for_each(|job| line("job", task_line(job)))
}

fn engine_line(
    EngineStatus { state, ghidra, holds_project, jvm_pid, .. }: &EngineStatus,
) -> String {
    let project = if *holds_project { "holding the project" } else { "the project is free" };
    let parts = [
        Some(state.clone()),
        ghidra.as_ref().map(|version| format!("Ghidra {version}")),
        jvm_pid.map(|pid| format!("process {pid}")),
        Some(project.to_owned()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

fn sandbox_line(status: &Status) -> String {
    let more = [("reads", &status.sandbox_read), ("writes", &status.sandbox_write)];
    let more = more.into_iter().flat_map(|(verb, folders)| {
        folders.iter().map(move |folder| format!(", {verb} {}", folder.display()))
    });
    match &status.unsandboxed {
        Some(why) => format!("NONE: {why}"),
        None => more.fold("Landlock and seccomp".to_owned(), |line, more| line + &more),
    }
}

fn task_line(Task { id, who, client, tool, program, seconds, progress, .. }: &Task) -> String {
    let part = |before: &str, text: &Option<String>| {
        text.as_ref().map(|text| format!("{before}{text}")).unwrap_or_default()
    };
    format!(
        "{id} {tool}{} for {}, by {who}{}{}",
        part(" on ", program),
        span(*seconds),
        part(" as ", client),
        part(": ", progress)
    )
}

fn span(seconds: f64) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(seconds as i64))
}
