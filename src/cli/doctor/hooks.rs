//! Whether each client that has the guard's hook runs it.

use std::io;

use clap::ValueEnum;
use policy::text::quoted;

use super::Finding;
use crate::cli::clients::hooks::{Hooks, Obstacle};
use crate::cli::clients::{Client, Registration};
use crate::config::settings::Settings;

/// A finding for each client with a hook, under the client's name.
pub(super) async fn findings(settings: &Settings) -> io::Result<Vec<(&'static str, Finding)>> {
    let server = Registration::of_this_program(Registration::DEFAULT_NAME)?;
    let hooks_of = |client: &Client| Hooks::of(*client, settings.user_home.as_deref()?);
    let mut findings = Vec::new();
    for hooks in Client::value_variants().iter().filter_map(hooks_of) {
        let finding = match hooks.find(&server) {
            Ok(None) => continue,
            Ok(Some(hook)) => match hooks.check(&hook, &settings.working_dir).await {
                Ok(()) => {
                    let only = |tools| format!(", only for tools that match {}", quoted(tools));
                    let only = hook.matcher.map(only).unwrap_or_default();
                    Finding::ok(format!("the hook in {} is live{only}", hooks.file.display()))
                }
                Err(obstacle) => hindered(&obstacle),
            },
            Err(why) => hindered(&Obstacle::unreadable(why)),
        };
        findings.push((hooks.name, finding));
    }
    if findings.is_empty() {
        let none = "none in your clients' user settings; `setup --client NAME --hook` adds one";
        findings.push(("hooks", Finding::ok(none)));
    }
    Ok(findings)
}

fn hindered(obstacle: &Obstacle) -> Finding {
    if obstacle.is_certain {
        Finding::failed(obstacle, &obstacle.fix)
    } else {
        Finding::warning(obstacle, &obstacle.fix)
    }
}
