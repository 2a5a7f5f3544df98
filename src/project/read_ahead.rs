//! Fetching a program's most used tables while the agent thinks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use guard::call::Work;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::DropGuard;

use super::activity::Activity;
use super::ops;
use super::store::{Cache, Session};
use super::tables::{FunctionSummary, StringHit, SymbolEntry};
use crate::engine::{Jvm, Request};

/// Longer than the gaps in a burst of calls, and shorter than a model's turn.
const QUIET: Duration = Duration::from_millis(200);
/// A larger table is not worth its memory until someone asks for it.
const MOST_BYTES: usize = 16 << 20;

/// Of one program at a time, so that none is opened for this alone.
#[derive(Clone)]
pub struct ReadAhead {
    state: Arc<Mutex<State>>,
    activity: Arc<Activity>,
}

#[derive(Default)]
struct State {
    /// Calls get a program one try, so that they do not keep meeting a Ghidra that it brings down.
    tried: HashSet<String>,
    running: Option<(String, DropGuard)>,
}

/// It has no hold on the project, which may close at any time.
struct Reader {
    all: ReadAhead,
    program: String,
    jvm: Arc<Jvm>,
    cache: Arc<Cache>,
    work: Work,
}

impl ReadAhead {
    pub fn new(activity: Arc<Activity>) -> Self {
        Self { state: Arc::default(), activity }
    }

    /// For a program that a call is about to read.
    pub fn begin_once(&self, session: &Session, program: &str) {
        if !self.state.lock().tried.contains(program) {
            self.begin(session, program);
        }
    }

    /// For a program that has just been analysed.
    pub fn begin(&self, session: &Session, program: &str) {
        let running = session.in_background(|work| {
            let (jvm, cache) = (Arc::clone(&session.jvm), Arc::clone(&session.cache));
            Reader { all: self.clone(), program: program.to_owned(), jvm, cache, work }.run()
        });
        let mut state = self.state.lock();
        state.tried.insert(program.to_owned());
        state.running = Some((program.to_owned(), running));
    }

    /// A change would have to wait for it, and would then make its tables stale.
    pub fn make_way(&self, program: &str) {
        self.state.lock().running.take_if(|(reading, _)| reading == program);
    }
}

impl Reader {
    async fn run(self) -> Option<()> {
        if self.rest().await.is_none() {
            self.all.state.lock().tried.remove(&self.program);
            return None;
        }
        self.fetch::<StringHit>("strings", json!({})).await?;
        self.fetch::<SymbolEntry>("symbols", json!({"kind": "import"})).await?;
        self.fetch::<FunctionSummary>("functions", json!({})).await
    }

    /// None once it is to stop.
    async fn rest(&self) -> Option<()> {
        self.work.cancel.run_until_cancelled(self.all.activity.has_rested(QUIET)).await
    }

    /// A call that wants the table meanwhile asks for itself, and meets any failure for itself.
    async fn fetch<Row>(&self, op: &'static str, mut args: Value) -> Option<()>
    where
        Row: DeserializeOwned + Send + Sync + 'static,
    {
        self.rest().await?;
        let key = self.cache.key(&self.program, ops::question(op, &args));
        if self.cache.get::<Vec<Row>>(&key).is_none() {
            args.as_object_mut()?.insert("most_bytes".to_owned(), MOST_BYTES.into());
            let request = Request::in_background(
                &ops::reading(op),
                ops::on_program(&self.program, args),
                &self.work,
            );
            if let Ok(table) = self.jvm.table::<Row>(request).await {
                self.cache.put(key, table);
            }
        }
        Some(())
    }
}
