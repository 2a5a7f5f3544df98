//! What callers have been allowed, for a policy's `after`.
//!
//! The log is the only source: every process reads on in it before it decides, so all that share a
//! home share a past. A checkpoint saves reading it from the start, and may be lost at any time.

mod checkpoint;
mod cursor;
mod marks;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use policy::text::quoted;
use policy::{Past, Policy};
use tokio::sync::Mutex;

use self::checkpoint::Checkpoint;
pub use self::marks::Marks;
use crate::error::CallError;

/// Up to this much of the log is read on the caller's thread, and a new process does not save it.
const A_LITTLE: u64 = 64 << 10;
/// How much a running guard reads between checkpoints.
const MOST_UNSAVED: u64 = 1 << 20;

pub struct Memory {
    folders: Arc<Folders>,
    /// None before the first call, and after a failure.
    kept: Arc<Mutex<Option<Kept>>>,
}

struct Folders {
    log: PathBuf,
    checkpoints: PathBuf,
}

struct Kept {
    /// The hash of the policy whose `after`s are marked.
    policy: String,
    state: Checkpoint,
    unsaved: u64,
}

impl Memory {
    pub fn new(log: PathBuf, checkpoints: PathBuf) -> Self {
        Self { folders: Arc::new(Folders { log, checkpoints }), kept: Arc::default() }
    }

    /// What `who` of `team` has done up to now, apart from the call `this`.
    pub async fn past(
        &self,
        policy: &Arc<Policy>,
        who: &str,
        team: Option<&str>,
        this: &str,
    ) -> Result<Past, CallError> {
        if !policy.remembers() {
            return Ok(Past::new());
        }
        let mut slot = Arc::clone(&self.kept).lock_owned().await;
        let usual = slot.as_mut().filter(|kept| kept.policy == policy.hash);
        if !usual.is_some_and(|kept| kept.read_a_little(policy)) {
            let (folders, policy) = (Arc::clone(&self.folders), Arc::clone(policy));
            let read = tokio::task::spawn_blocking(move || {
                *slot = Some(Kept::brought_up_to_date(slot.take(), &policy, &folders)?);
                Ok(slot)
            });
            slot = read.await.unwrap_or_else(|error| Err(io::Error::from(error))).map_err(|e| {
                let log = quoted(self.folders.log.to_string_lossy());
                CallError::failed(format!("read the audit log in {log}, which `after` needs"), e)
            })?;
        }
        let marks = slot.as_ref().map(|kept| &kept.state.marks);
        let marks = marks.ok_or_else(crate::refusal::panicked)?;
        Ok(marks.past(policy, who, team, this, Timestamp::now()))
    }
}

impl Kept {
    /// Whether that was all there is to do.
    fn read_a_little(&mut self, policy: &Policy) -> bool {
        let Checkpoint { cursor, marks } = &mut self.state;
        let is_little = |behind: &u64| *behind < A_LITTLE && self.unsaved < MOST_UNSAVED;
        let Some(behind) = cursor.behind().filter(is_little) else {
            return false;
        };
        self.unsaved += behind;
        behind == 0 || cursor.read_file(policy, marks).is_ok()
    }

    fn brought_up_to_date(
        kept: Option<Self>,
        policy: &Policy,
        Folders { log, checkpoints }: &Folders,
    ) -> io::Result<Self> {
        let mut kept = kept.filter(|kept| kept.policy == policy.hash).unwrap_or_else(|| Self {
            policy: policy.hash.clone(),
            state: Checkpoint::load(checkpoints, policy).unwrap_or_default(),
            unsaved: 0,
        });
        let Checkpoint { cursor, marks } = &mut kept.state;
        let (is_first, gap) = (cursor.is_at_start(), marks.gap_time());
        kept.unsaved += cursor.read_all(log, policy, marks)?;
        // Unsaved, a removed log would not be missed, and each process would date a gap anew.
        if kept.unsaved >= A_LITTLE || is_first || marks.gap_time() != gap {
            marks.drop_expired(policy, Timestamp::now());
            if let Err(error) = kept.state.save(checkpoints, policy) {
                tracing::warn!("the next start will read more of the audit log: {error}");
            }
            kept.unsaved = 0;
        }
        Ok(kept)
    }
}
