//! Acts in, decision out. Nothing here touches a file, a clock or a runtime, so serving,
//! explaining, testing and replaying share one function: [`Policy::decide`].
//!
//! Every rule is checked. Deny beats ask, ask beats allow, and no match means `default`.

mod act;
mod args;
mod decision;
mod effect;
mod layer;
mod leaning;
mod matching;
mod name_glob;
mod pattern;
pub mod sandbox;
mod secrets;
mod spelling;
pub mod syntax;
mod tables;
pub mod text;

use std::path::PathBuf;
use std::sync::Arc;

pub use act::{Act, Args, Basis, Content, EVERY_PROGRAM, Fact, HostPath, Request, SingleEdit};
pub use decision::{Citation, Decision, Limit, Rate, Ruling, Verdict};
pub use effect::Effect;
pub use layer::Layer;
pub use pattern::{Pattern, Places};
pub use secrets::has_doubtful_name;
pub use spelling::{normalize, spellings};
pub use tables::{ApprovalRules, OutputRules, Tables};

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
        Decision::new(acts, acts.iter().map(|act| self.rule_on(request, act)).collect())
    }

    fn rule_on(&self, request: &Request<'_>, act: &Act) -> Ruling {
        let mut ruling = Ruling::default();
        for layer in &self.layers {
            layer.judge(request, act, &mut ruling);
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
