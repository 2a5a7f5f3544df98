//! Policies on disk: which files count, loading and testing them, and following their changes.

mod cases;
mod lint;
mod load;
mod own_files;
mod placeholders;
mod possible;
mod self_test;
mod sources;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use cases::run_cases;
use guard::stamps::Stamps;
use guard::{InForce, Policies, Reload};
pub use load::{Loaded, Loader};
use parking_lot::Mutex;
use policy::syntax::Fault;
pub use self_test::TestReport;
pub use sources::{SHIPPED, WORKSPACE_POLICY};

/// How long changed files must rest before they are read. Half of a policy can be a looser one.
const SETTLE: Duration = Duration::from_millis(100);
const MOST_SETTLING_ROUNDS: usize = 30;

/// The policy in force.
pub struct Rulebook {
    /// Held for the length of a reload.
    loader: tokio::sync::Mutex<Loader>,
    state: Mutex<State>,
}

struct State {
    loaded: Arc<Loaded>,
    in_force: Arc<InForce>,
    /// The files as the last attempt to load them found them.
    stamps: Stamps,
    /// Why that attempt failed, if it did.
    fault: Option<Fault>,
}

impl Rulebook {
    pub fn open(mut loader: Loader) -> Result<Self, Fault> {
        let mut stamps = Stamps::default();
        let loaded = Arc::new(loader.load_stamping(&mut stamps)?);
        loader.insist_on_base();
        let state = Mutex::new(State { in_force: loaded.in_force(), loaded, stamps, fault: None });
        Ok(Self { loader: loader.into(), state })
    }
}

#[async_trait]
impl Policies for Rulebook {
    fn in_force(&self) -> Arc<InForce> {
        Arc::clone(&self.state.lock().in_force)
    }

    fn is_behind(&self) -> bool {
        self.state.lock().fault.is_some()
    }

    fn stamps(&self) -> Stamps {
        self.state.lock().stamps.clone()
    }

    async fn refresh(&self) -> Option<Reload> {
        let is_current = || self.state.lock().stamps.are_current();
        if is_current() {
            return None;
        }
        let mut loader = self.loader.lock().await;
        if is_current() {
            return None;
        }
        let mut seen = self.state.lock().stamps.clone();
        for _ in 0..MOST_SETTLING_ROUNDS {
            seen = seen.renewed();
            tokio::time::sleep(SETTLE).await;
            if seen.are_current() {
                break;
            }
        }

        let mut stamps = Stamps::default();
        let (loaded, fault) = match loader.load_stamping(&mut stamps) {
            Ok(loaded) => (Some(loaded), None),
            Err(fault) => {
                let old = Arc::clone(&self.state.lock().loaded);
                let rest = loader.load_with_workspace_of(&old, &mut stamps).ok();
                (rest.filter(|rest| rest.policy.hash != old.policy.hash), Some(fault))
            }
        };
        let (loaded, mut state) = (loaded.map(Arc::new), self.state.lock());
        (state.stamps, state.fault) = (stamps, fault.clone());
        if let Some(loaded) = &loaded {
            (state.loaded, state.in_force) = (Arc::clone(loaded), loaded.in_force());
            loader.insist_on_base();
        }
        Some(Reload { has_changed: loaded.is_some(), fault })
    }
}
