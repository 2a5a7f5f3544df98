//! How this program is started from elsewhere: by a client, or by a user in another terminal.

use std::path::PathBuf;
use std::{env, io};

use policy::text::visible;

use super::settings::Settings;

pub const PROGRAM: &str = "ghidra-guard";

/// An absolute path. A package manager's link is preferred, as it outlives the file behind it.
pub fn program() -> io::Result<PathBuf> {
    on_path().map_or_else(running, Ok)
}

fn running() -> io::Result<PathBuf> {
    env::current_exe()?.canonicalize()
}

fn on_path() -> Option<PathBuf> {
    let link = which::which(PROGRAM).ok()?;
    (link.canonicalize().ok()? == running().ok()?).then_some(link)
}

/// What to type for this program with this state, in a shell that lacks the client's variables.
pub fn typed(settings: &Settings) -> String {
    let program = running().ok().filter(|_| on_path().is_none()).unwrap_or(PROGRAM.into());
    let program = shell_words([&*program.to_string_lossy()]);
    let usual = settings.user_home.as_ref().map(|home| home.join(".local/state").join(PROGRAM));
    if usual.as_ref() == Some(&settings.home) {
        return program;
    }
    format!("GHIDRA_GUARD_HOME={} {program}", shell_words([&*settings.home.to_string_lossy()]))
}

pub fn shell_words<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    // Fails only on a NUL, which no path or variable holds.
    visible(&shlex::try_join(words).unwrap_or_default()).into_owned()
}
