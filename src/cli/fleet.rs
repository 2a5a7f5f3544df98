//! What `status` and `stop` do with the workers' queue.

use std::io::{self, Write};

use anstyle::Style;
use policy::text::{prefix, visible};

use super::Failure;
use crate::config::settings::Settings;
use crate::fleet::{Fleet, Overview, TeamsJobs, Worker};

fn configured(settings: &Settings) -> Result<Fleet, Failure> {
    let unset = || Failure::Usage("there is no queue without `--database` and `--store`".into());
    Ok(Fleet::new(settings.fleet.as_ref().ok_or_else(unset)?)?)
}

/// With the jobs of every team, unless the settings are those of one.
pub(super) async fn overview(settings: &Settings) -> Result<Overview, Failure> {
    let (mut overview, team) = (configured(settings)?.overview().await?, settings.team_name());
    overview.teams.retain(|jobs| team.is_none() || jobs.team == team);
    Ok(overview)
}

pub(super) async fn withdraw(settings: &Settings, of_all_teams: bool) -> Result<u64, Failure> {
    let team = Some(settings.team_name().unwrap_or_default()).filter(|_| !of_all_teams);
    Ok(configured(settings)?.withdraw(team.as_deref()).await?)
}

pub(super) fn show(Overview { teams, workers }: &Overview, out: &mut impl Write) -> io::Result<()> {
    let bold = Style::new().bold();
    writeln!(out, "{bold}the fleet{bold:#}")?;
    let mut line = |label: &str, text: String| writeln!(out, "  {label:<9} {}", visible(&text));
    let of =
        |team: &Option<String>| team.iter().map(|team| format!(" of {team}")).collect::<String>();
    for TeamsJobs { team, waiting, running, done, failed } in teams {
        let counts = format!("{waiting} waiting, {running} running, {done} done, {failed} failed");
        line("jobs", counts + &of(team))?;
    }
    for Worker { name, ghidra, job, team, progress } in workers {
        let doing = job.as_ref().map_or("idle".to_owned(), |job| {
            format!(
                "job {}{}: {}",
                prefix(job, 12),
                of(team),
                progress.as_deref().unwrap_or("begun")
            )
        });
        line("worker", format!("{name}, Ghidra {ghidra}, {doing}"))?;
    }
    if workers.is_empty() { line("worker", "none is running".into()) } else { Ok(()) }
}
