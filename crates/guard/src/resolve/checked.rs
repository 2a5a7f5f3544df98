//! What resolving starts from: a call and a machine.

use std::path::PathBuf;
use std::sync::Arc;

use policy::{Act, Args, Decision, Fact, Places, Policy, Request};

use crate::catalog::Tool;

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
