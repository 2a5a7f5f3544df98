//! For the tests that run an upstream's side of the guard on a paused clock.

use std::sync::Arc;

use guard::audit::Log;
use guard::{Guard, Setup};

use crate::config::rulebook::{Loader, Rulebook};
use crate::config::settings::Settings;
use crate::tools;

pub(super) fn guard(settings: &Arc<Settings>) -> Arc<Guard> {
    let loader =
        Loader::new(Arc::clone(settings), &tools::toolset().declared, |_| true, |_, _, _| None);
    let log = Log::new(settings.audit_dir());
    Arc::new(Guard::new(Setup {
        site: settings.site(),
        policies: Box::new(Rulebook::open(loader).unwrap()),
        queue: settings.queue(Arc::clone(&log)),
        log,
        memory_dir: settings.memory_dir(),
        limits_dir: settings.limits_dir(),
        is_unattended: true,
        unsandboxed: None,
    }))
}
