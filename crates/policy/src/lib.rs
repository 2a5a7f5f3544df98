//! Acts in, decision out. Nothing here touches a file, a clock or a runtime, so serving,
//! explaining, testing and replaying share one function: [`Policy::decide`].
//!
//! Every rule is checked. Deny beats ask, ask beats allow, and no match means `default`.

mod act;
mod args;
mod decision;
mod effect;
pub mod glob_size;
mod layer;
mod leaning;
mod limit;
mod matching;
mod name_glob;
mod origins;
mod panel;
mod past;
mod pattern;
mod places;
pub mod sandbox;
mod secrets;
mod spelling;
pub mod syntax;
mod tables;
pub mod text;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use act::{Act, Args, Basis, Content, EVERY_PROGRAM, Fact, HostPath, Request, SingleEdit};
pub use decision::{Citation, Decision, Ruling, Verdict};
pub use effect::Effect;
pub use layer::Layer;
pub use limit::{Count, Limit, Per, Rate};
pub use panel::Panel;
pub use past::{Earlier, Past};
pub use pattern::Pattern;
pub use places::{Fence, Places, TeamFolders};
pub use secrets::has_doubtful_name;
pub use spelling::{normalize, spellings};
pub use tables::{ApprovalRules, OutputRules, Tables};

use self::matching::Scene;
use self::origins::Origins;

/// Layers that are judged separately, of which the strictest stands.
#[derive(Debug)]
pub struct Policy {
    layers: Vec<Layer>,
    /// Changes whenever anything that could change a decision does.
    pub hash: String,
    pub approval: ApprovalRules,
    pub output: OutputRules,
    pub sandbox: sandbox::Rules,
    /// The requests that an upstream server may pass on to the client.
    pub relay: Vec<&'static str>,
}

impl Policy {
    /// The first layer is the base. The others can only tighten it.
    pub fn new(layers: Vec<Layer>, hash: String) -> Self {
        let tables: Vec<_> = layers.iter().map(|layer| &layer.tables).collect();
        Self {
            approval: ApprovalRules::strictest(&tables),
            output: OutputRules::strictest(&tables),
            sandbox: tables::strictest_sandbox(&tables),
            relay: tables::common_relay(&tables),
            layers,
            hash,
        }
    }

    pub fn decide(&self, request: &Request<'_>, acts: &[Act]) -> Decision {
        let origins = self.origins_among(acts);
        Decision::new(acts, acts.iter().map(|act| self.rule_on(request, &origins, act)).collect())
    }

    /// Each `after` in the order of its number: how long it holds, and whether it tightens.
    pub fn afters(&self) -> impl Iterator<Item = (Duration, bool)> {
        let afters = self.layers.iter().flat_map(|layer| &layer.index.afters);
        afters.map(|after| (after.within, after.selector.tightens()))
    }

    pub fn remembers(&self) -> bool {
        self.afters().next().is_some()
    }

    /// For each act, the numbers of the `after`s that hold for later calls if it is allowed.
    pub fn meetings(&self, request: &Request<'_>, acts: &[Act]) -> Vec<Vec<usize>> {
        let origins = self.origins_among(acts);
        let met = |act| {
            let scenes = self.scenes(request, &origins);
            scenes.flat_map(|(layer, scene)| layer.meetings(scene, act)).collect()
        };
        acts.iter().map(met).collect()
    }

    fn origins_among<'a>(&self, acts: &'a [Act]) -> Origins<'a> {
        let are_tested = self.layers.iter().any(|layer| layer.index.tests_origins);
        Origins::among(if are_tested { acts } else { &[] })
    }

    fn scenes<'a>(
        &'a self,
        request: &'a Request<'a>,
        origins: &'a Origins<'a>,
    ) -> impl Iterator<Item = (&'a Layer, Scene<'a>)> {
        self.layers.iter().scan(0, move |next_after, layer| {
            let scene = Scene { request, origins, first_after: *next_after };
            *next_after += layer.index.afters.len();
            Some((layer, scene))
        })
    }

    fn rule_on(&self, request: &Request<'_>, origins: &Origins<'_>, act: &Act) -> Ruling {
        let mut ruling = Ruling::default();
        for (layer, scene) in self.scenes(request, origins) {
            layer.judge(scene, act, &mut ruling);
        }
        // Last, so that a denied path reads the same whatever lies there.
        if let Some(flaw) = act.path.known().and_then(|path| path.flaw.as_deref())
            && act.basis == Basis::Direct
        {
            ruling.enforce(&Arc::new(Citation::unresolvable(flaw)));
        }
        ruling
    }

    /// The files and folders that tightening rules name outright. A hard link to a file in one of them
    /// counts as that file.
    pub fn fixed_places(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().flat_map(Layer::fixed_places)
    }
}

#[cfg(test)]
mod tests;
