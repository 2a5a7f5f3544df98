//! Making a guard from the settings.

use std::sync::Arc;

use guard::audit::Log;
use guard::{Guard, Setup};
use policy::syntax::Fault;

use super::announce::Announcer;
use crate::config::invocation;
use crate::config::rulebook::{Loader, Rulebook};
use crate::config::settings::Settings;
use crate::engine::sandbox;
use crate::proxy::profile::Profile;
use crate::proxy::profile::describe::recognise;
use crate::tools;

/// It checks policies against our tools, the user's own, and those of the shipped profiles.
pub fn loader(settings: Arc<Settings>) -> Loader {
    let is_profiled = |name: &str| Profile::shipped().any(|profile| profile.effect(name).is_some());
    Loader::new(settings, &tools::toolset().declared, is_profiled, recognise)
        .with_spare_tools(tools::code::tools())
}

pub fn rulebook(settings: &Arc<Settings>) -> Result<Rulebook, Fault> {
    Rulebook::open(loader(Arc::clone(settings)))
}

pub fn guard(settings: &Settings, rulebook: Rulebook) -> Guard {
    guard_writing_to(Log::new(settings.audit_dir()), settings, rulebook)
}

pub fn guard_writing_to(log: Arc<Log>, settings: &Settings, rulebook: Rulebook) -> Guard {
    let announcer = Announcer::new(&settings.reporting);
    let announce = Box::new(move |question: &_| announcer.announce(question));
    Guard::new(Setup {
        site: settings.site(),
        policies: Box::new(rulebook),
        queue: settings
            .queue(Arc::clone(&log))
            .announcing(announce)
            .reached_by(invocation::typed(settings)),
        log,
        memory_dir: settings.memory_dir(),
        limits_dir: settings.limits_dir(),
        is_unattended: settings.unattended,
        unsandboxed: sandbox::unavailable(),
    })
}
