//! Filling the stored index while the agent thinks. It never starts Ghidra.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use guard::call::Work;
use guard::error::CallError;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::sync::DropGuard;

use super::activity::Activity;
use super::code::{Code, decompile};
use super::reader::{Reader, Shape};
use super::store::Key;
use super::tables::{FunctionSummary, StringHit, SymbolEntry};
use crate::engine::Answer;

/// Longer than the gaps in a burst of calls, and shorter than a model's turn.
const QUIET: Duration = Duration::from_millis(200);
/// The tables that are stored without being held in memory.
const STORED_ONLY: [&str; 2] = ["references", "fingerprints"];

/// Of one program at a time, the latest that a call has used first.
pub struct ReadAhead {
    state: Mutex<State>,
    has_work: Notify,
    activity: Arc<Activity>,
    /// How many functions to decompile at once.
    cores: usize,
}

#[derive(Default)]
struct State {
    waiting: Vec<Reader>,
    reading: Option<(String, DropGuard)>,
    /// The state of each program that has been read to its end.
    done: HashMap<String, Key>,
    /// Ghidra has died under these, so calls would keep meeting a Ghidra that this brings down.
    deadly: HashSet<String>,
}

impl ReadAhead {
    pub fn new(activity: Arc<Activity>, cores: usize) -> Self {
        Self { state: Mutex::default(), has_work: Notify::new(), activity, cores }
    }

    /// For a program that a call uses.
    pub fn attend(&self, reader: &Reader) {
        let mut state = self.state.lock();
        state.waiting.retain(|waiting| waiting.name != reader.name);
        state.waiting.push(reader.ahead(Work::default()));
        self.has_work.notify_one();
    }

    /// A change would have to wait for it, and would then make its answers stale.
    pub fn make_way(&self, program: &str) {
        self.state.lock().reading.take_if(|(reading, _)| reading == program);
    }

    /// For a project that has just been opened.
    pub fn begin_anew(&self) {
        let state = &mut *self.state.lock();
        (state.waiting, state.done) = Default::default();
    }

    /// Runs until `work` is cancelled.
    pub async fn run(self: Arc<Self>, work: Work) {
        while let Some(reader) = work.cancel.run_until_cancelled(self.next()).await {
            let cancel = work.cancel.child_token();
            let reader = reader.ahead(Work { cancel: cancel.clone(), on_progress: None });
            let (name, begun) = (reader.name.clone(), reader.key(""));
            self.state.lock().reading = Some((name.clone(), cancel.clone().drop_guard()));
            // A call that wants what failed here asks for itself, and meets the failure there.
            let _ = self.read(&reader).await;
            let state = &mut *self.state.lock();
            if reader.running_jvm().is_some_and(|jvm| !jvm.is_alive()) {
                state.deadly.insert(name);
            } else if !cancel.is_cancelled() {
                state.done.insert(name, begun);
            } else if !work.cancel.is_cancelled() && state.waiting.iter().all(|it| it.name != name)
            {
                state.waiting.push(reader);
            }
        }
    }

    async fn next(&self) -> Reader {
        loop {
            self.activity.has_rested(QUIET).await;
            let next = {
                let State { waiting, done, deadly, .. } = &mut *self.state.lock();
                waiting.retain(|it| {
                    !deadly.contains(&it.name) && done.get(&it.name) != Some(&it.key(""))
                });
                waiting.pop_if(|it| it.running_jvm().is_some_and(|jvm| jvm.is_alive()))
            };
            match next {
                Some(reader) => return reader,
                None => self.has_work.notified().await,
            }
        }
    }

    async fn read(&self, reader: &Reader) -> Result<(), CallError> {
        let rest = || reader.unless_cancelled(self.activity.has_rested(QUIET));
        let _ = reader.table::<StringHit>("strings", json!({})).await;
        rest().await?;
        let _ = reader.table::<SymbolEntry>("symbols", json!({"kind": "import"})).await;
        rest().await?;
        let table = reader.table::<FunctionSummary>("functions", json!({})).await?;
        for op in STORED_ONLY {
            rest().await?;
            // A note of it stays in memory, so that it is not looked for again after each edit.
            let store = async {
                reader.indexed::<IgnoredAny>(op, json!({}), Shape::Rows).await?;
                Ok(Answer { value: (), warnings: Vec::new(), bytes: 0 })
            };
            let _ = reader.cached_if(format!("{op} is stored"), store, |_| true).await;
        }
        if self.cores == 0 {
            return Ok(());
        }
        let one = |address: String| async move {
            rest().await?;
            decompile(reader, &address).await.map(drop)
        };
        let code = Code::of(reader).await?;
        let missing =
            table.value.iter().filter(|it| it.has_code() && code.value.get(&it.address).is_none());
        let missing = Vec::from_iter(missing.map(|it| it.address.clone()));
        // An edit would have to copy the table while this holds it.
        drop((table, code));
        stream::iter(missing).map(one).buffer_unordered(self.cores).try_collect().await
    }
}
