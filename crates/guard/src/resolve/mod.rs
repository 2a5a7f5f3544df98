//! Turns a call into the acts that it would perform.
//!
//! First comes an [`Outline`], from the arguments alone. Only if the policy does not already deny
//! that are files opened, folders and `"*"` expanded, and the server's inventory asked.

mod destination;
mod files;
mod given;
mod guess;
mod input;
mod inventory;
mod locate;
mod lookup;
mod outline;
mod reach;
mod script;
mod sniff;
mod upload;
mod walk;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

pub use destination::Destination;
pub use input::{Input, Placement, Script, Upload};
pub use inventory::{Hashes, Identity, Inventory, Program};
pub use outline::Outline;
use policy::{Act, Args, Decision, Fact, Places, Policy, Request, Verdict};
pub use reach::{Reach, Replaceable};
pub use walk::real_path;

use self::locate::Locator;
use self::lookup::Lookup;
use crate::catalog::Tool;
use crate::error::CallError;

/// The machine on which calls are resolved.
#[derive(Clone, Debug)]
pub struct Site {
    pub places: Places,
    pub scripts_dir: Option<PathBuf>,
    pub upload_dir: PathBuf,
    pub max_upload_bytes: u64,
}

/// A call whose arguments have been checked, with the policy that judges it.
#[derive(Clone, Debug)]
pub struct Checked {
    pub policy: Arc<Policy>,
    pub who: String,
    pub tool: Arc<Tool>,
    pub args: Args,
}

impl Checked {
    pub fn decide(&self, acts: &[Act]) -> Decision {
        self.policy.decide(&request(&self.who, &self.tool, Fact::Known(&self.args)), acts)
    }
}

pub fn request<'a>(who: &'a str, tool: &'a Tool, args: Fact<&'a Args>) -> Request<'a> {
    Request { who, server: &tool.server, tool: &tool.name, aliases: &tool.aliases, args }
}

#[derive(Debug)]
pub struct Resolved {
    pub acts: Vec<Act>,
    pub doubts: Vec<Doubt>,
    /// An error when resolving stopped early: at a denial, or at an input that cannot be used.
    pub reach: Result<Reach, CallError>,
}

/// A `delete` that the call has only if its edit replaces a type, which Ghidra alone can tell.
#[derive(Debug)]
pub struct Doubt {
    pub delete: Act,
    edit: serde_json::Value,
}

impl Resolved {
    fn stopped(acts: Vec<Act>, error: CallError) -> Self {
        Self { acts, doubts: Vec::new(), reach: Err(error) }
    }

    /// Adds the acts of those doubts that prove true, and returns them.
    pub async fn settle_doubts(
        &mut self,
        inventory: &dyn Inventory,
    ) -> Result<Vec<Act>, CallError> {
        let mut deletes = Vec::new();
        for Doubt { delete, edit } in std::mem::take(&mut self.doubts) {
            let program = delete.program.known().map_or("", String::as_str);
            if inventory.replaces_type(program, &edit).await? {
                deletes.push(delete);
            }
        }
        self.acts.extend_from_slice(&deletes);
        Ok(deletes)
    }

    /// Adds the acts of the doubts that `is_true` picks, without asking.
    pub(crate) fn assume(&mut self, is_true: impl Fn(&Act) -> bool) {
        let assumed = self.doubts.extract_if(.., |doubt| is_true(&doubt.delete));
        self.acts.extend(assumed.map(|doubt| doubt.delete));
    }
}

/// Without an `inventory`, as in front of a server that is not ours to ask, whatever could be
/// replaced is taken to exist and `"*"` is judged as every program at once.
pub async fn resolve(
    call: &Arc<Checked>,
    body: Option<&File>,
    site: &Arc<Site>,
    inventory: Option<Arc<dyn Inventory>>,
) -> Resolved {
    let outline = match Outline::on_disk(call, site) {
        Ok(outline) => outline,
        Err(error) => return Resolved::stopped(Vec::new(), error),
    };
    let acts = outline.acts();
    if call.decide(&acts).verdict == Verdict::Deny {
        return Resolved::stopped(acts, stopped_at_denial());
    }
    let inventory = inventory.filter(|inventory| inventory.knows_programs());
    match Lookup::new(call, site, inventory).complete(outline, body).await {
        Ok(resolved) => resolved,
        Err(error) => Resolved::stopped(acts, error),
    }
}

fn stopped_at_denial() -> CallError {
    CallError::denied("the policy denies this call")
}
