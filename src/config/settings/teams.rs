//! Where teams have their things, and how many of them may run Ghidra.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::given::Given;
use crate::config::teams::check_name;

#[derive(Clone, Debug)]
pub struct Teams {
    /// Has a folder for each team. Without it, that is beside the project.
    pub dir: Option<PathBuf>,
    /// How many teams may have a JVM at once.
    pub most_engines: u64,
    /// How long a team's JVM outlives its last call.
    pub idle: Duration,
    /// Those that have a `[[team]]`. No team needs one.
    pub listed: Vec<Listed>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listed {
    pub name: String,
    pub scripts: PathBuf,
}

impl Teams {
    pub(super) fn read(given: &mut Given) -> Result<Self, String> {
        let mut listed: Vec<Listed> = Vec::new();
        for Listed { name, scripts } in given.tables("team")? {
            let fault = |why: String| given.fault(format!("in [[team]]: {why}"));
            check_name(&name).map_err(fault)?;
            if listed.iter().any(|earlier| earlier.name == name) {
                return Err(fault(format!("`{name}` is there twice")));
            }
            listed.push(Listed { name, scripts: given.beside_file(&scripts.to_string_lossy()) });
        }
        let most_engines = given.number("GHIDRA_GUARD_TEAM_ENGINES", "team_engines")?.unwrap_or(4);
        if !(1..=1000).contains(&most_engines) {
            return Err("`team_engines` must be from 1 to 1000".into());
        }
        Ok(Self {
            dir: given.path("GHIDRA_GUARD_TEAMS_DIR", "teams_dir")?,
            most_engines,
            idle: given.seconds("GHIDRA_GUARD_TEAM_IDLE_S", "team_idle_s", 300)?,
            listed,
        })
    }
}
