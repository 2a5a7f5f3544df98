//! An MCP call under way: its progress, its cancellation, and what is asked of the client meanwhile.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{InputRequiredResult, ProgressNotificationParam};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::Service;
use super::elicit::{Elicitor, Retry, is_stateless};
use super::mcp::Context;
use super::order::Place;
use crate::call::{Args, Call, Caller, Progress, Relayed, Work, new_id};
use crate::catalog::{Effect, Tool};
use crate::error::CallError;
use crate::guard::Visit;
use crate::output::Finished;

/// Not that of our own question, so an answer to one is never taken for the other.
const INPUT_KEY: &str = "upstream";

pub(super) enum Step {
    Done(Result<Finished, CallError>),
    /// A stateless client is to call again with the answer.
    NeedsInput(InputRequiredResult),
}

struct Running {
    who: String,
    result: BoxFuture<'static, Step>,
    cancel: CancellationToken,
    progress: watch::Receiver<Progress>,
    relayed: mpsc::Receiver<Relayed>,
}

/// Calls whose upstream waits for a stateless client, by the random state that the client was given.
#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<String, (Running, oneshot::Sender<Value>)>>);

pub(super) async fn perform(
    service: &Arc<Service>,
    tool: &Arc<Tool>,
    args: Args,
    caller: Caller,
    retry: &Retry,
    context: &Context,
) -> Step {
    let running = match retry.answer_to(INPUT_KEY) {
        None => Running::start(
            service,
            tool,
            args,
            caller,
            Elicitor::new(retry, context),
            context.extensions.get().cloned(),
        ),
        // It goes on as it was judged. The arguments that came with the answer count for nothing.
        Some((state, answer)) => match service.parked.resume(&state, &caller.who, answer) {
            Some(running) => running,
            None => {
                return Step::Done(Err(CallError::denied("denied: no call waits for this answer")));
            }
        },
    };
    running.follow(service, context).await
}

impl Running {
    fn start(
        service: &Arc<Service>,
        tool: &Arc<Tool>,
        args: Args,
        caller: Caller,
        asker: Elicitor,
        place: Option<Place>,
    ) -> Self {
        let ((report, progress), (relay, relayed)) =
            (watch::channel(Progress::default()), mpsc::channel(1));
        // Once an analysis is under way, later calls are told `busy` instead of waiting behind it.
        let until_started =
            place.clone().filter(|_| tool.effect == Effect::Import || tool.name == "reanalyze");
        let on_progress = Arc::new(move |latest| {
            until_started.iter().for_each(Place::give_up);
            report.send_replace(latest);
        });
        let work = Work { cancel: CancellationToken::new(), on_progress: Some(on_progress) };
        let caller = Caller { relay: Some(relay), ..caller };
        let (who, cancel) = (caller.who.clone(), work.cancel.clone());
        let (service, tool) = (Arc::clone(service), Arc::clone(tool));
        let result = async move {
            if let Some(place) = &place {
                work.cancel.run_until_cancelled(place.turn()).await;
            }
            let result =
                service.call(&tool, Call::new(args), Visit { caller, asker: &asker, work }).await;
            place.inspect(Place::give_up);
            asker.deferred().map_or(Step::Done(result), Step::NeedsInput)
        };
        Self { who, result: result.boxed(), cancel, progress, relayed }
    }

    async fn follow(mut self, service: &Service, context: &Context) -> Step {
        let mut reported = 0.0;
        loop {
            tokio::select! {
                biased;
                Ok(()) = self.progress.changed() => {
                    let progress = self.progress.borrow_and_update().clone();
                    reported = send_progress(&progress, reported, context).await;
                }
                step = &mut self.result => return step,
                () = context.ct.cancelled(), if !self.cancel.is_cancelled() => self.cancel.cancel(),
                Some(relayed) = self.relayed.recv() => {
                    let capabilities = json!(context.client_capabilities());
                    match (capabilities.get(relayed.kind), is_stateless(context)) {
                        (None, _) => {}
                        (Some(_), true) => return service.parked.park(self, relayed),
                        (Some(_), false) => ask_client(relayed, context).await,
                    }
                }
            }
        }
    }
}

/// MCP wants a number that only rises, but each step of Ghidra's work starts again from zero.
async fn send_progress(progress: &Progress, before: f64, context: &Context) -> f64 {
    let Some(token) = context.meta.get_progress_token() else { return before };
    let is_ahead = progress.done as f64 > before;
    let now = if is_ahead { progress.done as f64 } else { before + 1.0 };
    let mut notification =
        ProgressNotificationParam::new(token, now).with_message(progress.to_string());
    notification.total = progress.total.filter(|_| is_ahead).map(|total| total as f64);
    // A client that has gone learns nothing from it anyway.
    let _ = context.peer.notify_progress(notification).await;
    now
}

/// Sent from the request's own task, which ties it to the right stream over HTTP.
async fn ask_client(relayed: Relayed, context: &Context) {
    let Ok(request) = serde_json::from_value(relayed.request) else { return };
    let options =
        rmcp::service::PeerRequestOptions::with_timeout(crate::approval::Question::LIFETIME);
    if let Ok(sent) = context.peer.send_cancellable_request(request, options).await {
        tokio::spawn(
            sent.await_response()
                .map(|answer| answer.map(|answer| relayed.answer.send(json!(answer)))),
        );
    }
}

impl Parked {
    fn park(&self, mut running: Running, relayed: Relayed) -> Step {
        // It has to reach its end, and the log, even if the client never comes back.
        let lost = |error| Step::Done(Err(CallError::failed("finish the call", error)));
        running.result =
            tokio::spawn(running.result).map(move |step| step.unwrap_or_else(lost)).boxed();
        let request = serde_json::from_value(relayed.request)
            .map_err(|e| CallError::failed("relay a request", e));
        let (request, state) = match request.and_then(|request| Ok((request, new_id()?))) {
            Ok(made) => made,
            Err(error) => return Step::Done(Err(error)),
        };
        let mut parked = self.0.lock();
        parked.retain(|_, (_, answer)| !answer.is_closed());
        parked.insert(state.clone(), (running, relayed.answer));
        Step::NeedsInput(InputRequiredResult::new(
            Some([(INPUT_KEY.to_owned(), request)].into()),
            Some(state),
        ))
    }

    fn resume(&self, state: &str, who: &str, answer: Value) -> Option<Running> {
        let mut parked = self.0.lock();
        parked.get(state).filter(|(running, _)| running.who == who)?;
        let (running, waiting) = parked.remove(state)?;
        let _ = waiting.send(answer);
        Some(running)
    }
}
