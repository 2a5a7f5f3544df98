//! The way of a call: resolve, decide, record, approve, run, and record the outcome.

use std::fs::File;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use jiff::Timestamp;
use policy::{Act, Citation, Decision, Effect, OutputRules, Past, SingleEdit, Verdict};

use crate::approval::{Asker, Claim, Question, Scope, Wording};
use crate::audit::{DecisionEvent, Event, OutcomeEvent, WrittenFile};
use crate::call::{Caller, Reply, Warning, Work};
use crate::catalog::Host;
use crate::error::{CallError, ErrorKind};
use crate::gate::Guard;
use crate::limiter::{Demand, Tab};
use crate::objection::Objection;
use crate::permit::{Backend, Permit};
use crate::production::Production;
use crate::resolve::{Checked, Inventory, Resolved};
use crate::{approval, output, refusal, resolve};

/// A call whose programs are replaced more often than this fails as `busy`.
const MOST_JUDGEMENTS: usize = 3;

/// Who makes a call, and their hold on it.
pub struct Visit {
    pub caller: Caller,
    pub asker: Arc<dyn Asker>,
    pub work: Work,
}

/// One call on its way. It can be judged several times, but is approved and counted once.
pub(crate) struct Way<'a> {
    guard: &'a Guard,
    /// None for a call that someone else will run.
    backend: Option<&'a Arc<dyn Backend>>,
    visit: Visit,
    id: String,
    call: Arc<Checked>,
    source: Source,
    approval: Option<Box<Question>>,
    /// The `delete` acts that Ghidra has found its edits to have.
    found: Vec<Act>,
    /// The edits that its tool has worked out.
    planned: Vec<SingleEdit>,
    /// The acts and the policy of its latest decision in the log.
    recorded: Option<(Vec<Act>, String)>,
    /// What its caller had done when it was last judged.
    past: Past,
    tab: Tab,
    /// Of what checking has dropped from its arguments.
    ignored: Option<Warning>,
    written: Vec<WrittenFile>,
}

pub(crate) enum Source {
    /// With the content of an upload that came as a stream.
    Caller(Option<File>),
    /// It has been resolved, permitted and recorded there.
    AnotherGuard(Option<Box<Resolved>>),
}

/// A call that has been resolved, and what the policy says to it.
struct Judged {
    resolved: Resolved,
    decision: Decision,
}

impl<'a> Way<'a> {
    pub(crate) fn new(
        guard: &'a Guard,
        backend: Option<&'a Arc<dyn Backend>>,
        visit: Visit,
        id: String,
        call: Checked,
        source: Source,
    ) -> Self {
        let (call, found) = (Arc::new(call), Vec::new());
        Self {
            guard,
            backend,
            visit,
            id,
            call,
            source,
            approval: None,
            found,
            planned: Vec::new(),
            recorded: None,
            past: Past::new(),
            tab: Tab::default(),
            ignored: None,
            written: Vec::new(),
        }
    }

    /// An approval that the call already has, which counts here if it was for the same question.
    pub(crate) fn approved_by(self, approval: Option<Box<Question>>) -> Self {
        Self { approval, ..self }
    }

    pub(crate) fn counted_by(self, limits: Vec<String>) -> Self {
        Self { tab: Tab::settled(limits), ..self }
    }

    pub(crate) fn warning_of(self, ignored: Option<Warning>) -> Self {
        Self { ignored, ..self }
    }

    /// Takes the call to its end. `finish` makes the result, and says how large it is.
    pub(crate) async fn go<T>(
        mut self,
        finish: impl FnOnce(Reply, &Checked, &OutputRules) -> (T, usize),
    ) -> Result<T, CallError> {
        let started = Instant::now();
        let way = async {
            let reply = self.perform().await?;
            Ok(finish(reply, &self.call, &self.guard.policies.in_force().policy.output))
        };
        let result = without_panic(way).await;
        // The guard that sent the call has to see planned edits as they are.
        let result = result.map_err(|error| match self.is_forwarded() && error.has_unjudged() {
            true => error,
            false => output::finish_error(error, &self.call.policy.output),
        });
        if let (Ok((_, bytes)), Some(_)) = (&result, self.backend) {
            self.guard.limiter.add_output(&self.tab, *bytes as u64, Timestamp::now());
        }
        if self.recorded.is_some() || !self.is_forwarded() {
            let more = self.written.len().saturating_sub(WrittenFile::MOST_LOGGED);
            self.written.truncate(WrittenFile::MOST_LOGGED);
            self.guard.record_or_report(&Event::Outcome(OutcomeEvent {
                call: self.id,
                team: self.visit.caller.team,
                ok: result.is_ok(),
                kind: result.as_ref().err().map(|error| error.kind),
                ms: started.elapsed().as_micros() as f64 / 1000.0,
                bytes: result.as_ref().map_or(0, |(_, bytes)| *bytes),
                written: self.written,
                more_written: (more > 0).then_some(more),
            }));
        }
        result.map(|(finished, _)| finished)
    }

    async fn perform(&mut self) -> Result<Reply, CallError> {
        let mut judgements = 1;
        loop {
            let authorized = self.authorize().await;
            if authorized.is_err() && judgements == 1 {
                self.guard.limiter.refund(&mut self.tab);
            }
            let (permit, mut warnings) = authorized?;
            let Some(backend) = self.backend else {
                return Ok(Reply { value: serde_json::Value::Null, warnings });
            };
            let result = self.run(backend, permit).await;
            // Only our own engine is believed when it says that it has done nothing.
            let is_ours = self.call.tool.host == Host::Own && !self.is_forwarded();
            match result {
                Err(error) if is_ours && error.is_outdated() && judgements < MOST_JUDGEMENTS => {
                    judgements += 1;
                }
                Err(mut error) if is_ours && error.has_unjudged() => {
                    let planned = error.take_unjudged().filter(|_| judgements < MOST_JUDGEMENTS);
                    self.planned = planned.ok_or(error)?;
                    judgements += 1;
                }
                Err(error) if is_ours && error.kind == ErrorKind::ApprovalRequired => {
                    // The project's owner has a question too, and the call will be repeated.
                    self.approval.iter().try_for_each(|yes| self.guard.queue.give_back(yes))?;
                    return Err(error);
                }
                Err(error) => return Err(error),
                Ok(mut reply) => {
                    reply.warnings.append(&mut warnings);
                    reply.warnings.extend(self.ignored.take());
                    let Self { id, visit, call, .. } = &*self;
                    let restore = Event::restore(id, &visit.caller, &call.tool, &reply.value);
                    restore.filter(|_| is_ours).inspect(|event| self.guard.record_or_report(event));
                    return Ok(reply);
                }
            }
        }
    }

    /// What the call writes is recorded with its origins, by the guard that resolved it.
    async fn run(
        &mut self,
        backend: &Arc<dyn Backend>,
        permit: Permit,
    ) -> Result<Reply, CallError> {
        let production = match self.source {
            Source::Caller(_) => Production::announce(&self.guard.site, &permit).await?,
            Source::AnotherGuard(_) => None,
        };
        let result = backend.run(permit, self.visit.work.clone()).await;
        if let Some(production) = production {
            self.written.extend(production.settle(result.is_ok()).await?);
        }
        result
    }

    /// The only place where a call is permitted.
    async fn authorize(&mut self) -> Result<(Permit, Vec<Warning>), CallError> {
        let judged = self.judge(None).await?;
        let mut judged = self.clear(judged).await?;
        if let Some(backend) = self.backend.filter(|_| !judged.resolved.doubts.is_empty()) {
            self.guard.log.sync().await.map_err(refusal::unlogged)?;
            let (call, caller) = (&self.call, &self.visit.caller);
            let found = judged.resolved.settle_doubts(backend.as_ref(), call, caller).await?;
            if !found.is_empty() {
                self.found.extend(found);
                judged = self.clear(self.decide(judged.resolved)).await?;
            }
        }

        let Judged { resolved: Resolved { acts, reach, .. }, decision } = judged;
        let (mut reach, tool) = (reach?, Arc::clone(&self.call.tool));
        let allowed: Vec<_> = decision.standing(&acts).map(|(act, _)| act.clone()).collect();
        let leaves_a_trace = |act: &Act| !matches!(act.effect, Effect::Read | Effect::Compute);
        if self.recorded.is_some() && allowed.iter().any(leaves_a_trace) {
            self.guard.log.sync().await.map_err(refusal::unlogged)?;
        }
        let skipped = acts.iter().zip(&decision.rulings).filter(|(_, ruling)| ruling.skipped);
        skipped.for_each(|(act, _)| reach.skip(act));
        reach.confine_to(&allowed);
        let stale = self.guard.stale_policy_warning().filter(|_| !self.is_forwarded());
        let warnings = refusal::skipped(&tool, &acts, &decision).into_iter().chain(stale).collect();
        let permit = Permit {
            call: self.id.clone(),
            caller: self.visit.caller.clone(),
            tool,
            args: self.call.args.clone(),
            acts: allowed,
            reach,
            approval: self.approval.clone(),
            counted: self.tab.limits(),
        };
        Ok((permit, warnings))
    }

    /// Judges the call as its files, its programs and the policy now stand.
    async fn judge(&mut self, earlier: Option<Resolved>) -> Result<Judged, CallError> {
        if self.recorded.is_some() {
            Arc::make_mut(&mut self.call).policy = self.guard.policy().await;
        }
        let resolved = match &mut self.source {
            Source::AnotherGuard(given) => {
                given.take().map(|given| *given).or(earlier).ok_or_else(refusal::panicked)?
            }
            Source::Caller(body) => {
                let inventory =
                    self.backend.map(|backend| Arc::clone(backend) as Arc<dyn Inventory>);
                let site = &self.guard.site;
                let mut resolved =
                    resolve::resolve(&self.call, body.as_ref(), site, inventory).await;
                resolved.plan(&self.planned);
                resolved
            }
        };
        let Checked { policy, who, team, .. } = &*self.call;
        self.past = self.guard.memory.past(policy, who, team.as_deref(), &self.id).await?;
        Ok(self.decide(resolved))
    }

    fn decide(&self, mut resolved: Resolved) -> Judged {
        resolved.assume(|delete| self.found.contains(delete));
        if resolved.acts.is_empty() && resolved.reach.is_err() {
            return Judged { resolved, decision: Decision::malformed() };
        }
        let mut decision = self.call.decide(&resolved.acts, &self.past);
        // One question is to cover all that the call may do.
        if decision.verdict == Verdict::Ask && !resolved.doubts.is_empty() {
            let sure = resolved.acts.clone();
            resolved.assume(|delete| {
                let acts = [&sure, std::slice::from_ref(delete)].concat();
                self.call.decide(&acts, &self.past).verdict != Verdict::Deny
            });
            decision = self.call.decide(&resolved.acts, &self.past);
        }
        Judged { resolved, decision }
    }

    /// Records the decision. Returns only if that is to allow, or a person has said yes.
    async fn clear(&mut self, mut judged: Judged) -> Result<Judged, CallError> {
        if judged.decision.verdict == Verdict::Ask && !self.guard.is_unattended {
            // First, so that the log has the answer and then the decision that rests on it.
            let (asker, rules) = (&*self.visit.asker, &self.call.policy.approval);
            approval::take_brought_answer(&self.guard.queue, asker, rules, || self.scope(&judged))?;
        }
        let mut claim = self.claim_and_record(&judged)?;
        if let Some(Claim::Unanswered) = claim {
            // Boxed, so that the calls which ask nothing do not carry its state.
            Box::pin(self.ask(&judged)).await?;
            // The files and the policy may have changed while a person was reading.
            judged = Box::pin(self.judge(Some(judged.resolved))).await?;
            claim = self.claim_and_record(&judged)?;
        }

        let Judged { resolved, decision } = &judged;
        if decision.verdict == Verdict::Deny && !resolved.acts.is_empty() {
            return Err(refusal::denied(&resolved.acts, decision));
        }
        resolved.reach.as_ref().map_err(CallError::clone)?;
        match (decision.verdict, claim) {
            (Verdict::Allow, _) => {}
            (_, Some(Claim::Granted(approval))) => self.approval = Some(approval),
            (_, Some(Claim::Refused(answer))) => return Err(refusal::declined(decision, &answer)),
            _ => return Err(approval::no_longer_approved()),
        }
        Ok(judged)
    }

    /// What approvers have said, if the call needs them. The decision is logged if it is news.
    fn claim_and_record(&mut self, judged: &Judged) -> Result<Option<Claim>, CallError> {
        let Judged { resolved: Resolved { acts, reach, .. }, decision } = judged;
        let is_asked = decision.verdict == Verdict::Ask && reach.is_ok();
        let claim = match (is_asked.then(|| self.scope(judged)), &self.approval) {
            (None, _) => None,
            (Some(scope), Some(yes)) if yes.scope.is_same_call(&scope) => {
                Some(Claim::Granted(yes.clone()))
            }
            (Some(scope), _) => Some(self.guard.queue.claim(&scope)?),
        };

        let objection = self.objection(judged, claim.as_ref());
        let refused = objection.as_ref().and_then(Objection::error);
        let policy = &self.call.policy.hash;
        let is_news = match &self.recorded {
            Some((logged_acts, logged_policy)) => logged_acts != acts || logged_policy != policy,
            // The other guard has recorded the call. Only an objection is news.
            None if self.is_forwarded() => {
                decision.verdict != Verdict::Allow
                    || refusal::skipped(&self.call.tool, acts, decision).is_some()
            }
            None => true,
        };
        let yes = if let Some(Claim::Granted(yes)) = &claim { Some(yes) } else { None };
        if is_news || objection.is_some() {
            let grant = yes.filter(|_| refused.is_none()).map(|yes| yes.id.as_str());
            let mut event =
                DecisionEvent::new(&self.id, &self.visit.caller, &self.call, acts, decision, grant);
            objection.inspect(|objection| objection.enter_in(&mut event));
            self.recorded = Some((acts.clone(), policy.clone()));
            self.guard.log.record(&Event::Decision(Box::new(event))).map_err(refusal::unlogged)?;
        }
        let Some(error) = refused else { return Ok(claim) };
        // The call will be repeated when there is room, and should not need a second yes.
        yes.into_iter().try_for_each(|yes| self.guard.queue.give_back(yes))?;
        Err(error)
    }

    /// Counts the call against its limits, if nothing else is left to stop it.
    fn objection(&mut self, judged: &Judged, claim: Option<&Claim>) -> Option<Objection> {
        let Judged { resolved, decision } = judged;
        if decision.verdict == Verdict::Deny || matches!(claim, Some(Claim::Refused(_))) {
            return None;
        } else if resolved.reach.is_err() {
            return Objection::to_input(resolved);
        } else if self.backend.is_none()
            && let skipping @ Some(_) = Objection::to_skipping(&self.call.tool, resolved, decision)
        {
            return skipping;
        }
        let goes_ahead = !matches!(claim, Some(Claim::Unanswered));
        let demands = Demand::all(&self.call, resolved, decision);
        match self.guard.limiter.admit(demands, &mut self.tab, goes_ahead, Timestamp::now()) {
            Ok(over) => over.map(Objection::Limit),
            Err(error) => Some(Objection::Refusal { rule: Citation::UNCOUNTED.into(), error }),
        }
    }

    async fn ask(&self, judged: &Judged) -> Result<(), CallError> {
        let (Self { guard, visit, call, .. }, Judged { resolved, decision }) = (self, judged);
        let script = resolved.reach.as_ref().ok().and_then(|reach| reach.script.as_ref());
        let (caller, acts, unsandboxed) = (&visit.caller, &resolved.acts, guard.unsandboxed);
        let wording = Wording { caller, call, acts, decision, script, unsandboxed };
        let rules = &call.policy.approval;
        let scope = self.scope(judged);
        if let Some(why) = rules.deadlock(&scope.panel, Some(&caller.who)) {
            return Err(refusal::deadlocked(decision, &why));
        }
        let question = Question::new(&self.id, scope, &wording, rules)?;
        let question = guard.queue.ask(question.under(guard.policies.stamps()))?;
        let (asker, cancel) = ((!guard.is_unattended).then_some(&*visit.asker), &visit.work.cancel);
        approval::wait_for_answer(&guard.queue, &question, rules, asker, caller.transport, cancel)
            .await
    }

    fn scope(&self, Judged { resolved, decision }: &Judged) -> Scope {
        Scope::of(&self.visit.caller, &self.call, &resolved.acts, decision)
    }

    fn is_forwarded(&self) -> bool {
        matches!(self.source, Source::AnotherGuard(_))
    }
}

pub(crate) async fn without_panic<T>(
    call: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|_| Err(refusal::panicked()))
}
