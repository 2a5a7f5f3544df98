//! A permit on its way to the process that owns the project, over a socket that only this user can
//! reach.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Backend, Guard, Judged, Permit, Visit, refusal};
use crate::approval::{Claim, Nobody};
use crate::call::{Args, Caller, Reply, Work};
use crate::catalog::{self, Effect, Scripted, Tool};
use crate::error::CallError;
use crate::output;
use crate::policy::{Act, Verdict};
use crate::resolve::{Checked, Reach};

#[derive(Debug, Deserialize, Serialize)]
pub struct Forwarded {
    call: String,
    caller: Caller,
    tool: String,
    scripted: Option<Arc<Scripted>>,
    args: Args,
    acts: Vec<Act>,
    reach: Reach,
    may_delete: bool,
}

impl Permit {
    /// With its open files, which have to go along. Only an owner that judges needs the acts.
    pub fn forward(self, with_acts: bool) -> (Forwarded, Vec<OwnedFd>) {
        let Self { call, caller, tool, args, acts, mut reach, may_delete } = self;
        let (files, acts) = (reach.take_files(), if with_acts { acts } else { Vec::new() });
        let (tool, scripted) = (tool.name.clone(), tool.scripted.clone());
        (Forwarded { call, caller, tool, scripted, args, acts, reach, may_delete }, files)
    }
}

impl Forwarded {
    pub fn arrive(self, files: Vec<OwnedFd>) -> Permit {
        let Self { call, caller, tool, scripted, args, acts, mut reach, may_delete } = self;
        reach.put_files(files);
        let ours = catalog::own_tools()
            .iter()
            .chain([catalog::restore_tool()])
            .find(|own| own.name == tool);
        let tool = ours.cloned().unwrap_or_else(|| {
            let mut users = Tool::new(&tool, Effect::Script, "");
            users.scripted = scripted;
            Arc::new(users)
        });
        Permit { call, caller, tool, args, acts, reach, may_delete }
    }
}

impl Guard {
    /// Runs what another guard has permitted, if this one's policy permits it too.
    pub async fn countersign(
        &self,
        backend: &dyn Backend,
        mut permit: Permit,
        work: Work,
    ) -> Result<Reply, CallError> {
        let (policy, caller) = (self.policy().await, permit.caller.clone());
        let (who, tool) = (caller.who.clone(), Arc::clone(&permit.tool));
        let call =
            Arc::new(Checked { policy: Arc::clone(&policy), who, tool, args: permit.args.clone() });
        let judged =
            Judged { decision: call.decide(&permit.acts), acts: permit.acts.clone(), call };
        let mut claim = self.claim(&caller, &judged, true)?;
        let Judged { call, acts, decision } = &judged;
        let skipped = refusal::skipped(&call.tool, acts, decision);
        // The other guard has recorded the call. Only an objection is news.
        if decision.verdict != Verdict::Allow || skipped.is_some() {
            self.record_decision(&permit.call, &caller, &judged, &claim)?;
        }
        if decision.verdict == Verdict::Deny {
            return Err(refusal::denied(acts, decision));
        }
        if let Some(Claim::Unanswered) = claim {
            let visit = Visit { caller: caller.clone(), asker: &Nobody, work: work.clone() };
            self.ask(&permit.call, &judged, &permit.reach, &visit).await?;
            let is_same_policy = self.policy().await.hash == policy.hash;
            claim = self.claim(&caller, &judged, is_same_policy)?;
        }
        self.let_pass(&caller, decision, claim)?;
        for (act, _) in acts.iter().zip(&decision.rulings).filter(|(_, ruling)| ruling.skipped) {
            permit.reach.skip(act);
        }
        permit.may_delete &= decision.standing(acts).any(|(act, _)| act.effect == Effect::Delete);
        let reply = backend.run(permit, work).await;
        let Reply { mut value, mut warnings } =
            reply.map_err(|error| output::finish_error(error, &policy.output))?;
        warnings.extend(skipped);
        output::redact(&mut value, &mut warnings, &policy.output);
        Ok(Reply { value, warnings })
    }
}
