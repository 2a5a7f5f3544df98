//! Seeing that the chosen Ghidra works, and making it start faster.

use std::sync::Arc;

use policy::text::visible_lines;
use tokio::sync::watch;

use crate::cli::Failure;
use crate::config::settings::Settings;
use crate::engine::Launcher;
use crate::engine::install::Installation;
use crate::surfaces::assembly;

/// Unless it `must_work`, a Ghidra that fails is only warned of, and one with an archive not tried.
pub(super) async fn prepare(
    installation: &Installation,
    settings: &Settings,
    must_work: bool,
) -> Result<(), Failure> {
    let chosen = Arc::new(Settings {
        ghidra_install_dir: Some(installation.ghidra.path.clone()),
        java_home: Some(installation.jdk.home.clone()),
        ..settings.clone()
    });
    // A JDK may need folders that only the policy lets it read.
    let loaded = assembly::loader(Arc::clone(&chosen)).load();
    let rules = loaded.map(|loaded| loaded.policy.sandbox.clone()).unwrap_or_default();
    let launcher = Launcher::new(chosen, watch::channel(rules).1);
    if !must_work && launcher.has_sound_archive().await? {
        return Ok(());
    }

    eprintln!("Trying Ghidra on a small program");
    let trial = match launcher.try_out().await {
        Ok(trial) => trial,
        Err(error) if must_work => {
            return Err(Failure::Failed(format!("this Ghidra does not work: {error}")));
        }
        Err(error) => {
            eprintln!("warning: this Ghidra does not work: {}", visible_lines(&error.message));
            return Ok(());
        }
    };
    trial.faults.iter().for_each(|fault| eprintln!("warning: {}", visible_lines(fault)));
    if let Err(error) = launcher.make_archive(&trial).await {
        eprintln!("warning: Ghidra will start more slowly: {}", visible_lines(&error.message));
    }
    Ok(())
}
