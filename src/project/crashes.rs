//! Remembering what the JVM died under, so that one binary cannot keep bringing it down.

use std::num::NonZeroUsize;

use guard::Permit;
use guard::error::{CallError, ErrorKind};
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::engine::CRASHED;

/// More than one, since a call may merely have stood by.
const MOST_IN_A_ROW: u32 = 3;
const REMEMBERED: NonZeroUsize = NonZeroUsize::MIN.saturating_add(1000);

/// By the hash of a file or of a call.
pub struct Crashes(Mutex<LruCache<String, u32>>);

impl Default for Crashes {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }
}

impl Crashes {
    pub fn note<T>(&self, subject: impl FnOnce() -> String, result: &Result<T, CallError>) {
        let mut crashes = self.0.lock();
        match result {
            Err(error) if error.details.contains_key(CRASHED) => {
                *crashes.get_or_insert_mut(subject(), || 0) += 1
            }
            Ok(_) if !crashes.is_empty() => _ = crashes.pop(&subject()),
            _ => {}
        }
    }

    pub fn is_suspect(&self, sha256: &str) -> bool {
        self.0.lock().contains(sha256)
    }

    pub fn refuse_if_deadly(&self, permit: &Permit) -> Result<(), CallError> {
        let crashes = self.0.lock();
        if crashes.is_empty()
            || crashes.peek(&identity(permit)).is_none_or(|count| *count < MOST_IN_A_ROW)
        {
            return Ok(());
        }
        let message = format!(
            "Ghidra has died under this very call {MOST_IN_A_ROW} times in a row, so it is not run \
             again; go on without it, or ask the user to run `ghidra-guard stop`"
        );
        Err(CallError::new(ErrorKind::GhidraError, message))
    }
}

pub fn identity(permit: &Permit) -> String {
    hex::encode(Sha256::digest(json!([permit.tool(), permit.args()]).to_string()))
}

/// For the death of a JVM that nobody else was using.
pub fn harmless(mut error: CallError) -> CallError {
    error.details.remove(CRASHED);
    error
}
