//! Whether Ghidra does real work when it is started as `serve` would start it.

use std::sync::Arc;
use std::time::Instant;

use policy::sandbox::Rules;
use tokio::sync::watch;

use super::Finding;
use crate::config::settings::Settings;
use crate::engine::{Launcher, Trial};

const REINSTALL: &str = "reinstall with `ghidra-guard setup --from release`";

pub(super) async fn check(settings: &Arc<Settings>, rules: Rules) -> Finding {
    let started = Instant::now();
    match Launcher::new(Arc::clone(settings), watch::channel(rules).1).try_out().await {
        Ok(Trial { faults, .. }) if faults.is_empty() => Finding::ok(format!(
            "imported, decompiled and edited a small program in {:.1} s",
            started.elapsed().as_secs_f64()
        )),
        Ok(Trial { faults, .. }) => Finding::failed(faults.join("\n"), REINSTALL),
        Err(error) => Finding::failed(
            error,
            format!(
                "add a folder that the JDK could not read to the policy's `[sandbox] read`, set \
                 JAVA_HOME to another JDK, or {REINSTALL}"
            ),
        ),
    }
}
