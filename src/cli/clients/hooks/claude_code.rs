//! What keeps Claude Code from running a hook.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::super::file;
use super::obstacle::Obstacle;

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub(super) fn check(user: &Path, folder: &Path) -> Result<(), Obstacle> {
    let text = fs::read_to_string(user).unwrap_or_default();
    if serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).is_err() {
        let what = format!("{} is not plain JSON", file::named(user));
        return Err(Obstacle::possible(what, "remove its comments and trailing commas"));
    }
    let project = folder.join(".claude");
    let (local, shared) = (project.join("settings.local.json"), project.join("settings.json"));
    let managed = Path::new(MANAGED);
    is_off("allowManagedHooksOnly", &[managed])?;
    is_off("disableAllHooks", &[managed, &local, &shared, user])
}

fn is_off(switch: &str, strongest_first: &[&Path]) -> Result<(), Obstacle> {
    for file in strongest_first {
        match file::read_json(file).map_err(Obstacle::unreadable)?.get(switch) {
            Some(Value::Bool(true)) => {
                let what = format!("`{switch}` is set in {}", file::named(file));
                return Err(Obstacle::certain(what, "remove that setting"));
            }
            Some(Value::Bool(false)) => break,
            _ => {}
        }
    }
    Ok(())
}
