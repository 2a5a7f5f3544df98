//! Calls that wait for a stateless client to come back with an answer.

use std::collections::HashMap;

use futures::FutureExt;
use futures::future::BoxFuture;
use guard::call::{Progress, Relayed, new_id};
use guard::error::CallError;
use guard::output::Finished;
use parking_lot::Mutex;
use rmcp::model::InputRequiredResult;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

/// Not that of our own question, so an answer to one is never taken for the other.
pub(super) const INPUT_KEY: &str = "upstream";

pub(super) enum Step {
    Done(Result<Finished, CallError>),
    /// A stateless client is to call again with the answer.
    NeedsInput(InputRequiredResult),
}

pub(super) struct Running {
    pub(super) who: String,
    pub(super) result: BoxFuture<'static, Step>,
    pub(super) cancel: CancellationToken,
    pub(super) progress: watch::Receiver<Progress>,
    pub(super) relayed: mpsc::Receiver<Relayed>,
}

/// Calls whose upstream waits for a stateless client, by the random state that the client was given.
#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<String, (Running, oneshot::Sender<Value>)>>);

impl Parked {
    pub(super) fn park(&self, mut running: Running, relayed: Relayed) -> Step {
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

    pub(super) fn resume(&self, state: &str, who: &str, answer: Value) -> Option<Running> {
        let mut parked = self.0.lock();
        parked.get(state).filter(|(running, _)| running.who == who)?;
        let (running, waiting) = parked.remove(state)?;
        let _ = waiting.send(answer);
        Some(running)
    }
}
