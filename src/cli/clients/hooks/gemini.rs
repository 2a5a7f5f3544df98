//! What keeps Gemini CLI from running a hook.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::super::client::path_in;
use super::super::file;
use super::installed::Installed;
use super::obstacle::Obstacle;

const SYSTEM: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub(super) fn check(hook: &Installed, user: &Path, folder: &Path) -> Result<(), Obstacle> {
    let system = path_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(SYSTEM.into());
    let defaults = path_in("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        .unwrap_or(system.with_file_name("system-defaults.json"));
    let project = folder.join(".gemini/settings.json");
    let mut strongest_first = Vec::new();
    for file in [&system, &project, user, &defaults] {
        strongest_first.push((file, file::read_json(file).map_err(Obstacle::unreadable)?));
    }
    let settings = |pointer: &'static str| {
        strongest_first.iter().filter_map(move |(file, all)| Some((*file, all.pointer(pointer)?)))
    };

    let name = Value::from(hook.name.as_deref().unwrap_or(&hook.text));
    let all_off = settings("/hooksConfig/enabled").next().filter(|(_, on)| **on == false);
    let this_off = settings("/hooksConfig/disabled")
        .find(|(_, names)| names.as_array().is_some_and(|names| names.contains(&name)));
    if let Some((file, _)) = all_off.or(this_off) {
        let what = format!("`hooksConfig` in {} switches it off", file::named(file));
        return Err(Obstacle::certain(what, "remove that setting"));
    }

    // A project has no say in whether it is trusted.
    let asks_for_trust = settings("/security/folderTrust/enabled")
        .find(|(file, _)| *file != project || *file == user)
        .is_none_or(|(_, on)| *on != false);
    if is_trusted(folder, user, asks_for_trust).map_err(Obstacle::unreadable)? {
        return Ok(());
    }
    Err(Obstacle::possible(
        format!(
            "Gemini CLI runs hooks only in folders that it trusts, unlike {}",
            file::named(folder)
        ),
        "trust the folder when Gemini CLI asks, or with `/permissions`",
    ))
}

fn is_trusted(folder: &Path, user: &Path, asks_for_trust: bool) -> Result<bool, String> {
    let is_set = |variable, value| env::var_os(variable).is_some_and(|set| set == value);
    if is_set("GEMINI_RESTRICTED_MODE", "true") || is_set("GEMINI_CLI_TRUST_WORKSPACE", "false") {
        return Ok(false);
    }
    if is_set("GEMINI_CLI_TRUST_WORKSPACE", "true") || !asks_for_trust {
        return Ok(true);
    }
    let list = path_in("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or(user.with_file_name("trustedFolders.json"));
    let rules = file::read_json(&list)?;
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| PathBuf::from(path));
    let holding = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = Path::new(path);
        let top = if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        real(folder).starts_with(real(top))
    });
    let nearest = holding.max_by_key(|(path, _)| path.len());
    Ok(nearest.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT"))
}
