//! The C of a program's functions, as far as they have been decompiled. It is costly to make, so it
//! is stored, and mended after an edit.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::decompiled::Decompiled;
use super::reader::{Reader, Shared};
use super::store::{Keeping, Row};
use crate::engine::Answer;

const QUESTION: &str = "code";
/// With an entry address, what a function's C is stored under.
const STORED_AS: &str = "c ";
/// Or else a stream of edits would keep a slow function from ever being decompiled.
const MOST_INTERRUPTIONS: usize = 10;

/// None for a function that does not decompile.
pub type Outcome = Option<Arc<Decompiled>>;

/// By entry address.
pub struct Code(Mutex<HashMap<String, Outcome>>);

impl Code {
    /// What is kept, in memory or in the stored index.
    pub async fn of(reader: &Reader) -> Result<Shared<Self>, CallError> {
        let parse = |stored: BTreeMap<String, Vec<u8>>| {
            let bytes = stored.values().map(Vec::len).sum();
            let functions = stored.into_iter().filter_map(|(question, json)| {
                Some((
                    question.strip_prefix(STORED_AS)?.to_owned(),
                    serde_json::from_slice(&json).ok()?,
                ))
            });
            Answer { value: Self(Mutex::new(functions.collect())), warnings: Vec::new(), bytes }
        };
        let load = async {
            reader.learn_revision().await?;
            reader.cache.shelved(&reader.name, STORED_AS.to_owned(), parse).await
        };
        reader.cached_if(QUESTION.to_owned(), load, |_| true).await
    }

    pub fn get(&self, address: &str) -> Option<Outcome> {
        self.0.lock().get(address).cloned()
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    /// For each function that `mend` has something to say of: its new C, or None to drop it.
    pub fn changes(
        &self,
        mend: impl Fn(&str, &Outcome) -> Option<Option<Decompiled>>,
    ) -> Vec<(String, Option<Decompiled>)> {
        let kept = self.0.lock();
        kept.iter().filter_map(|(at, old)| mend(at, old).map(|new| (at.clone(), new))).collect()
    }

    /// Makes these changes, in the stored index too.
    pub fn amend(
        code: Shared<Self>,
        changes: Vec<(String, Option<Decompiled>)>,
        kept: &mut Keeping,
    ) {
        for (address, decompiled) in changes {
            code.value.set(address, decompiled.map(|it| Some(Arc::new(it))), kept);
        }
        kept.put(QUESTION, code);
    }

    fn set(&self, address: String, outcome: Option<Outcome>, kept: &mut Keeping) {
        let bytes = outcome.iter().map(size).sum();
        kept.shelve(&format!("{STORED_AS}{address}"), outcome.clone().map(Row::of), bytes);
        match outcome {
            Some(outcome) => self.0.lock().insert(address, outcome),
            None => self.0.lock().remove(&address),
        };
    }
}

fn size(outcome: &Outcome) -> usize {
    outcome.as_ref().map_or(0, |decompiled| decompiled.c.len())
}

/// Decompiles the function at `address`, unless someone else just has, and keeps its C. The inner
/// error is the decompiler's own.
pub async fn decompile(
    reader: &Reader,
    address: &str,
) -> Result<Result<Arc<Decompiled>, CallError>, CallError> {
    ask(reader, address, false).await
}

/// The same for one of many, which is begun again if an edit has to wait for it.
pub async fn decompile_giving_way(
    reader: &Reader,
    address: &str,
) -> Result<Result<Arc<Decompiled>, CallError>, CallError> {
    for _ in 0..MOST_INTERRUPTIONS {
        match ask(reader, address, true).await {
            Err(error) if error.kind == ErrorKind::Busy => {}
            ended => return ended,
        }
    }
    decompile(reader, address).await
}

async fn ask(
    reader: &Reader,
    address: &str,
    gives_way: bool,
) -> Result<Result<Arc<Decompiled>, CallError>, CallError> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Row {
        Failed { error: String, error_kind: ErrorKind },
        Done(Arc<Decompiled>),
    }

    let key = reader.key(format!("{STORED_AS}{address}"));
    let _turn = reader.unless_cancelled(reader.cache.turn_to_ask(&key)).await?;
    let code = reader.cache.get::<Code>(&reader.key(QUESTION));
    if let Some(decompiled) = code.and_then(|code| code.value.get(address)?) {
        return Ok(Ok(decompiled));
    }
    let args = json!({"functions": [address], "gives_way": gives_way});
    let [row] = reader.ask("read.decompile", args).await?.value;
    let result = match row {
        Row::Done(decompiled) => Ok(decompiled),
        Row::Failed { error, error_kind: kind @ ErrorKind::GhidraError } => {
            Err(CallError::new(kind, error))
        }
        Row::Failed { error, error_kind } => return Err(CallError::new(error_kind, error)),
    };
    let outcome = result.as_ref().ok().cloned();
    // An edit mends only the C that is in memory, so no other may be on its way to the index.
    reader.cache.if_current(&key, |mut kept| {
        if let Some(code) = kept.grow::<Code>(QUESTION, size(&outcome)) {
            code.value.set(address.to_owned(), Some(outcome), &mut kept);
        }
    });
    reader.relieve_memory().await;
    Ok(result)
}
