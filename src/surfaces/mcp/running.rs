//! An MCP call under way: its progress, its cancellation, and what is asked of the client meanwhile.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use guard::Visit;
use guard::call::{Call, Caller, Progress, Relayed, Work};
use guard::catalog::{Host, Role, Tool};
use guard::error::CallError;
use policy::{Args, Effect};
use rmcp::model::ProgressNotificationParam;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::elicit::{Elicitor, Retry, is_stateless};
use super::order::Place;
use super::request::Context;
use crate::surfaces::Service;
use crate::surfaces::parked::{INPUT_KEY, Running, Step};

/// Some steps of Ghidra's report nothing for minutes, and a client gives up on a silent call.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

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
    running.follow(service, tool.host, context).await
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
        let asker = Arc::new(match tool.has_role(Role::Python) {
            true => asker.without_repeating(relay.clone()),
            false => asker,
        });
        let caller = Caller { relay: Some(relay), ..caller };
        let (who, cancel) = (caller.who.clone(), work.cancel.clone());
        let (service, tool) = (Arc::clone(service), Arc::clone(tool));
        let result = async move {
            if let Some(place) = &place {
                work.cancel.run_until_cancelled(place.turn()).await;
            }
            let result = service
                .call(&tool, Call::new(args), Visit { caller, asker: asker.clone(), work })
                .await;
            place.inspect(Place::give_up);
            asker.deferred().map_or(Step::Done(result), Step::NeedsInput)
        };
        Self { who, result: result.boxed(), cancel, progress, relayed }
    }

    async fn follow(mut self, service: &Service, host: Host, context: &Context) -> Step {
        let mut reported = None;
        loop {
            tokio::select! {
                biased;
                Ok(()) = self.progress.changed() => {
                    let progress = self.progress.borrow_and_update().clone();
                    reported = send_progress(&progress, reported, context).await;
                }
                step = &mut self.result => return step,
                () = context.ct.cancelled(), if !self.cancel.is_cancelled() => self.cancel.cancel(),
                // Another server's progress is its own to number.
                () = tokio::time::sleep(LONGEST_SILENCE), if host == Host::Own => {
                    let progress = still_at(&self.progress.borrow());
                    reported = send_progress(&progress, reported, context).await;
                }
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

fn still_at(latest: &Progress) -> Progress {
    let step = if latest.message.is_empty() { String::new() } else { format!(": {latest}") };
    Progress { message: format!("still working{step}"), ..Progress::default() }
}

/// MCP wants a number that only rises, but each step of Ghidra's work starts again from zero.
async fn send_progress(progress: &Progress, before: Option<f64>, context: &Context) -> Option<f64> {
    let token = context.meta.get_progress_token()?;
    let unpassed = before.filter(|before| progress.done <= *before);
    let now = unpassed.map_or(progress.done, |before| before + 1.0);
    let mut notification =
        ProgressNotificationParam::new(token, now).with_message(progress.to_string());
    notification.total = progress.total.filter(|_| unpassed.is_none());
    // A client that has gone learns nothing from it anyway.
    let _ = context.peer.notify_progress(notification).await;
    Some(now)
}

/// Sent from the request's own task, which ties it to the right stream over HTTP.
async fn ask_client(relayed: Relayed, context: &Context) {
    let Ok(request) = serde_json::from_value(relayed.request) else { return };
    let options =
        rmcp::service::PeerRequestOptions::with_timeout(guard::approval::Question::LIFETIME);
    if let Ok(sent) = context.peer.send_cancellable_request(request, options).await {
        tokio::spawn(
            sent.await_response()
                .map(|answer| answer.map(|answer| relayed.answer.send(json!(answer)))),
        );
    }
}
