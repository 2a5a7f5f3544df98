//! Filling the stored index while the agent thinks. It never starts Ghidra.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use guard::call::Work;
use guard::error::CallError;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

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

/// For one opening of the project. It takes one program at a time, the latest to be used first.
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
    reading: Option<(String, CancellationToken)>,
    /// The state of each program that has been read to its end.
    done: HashMap<String, Key>,
    deadly: Deadly,
}

/// Ghidra has died under these programs, so calls would keep meeting a Ghidra that this brings down.
pub type Deadly = Arc<Mutex<HashSet<String>>>;

impl State {
    fn has_work_on(&self, reader: &Reader) -> bool {
        reader.running_jvm().is_some_and(|jvm| jvm.is_alive())
            && !self.deadly.lock().contains(&reader.name)
            && self.done.get(&reader.name) != Some(&reader.key(""))
    }
}

impl ReadAhead {
    pub fn new(activity: Arc<Activity>, cores: usize, deadly: Deadly) -> Self {
        let state = Mutex::new(State { deadly, ..State::default() });
        Self { state, has_work: Notify::new(), activity, cores }
    }

    /// For a program that a call uses.
    pub fn attend(&self, reader: &Reader) {
        let mut state = self.state.lock();
        state.waiting.retain(|waiting| waiting.name != reader.name);
        state.waiting.push(reader.ahead(Work::default()));
        self.has_work.notify_one();
    }

    /// It takes the program up again after the next pause.
    pub fn make_way(&self, program: &str) {
        if let Some((reading, cancel)) = &self.state.lock().reading
            && reading == program
        {
            cancel.cancel();
        }
    }

    /// Those that it has yet to finish.
    pub fn programs(&self) -> Vec<String> {
        let state = self.state.lock();
        let waiting = state.waiting.iter().filter(|it| state.has_work_on(it)).map(|it| &it.name);
        let names = BTreeSet::from_iter(state.reading.iter().map(|(name, _)| name).chain(waiting));
        names.into_iter().cloned().collect()
    }

    /// Runs until `work` is cancelled.
    pub async fn run(self: Arc<Self>, work: Work) {
        while let Some((reader, cancel)) = work.cancel.run_until_cancelled(self.next(&work)).await {
            let begun = reader.key("");
            // A call that wants what failed here asks for itself, and meets the failure there.
            let _ = self.read(&reader).await;
            let (state, name) = (&mut *self.state.lock(), reader.name.clone());
            if reader.running_jvm().is_some_and(|jvm| !jvm.is_alive()) {
                state.deadly.lock().insert(name);
            } else if !cancel.is_cancelled() {
                state.done.insert(name, begun);
            } else if state.waiting.iter().all(|waiting| waiting.name != name) {
                state.waiting.push(reader);
            }
            state.reading = None;
        }
        // They would keep the JVM's folders and the cache of a project that has closed.
        self.state.lock().waiting.clear();
    }

    async fn next(&self, work: &Work) -> (Reader, CancellationToken) {
        loop {
            self.activity.has_rested(QUIET).await;
            {
                let state = &mut *self.state.lock();
                if let Some(nth) = state.waiting.iter().rposition(|it| state.has_work_on(it)) {
                    let (reader, cancel) = (state.waiting.remove(nth), work.cancel.child_token());
                    state.reading = Some((reader.name.clone(), cancel.clone()));
                    return (
                        reader.ahead(Work { cancel: cancel.clone(), on_progress: None }),
                        cancel,
                    );
                }
            }
            self.has_work.notified().await;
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
