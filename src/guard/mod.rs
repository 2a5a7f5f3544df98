//! The way of a call: check, resolve, decide, approve, record, run, and look over the result.

mod forwarding;
mod limiter;
mod permit;
mod refusal;
mod reload;

use std::fs::File;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

pub use forwarding::Forwarded;
use futures::FutureExt;
pub use permit::{Backend, Permit};
use tokio::sync::watch;

use self::limiter::Limiter;
use crate::approval::{self, Asker, Claim, Question, Queue, Scope};
use crate::audit::{DecisionEvent, Event, Log, MalformedEvent, OutcomeEvent};
use crate::call::{Args, Call, Caller, Transport, Warning, Work, new_id};
use crate::catalog::{Effect, Tool};
use crate::error::CallError;
use crate::output::{self, Finished};
use crate::policy::{Act, Decision, Fact, Verdict};
use crate::resolve::{self, Checked, Inventory, Outline, Reach, Resolved, Site};
use crate::rulebook::Rulebook;
use crate::sandbox;
use crate::settings::Settings;

pub struct Guard {
    site: Arc<Site>,
    is_unattended: bool,
    rulebook: Rulebook,
    limiter: Limiter,
    pub log: Arc<Log>,
    pub queue: Arc<Queue>,
    /// Sent whenever a new policy comes into force.
    sandbox: watch::Sender<sandbox::Rules>,
}

/// Who makes a call, and their hold on it.
pub struct Visit<'a> {
    pub caller: Caller,
    pub asker: &'a dyn Asker,
    pub work: Work,
}

/// A call that has been resolved, and what the policy says to it.
struct Judged {
    call: Arc<Checked>,
    acts: Vec<Act>,
    decision: Decision,
}

impl Guard {
    pub fn new(settings: &Settings, rulebook: Rulebook) -> Self {
        let log = Log::new(settings.audit_dir());
        Self {
            site: Arc::new(settings.site()),
            is_unattended: settings.unattended,
            limiter: Limiter::default(),
            queue: Arc::new(Queue::new(settings, Arc::clone(&log))),
            sandbox: watch::Sender::new(rulebook.policy().sandbox.clone()),
            rulebook,
            log,
        }
    }

    /// Takes one call all the way. The future must be run to its end, or the outcome goes
    /// unrecorded: to stop a call, cancel its [`Work`].
    pub async fn call(
        &self,
        backend: &Arc<dyn Backend>,
        tool: &Arc<Tool>,
        call: Call,
        visit: Visit<'_>,
    ) -> Result<Finished, CallError> {
        let (id, started) = (new_id()?, Instant::now());
        let checked = self.check(tool, call.args, &visit.caller).await?;
        let way = async {
            let inventory: Arc<dyn Inventory> = backend.clone();
            let (permit, mut warnings) =
                self.authorize(&id, &checked, call.body.as_ref(), Some(inventory), &visit).await?;
            let mut reply = backend.run(permit, visit.work.clone()).await?;
            reply.warnings.append(&mut warnings);
            if let Some(restore) = Event::restore(&id, &visit.caller, tool, &reply.value) {
                self.record_or_report(&restore);
            }
            let is_for_a_model =
                matches!(visit.caller.transport, Transport::Stdio | Transport::Http);
            Ok(output::finish_for(
                tool,
                reply,
                &checked.args,
                &self.rulebook.policy().output,
                is_for_a_model,
            ))
        };
        let result =
            AssertUnwindSafe(way).catch_unwind().await.unwrap_or_else(|_| Err(refusal::panicked()));
        let result = result.map_err(|error| output::finish_error(error, &checked.policy.output));
        self.record_outcome(id, started, result.as_ref().map(|finished| finished.text.len()));
        result
    }

    /// Judges and records a call that someone else will run, as in a client's hook.
    pub async fn vet(
        &self,
        tool: &Arc<Tool>,
        call: Call,
        visit: Visit<'_>,
    ) -> Result<(), CallError> {
        let (id, started) = (new_id()?, Instant::now());
        let checked = self.check(tool, call.args, &visit.caller).await?;
        let result = self.authorize(&id, &checked, None, None, &visit).await;
        // No member can be left out of a call that we do not run.
        let result = result.and_then(|(_permit, warnings)| refusal::if_skipping(&warnings));
        self.record_outcome(id, started, result.as_ref().map(|()| 0));
        result.and(self.log.sync().await)
    }

    async fn check(
        &self,
        tool: &Arc<Tool>,
        args: Args,
        caller: &Caller,
    ) -> Result<Arc<Checked>, CallError> {
        let args = tool
            .check(args)
            .inspect_err(|error| self.record_malformed(caller, Some(&tool.name), error))?;
        let (policy, who) = (self.policy().await, caller.who.clone());
        Ok(Arc::new(Checked { policy, who, tool: Arc::clone(tool), args }))
    }

    /// The only place where a [`Permit`] is granted.
    async fn authorize(
        &self,
        id: &str,
        call: &Arc<Checked>,
        body: Option<&File>,
        inventory: Option<Arc<dyn Inventory>>,
        visit: &Visit<'_>,
    ) -> Result<(Permit, Vec<Warning>), CallError> {
        let caller = &visit.caller;
        let (mut judged, mut reach) = self.judge(call, body, inventory.clone()).await;
        let mut claim = self.claim(caller, &judged, reach.is_ok())?;
        self.record_decision(id, caller, &judged, &claim)?;

        if let (Some(Claim::Unanswered), Ok(shown)) = (&claim, &reach) {
            self.limiter.check(&caller.who, &judged.decision.limits())?;
            // Boxed, so that the calls which ask nothing do not carry its state.
            Box::pin(self.ask(id, &judged, shown, visit)).await?;
            // The files and the policy may have changed while a person was reading.
            let again = Arc::new(Checked { policy: self.policy().await, ..Checked::clone(call) });
            let before = judged;
            (judged, reach) = self.judge(&again, body, inventory).await;
            claim = self.claim(caller, &judged, reach.is_ok())?;
            if (&before.acts, &before.call.policy.hash) != (&judged.acts, &judged.call.policy.hash)
            {
                self.record_decision(id, caller, &judged, &claim)?;
            }
        }

        let Judged { call, acts, decision } = judged;
        if decision.verdict == Verdict::Deny && !acts.is_empty() {
            return Err(refusal::denied(&acts, &decision));
        }
        let reach = reach?;
        self.let_pass(caller, &decision, claim)?;

        let has = |wanted: fn(Effect) -> bool| {
            decision.standing(&acts).any(|(act, _)| wanted(act.effect))
        };
        if has(|effect| effect != Effect::Read) {
            self.log.sync().await.map_err(refusal::unlogged)?;
        }
        let permit = Permit {
            call: id.to_owned(),
            caller: caller.clone(),
            tool: Arc::clone(&call.tool),
            args: call.args.clone(),
            acts: decision.standing(&acts).map(|(act, _)| act.clone()).collect(),
            reach,
            may_delete: has(|effect| effect == Effect::Delete),
        };
        let warnings =
            [refusal::skipped(&call.tool, &acts, &decision), self.stale_policy_warning()];
        Ok((permit, warnings.into_iter().flatten().collect()))
    }

    /// For a call that is not denied: demands its approval if it needs one, and counts it.
    fn let_pass(
        &self,
        caller: &Caller,
        decision: &Decision,
        claim: Option<Claim>,
    ) -> Result<(), CallError> {
        match (decision.verdict, claim) {
            (Verdict::Allow, _) | (_, Some(Claim::Granted(_))) => {
                self.limiter.spend(&caller.who, &decision.limits())
            }
            (_, Some(Claim::Refused(answer))) => Err(refusal::declined(decision, &answer)),
            _ => Err(approval::no_longer_approved()),
        }
    }

    async fn judge(
        &self,
        call: &Arc<Checked>,
        body: Option<&File>,
        inventory: Option<Arc<dyn Inventory>>,
    ) -> (Judged, Result<Reach, CallError>) {
        let Resolved { acts, reach } = resolve::resolve(call, body, &self.site, inventory).await;
        let is_malformed = acts.is_empty() && reach.is_err();
        let decision = if is_malformed { Decision::malformed() } else { call.decide(&acts) };
        (Judged { call: Arc::clone(call), decision, acts }, reach)
    }

    /// What approvers have said about a call that needs them. None for any other call.
    fn claim(
        &self,
        caller: &Caller,
        judged: &Judged,
        can_run: bool,
    ) -> Result<Option<Claim>, CallError> {
        let Judged { call, acts, decision } = judged;
        let is_asked = can_run && decision.verdict == Verdict::Ask;
        is_asked.then(|| self.queue.claim(&Scope::of(caller, call, acts, decision))).transpose()
    }

    async fn ask(
        &self,
        id: &str,
        judged: &Judged,
        reach: &Reach,
        visit: &Visit<'_>,
    ) -> Result<(), CallError> {
        let Judged { call, acts, decision } = judged;
        let question =
            Question::new(id, &visit.caller, call, acts, decision, reach.script.as_ref())?;
        let question = self.queue.ask(question)?;
        let asker = (!self.is_unattended).then_some(visit.asker);
        approval::wait_for_answer(
            &self.queue,
            &question,
            &call.policy.approval,
            asker,
            &visit.work.cancel,
        )
        .await
    }

    fn record_decision(
        &self,
        id: &str,
        caller: &Caller,
        judged: &Judged,
        claim: &Option<Claim>,
    ) -> Result<(), CallError> {
        let grant =
            if let Some(Claim::Granted(grant)) = claim { Some(grant.as_str()) } else { None };
        let event =
            DecisionEvent::new(id, caller, &judged.call, &judged.acts, &judged.decision, grant);
        self.log.record(&Event::Decision(Box::new(event))).map_err(refusal::unlogged)
    }

    fn record_outcome(&self, call: String, started: Instant, result: Result<usize, &CallError>) {
        self.record_or_report(&Event::Outcome(OutcomeEvent {
            call,
            ok: result.is_ok(),
            kind: result.err().map(|error| error.kind),
            ms: started.elapsed().as_micros() as f64 / 1000.0,
            bytes: result.unwrap_or_default(),
        }));
    }

    /// For a message or call that is refused before it can be judged.
    pub fn record_malformed(&self, caller: &Caller, tool: Option<&str>, error: &CallError) {
        self.record_or_report(&Event::Malformed(MalformedEvent::new(
            caller,
            tool,
            error.kind,
            &error.message,
        )));
    }

    /// For what has already happened, where refusing would only lose a result.
    pub fn record_or_report(&self, event: &Event) {
        if let Err(error) = self.log.record(event) {
            tracing::error!("{error}");
        }
    }

    /// Whether the policy denies this call on sight, so that a listing can leave its subject out.
    pub async fn hides(&self, who: &str, tool: &Arc<Tool>, args: Args) -> bool {
        let call = Checked {
            policy: self.policy().await,
            who: who.to_owned(),
            tool: Arc::clone(tool),
            args,
        };
        Outline::on_disk(&call, &self.site)
            .is_ok_and(|o| call.decide(&o.acts()).verdict == Verdict::Deny)
    }

    /// Whether some call of `tool` by `who` could get past the policy.
    pub async fn could_use(&self, who: &str, tool: &Tool) -> bool {
        let request = resolve::request(who, tool, Fact::Open);
        self.policy().await.decide(&request, &[Outline::any_call(tool)]).verdict != Verdict::Deny
    }
}
