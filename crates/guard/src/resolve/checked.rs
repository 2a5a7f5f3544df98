//! What resolving starts from: a call and a machine.

use std::path::PathBuf;
use std::sync::Arc;

use policy::{Act, Args, Decision, Fact, Past, Places, Policy, Request};

use crate::call::{Caller, Transport};
use crate::catalog::Tool;

/// The machine on which calls are resolved, as one team has it.
#[derive(Clone, Debug)]
pub struct Site {
    pub team: Option<String>,
    pub places: Places,
    pub scripts_dir: Option<PathBuf>,
    pub upload_dir: PathBuf,
    pub chat_uploads_dir: Option<PathBuf>,
    pub max_upload_bytes: u64,
    /// Where the files that a script writes are kept, in a folder named after its call.
    pub outputs_dir: PathBuf,
    /// Where the origins of written files are recorded.
    pub products_dir: PathBuf,
    /// For a team, the same of the callers without one, whose exports it may come across.
    pub common_products_dir: Option<PathBuf>,
}

/// A call whose arguments have been checked, with the policy that judges it.
#[derive(Clone, Debug)]
pub struct Checked {
    pub policy: Arc<Policy>,
    pub who: String,
    pub team: Option<String>,
    pub tool: Arc<Tool>,
    pub args: Args,
}

impl Checked {
    /// One who would make this call.
    pub fn caller(&self, transport: Transport) -> Caller {
        Caller { team: self.team.clone(), ..Caller::new(&self.who, transport) }
    }

    pub fn decide(&self, acts: &[Act], past: &Past) -> Decision {
        self.policy.decide(&self.request(Fact::Known(past)), acts)
    }

    /// For some of the call's acts, before the rest and the past are known. What this denies stays
    /// denied.
    pub fn foresee(&self, acts: &[Act]) -> Decision {
        self.policy.decide(&self.request(Fact::Open), acts)
    }

    /// See [`Policy::meetings`]. To see a program's name in a listing is not to have read it.
    pub fn meetings(&self, acts: &[Act]) -> Vec<Vec<usize>> {
        let acts = if self.policy.remembers() && !self.tool.lists_programs { acts } else { &[] };
        self.policy.meetings(&self.request(Fact::Absent), acts)
    }

    fn request<'a>(&'a self, past: Fact<&'a Past>) -> Request<'a> {
        Request {
            args: Fact::Known(&self.args),
            past,
            ..any_request(&self.who, self.team.as_deref(), &self.tool)
        }
    }
}

/// Stands for every call of `tool` by `who`.
pub(crate) fn any_request<'a>(who: &'a str, team: Option<&'a str>, tool: &'a Tool) -> Request<'a> {
    let (server, aliases) = (&tool.server, &tool.aliases);
    Request { who, team, server, tool: &tool.name, aliases, args: Fact::Open, past: Fact::Open }
}
