//! The three ways in: a call for us to run, one that someone else will run, and one that another
//! guard has permitted. All take the same [`Way`].
//!
//! Each future must be run to its end, or the outcome goes unrecorded. To stop a call, cancel its
//! [`Work`].

use std::os::fd::OwnedFd;
use std::sync::Arc;

use policy::{Act, Args, Effect};
use serde::{Deserialize, Serialize};

use crate::approval::{Nobody, Question};
use crate::call::{Call, Caller, Encoded, Work, new_id};
use crate::catalog::{Role, Scripted, Tool};
use crate::error::CallError;
use crate::gate::Guard;
use crate::output::Finished;
use crate::permit::{Backend, Permit};
use crate::resolve::{Checked, Reach, Resolved};
use crate::way::{Source, Visit, Way, without_panic};
use crate::{output, refusal};

impl Guard {
    pub async fn call(
        &self,
        backend: &Arc<dyn Backend>,
        tool: &Arc<Tool>,
        call: Call,
        visit: Visit,
    ) -> Result<Finished, CallError> {
        let delivery = visit.caller.delivery;
        let way = self.enter(Some(backend), tool, call, visit).await?;
        way.go(|reply, call, rules| {
            let finished = output::finish_for(&call.tool, reply, &call.args, rules, delivery);
            let bytes = finished.text.len();
            (finished, bytes)
        })
        .await
    }

    /// Judges and records a call that someone else will run, as in a client's hook.
    pub async fn vet(&self, tool: &Arc<Tool>, call: Call, visit: Visit) -> Result<(), CallError> {
        let result = self.enter(None, tool, call, visit).await?.go(|_, _, _| ((), 0)).await;
        result.and(self.log.sync().await)
    }

    async fn enter<'a>(
        &'a self,
        backend: Option<&'a Arc<dyn Backend>>,
        tool: &Arc<Tool>,
        Call { args, body }: Call,
        visit: Visit,
    ) -> Result<Way<'a>, CallError> {
        let malformed = |error: &_| self.record_malformed(&visit.caller, Some(&tool.name), error);
        let is_recursive = visit.caller.parent.is_some() && tool.has_role(Role::Python);
        let checked =
            if is_recursive { Err(refusal::recursive()) } else { tool.check_and_warn(args) };
        let (args, ignored) = checked.inspect_err(malformed)?;
        let call =
            self.checked(&visit.caller, Arc::clone(tool), args).await.inspect_err(malformed)?;
        Ok(Way::new(self, backend, visit, new_id()?, call, Source::Caller(body))
            .warning_of(ignored))
    }

    /// Refuses another team's caller, whom a fault in a surface would let into this team's project.
    async fn checked(
        &self,
        caller: &Caller,
        tool: Arc<Tool>,
        args: Args,
    ) -> Result<Checked, CallError> {
        let (who, team) = (caller.who.clone(), caller.team.clone());
        if team != self.site.team {
            return Err(CallError::denied("denied: this project is not that of the caller's team"));
        }
        Ok(Checked { policy: self.policy().await, who, team, tool, args })
    }
}

/// A permit on its way to the process that owns the project, over a socket that only this user can
/// reach.
#[derive(Debug, Deserialize, Serialize)]
pub struct Forwarded {
    call: String,
    caller: Caller,
    tool: String,
    scripted: Option<Arc<Scripted>>,
    args: Args,
    acts: Vec<Act>,
    reach: Reach,
    approval: Option<Box<Question>>,
    counted: Vec<String>,
}

/// The project's owner, as a permit reaches it.
pub struct Owner<'a> {
    pub backend: &'a Arc<dyn Backend>,
    /// What the backend runs, beside users' own tools.
    pub tools: &'a [Arc<Tool>],
    /// That of a server, whose policy has to permit the call too.
    pub guard: Option<&'a Guard>,
}

impl Permit {
    /// With its open files, which have to go along. Only an owner that judges needs the acts, and
    /// the code that made the call.
    pub fn forward(self, with_acts: bool) -> (Forwarded, Vec<OwnedFd>) {
        let Self { call, mut caller, tool, args, acts, mut reach, approval, counted } = self;
        caller.parent.iter_mut().filter(|_| !with_acts).for_each(|it| it.code = Arc::default());
        let (files, acts) = (reach.take_files(), if with_acts { acts } else { Vec::new() });
        let (tool, scripted) = (tool.name.clone(), tool.scripted.clone());
        (Forwarded { call, caller, tool, scripted, args, acts, reach, approval, counted }, files)
    }
}

impl Forwarded {
    /// Has the owner's backend run the call. The guard that sent it finishes the result.
    pub async fn deliver(
        self,
        files: Vec<OwnedFd>,
        to: Owner<'_>,
        work: Work,
    ) -> Result<Encoded, CallError> {
        let Self { call: id, caller, tool, scripted, args, acts, mut reach, approval, counted } =
            self;
        reach.put_files(files);
        let tool = to.tools.iter().find(|own| own.name == tool).cloned().unwrap_or_else(|| {
            let mut users = Tool::new(&tool, Effect::Script, "");
            users.scripted = scripted;
            Arc::new(users)
        });
        let Some(guard) = to.guard else {
            let permit = Permit { call: id, caller, tool, args, acts, reach, approval, counted };
            return without_panic(to.backend.run_encoded(permit, work)).await;
        };

        let call = guard.checked(&caller, tool, args).await?;
        let resolved = Box::new(Resolved { acts, doubts: Vec::new(), reach: Ok(reach) });
        let source = Source::AnotherGuard(Some(resolved));
        let visit = Visit { caller, asker: Arc::new(Nobody), work };
        let way = Way::new(guard, Some(to.backend), visit, id, call, source)
            .approved_by(approval)
            .counted_by(counted);
        way.go(|mut reply, _, rules| {
            output::redact(&mut reply.value, &mut reply.warnings, rules);
            let encoded = reply.encode();
            let bytes = encoded.as_ref().map_or(0, |encoded| encoded.value.get().len());
            (encoded, bytes)
        })
        .await?
    }
}
