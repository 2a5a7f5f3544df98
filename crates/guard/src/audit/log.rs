//! Appending to the log, which several guards may share.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use policy::text::{inert_json, quoted};

use super::Event;
use super::tail::{Tail, Written, appending};
use crate::error::CallError;
use crate::store::private_folder;

/// Part of the format: a writer trusts that no other one leaves a file sooner.
pub(crate) const SEGMENT_BYTES: u64 = 64 << 20;
/// How long a record that no change waits for may stay unsynced.
const SHARED_SYNC: Duration = Duration::from_millis(500);
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

type Observer = Box<dyn Fn(&Event) + Send + Sync>;

pub struct Log {
    folder: PathBuf,
    segment_bytes: u64,
    state: Mutex<State>,
    is_sync_due: AtomicBool,
    observer: OnceLock<Observer>,
}

/// Both are None before the first record.
#[derive(Default)]
struct State {
    open: Option<Open>,
    /// Outlasts the folder, so that the loss of that shows. Older files were synced at rotation.
    written: Option<Written>,
}

struct Open {
    /// Held by whichever process is appending.
    lock: File,
    lock_inode: u64,
    /// None after a failure.
    tail: Option<Tail>,
}

impl Log {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        Self::rotating_at(folder, SEGMENT_BYTES)
    }

    pub fn rotating_at(folder: PathBuf, segment_bytes: u64) -> Arc<Self> {
        Arc::new(Self {
            folder,
            segment_bytes,
            state: Mutex::default(),
            is_sync_due: false.into(),
            observer: OnceLock::new(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Has `observer` called with each event that this process records. There is only one.
    pub fn observe(&self, observer: impl Fn(&Event) + Send + Sync + 'static) {
        self.observer.get_or_init(|| Box::new(observer));
    }

    /// Writes a record, and syncs it soon, together with others.
    pub fn record(self: &Arc<Self>, event: &Event) -> Result<(), CallError> {
        self.append(event).map_err(|error| self.unwritable(&error))?;
        if !self.is_sync_due.swap(true, Ordering::AcqRel) {
            let log = Arc::clone(self);
            tokio::spawn(async move {
                tokio::time::sleep(SHARED_SYNC).await;
                if let Err(error) = log.sync().await {
                    tracing::error!("{error}");
                }
            });
        }
        Ok(())
    }

    /// Returns once every record so far is on disk.
    pub async fn sync(&self) -> Result<(), CallError> {
        self.is_sync_due.store(false, Ordering::Release);
        let written = self.state.lock().written.as_ref().map(|written| Arc::clone(&written.file));
        let Some(file) = written else { return Ok(()) };
        let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
        synced.unwrap_or_else(|error| Err(error.into())).map_err(|error| self.unwritable(&error))
    }

    /// Writes a record and syncs it, blocking until then.
    pub fn record_durably(&self, event: &Event) -> Result<(), CallError> {
        self.append(event)
            .and_then(|file| file.sync_data())
            .map_err(|error| self.unwritable(&error))
    }

    fn unwritable(&self, error: &io::Error) -> CallError {
        CallError::failed(
            format!("write the audit log in {}", quoted(self.folder.to_string_lossy())),
            error,
        )
    }

    fn append(&self, event: &Event) -> io::Result<Arc<File>> {
        if let Some(observer) = self.observer.get() {
            observer(event);
        }
        let event = serde_json::to_string(event)?;
        let State { open: slot, written } = &mut *self.state.lock();
        // A folder that was moved aside took its lock along.
        let lock_inode = fs::metadata(self.lock_path()).ok().map(|found| found.ino());
        let open = match slot.take() {
            Some(open) if Some(open.lock_inode) == lock_inode => slot.insert(open),
            _ => slot.insert(self.open()?),
        };
        lock(&open.lock)?;
        // Escaped, so that even `cat` shows a caller's text as text.
        let appended = self.append_locked(open, written, &inert_json(&event));
        open.lock.unlock().and(appended)
    }

    fn append_locked(
        &self,
        open: &mut Open,
        written: &mut Option<Written>,
        event: &str,
    ) -> io::Result<Arc<File>> {
        // Another process may have started the file that follows a full one.
        let is_the_end = |tail: &Tail| tail.length < self.segment_bytes && tail.is_unchanged();
        let mut tail = match open.tail.take().filter(is_the_end) {
            Some(tail) => tail,
            None => self.find_tail(written)?,
        };
        let file = Arc::clone(&written.insert(tail.append(event)?).file);
        open.tail = Some(tail);
        Ok(file)
    }

    /// The end of the log, after a `lost` record if what was `written` is no longer there.
    fn find_tail(&self, written: &mut Option<Written>) -> io::Result<Tail> {
        let is_lost = written.as_ref().map_or(Ok(false), |last| last.is_lost(&self.folder))?;
        let last = written.as_ref().map(|last| last.head.clone()).unwrap_or_default();
        let with_room = |tail: Tail| {
            if tail.length < self.segment_bytes { Ok(tail) } else { tail.rotate(&self.folder) }
        };
        let mut tail = with_room(Tail::find(&self.folder, &last)?)?;
        if is_lost {
            tracing::error!(
                "the audit log in {} was removed, cut off or replaced: record {} is gone; run \
                 `ghidra-guard audit verify`",
                quoted(self.folder.to_string_lossy()),
                last.seq
            );
            let lost = serde_json::to_string(&Event::Lost { last: last.to_string() })?;
            written.insert(tail.append(&lost)?).file.sync_data()?;
        }
        with_room(tail)
    }

    fn lock_path(&self) -> PathBuf {
        self.folder.join(".lock")
    }

    fn open(&self) -> io::Result<Open> {
        private_folder(&self.folder)?;
        let lock = appending().open(self.lock_path())?;
        Ok(Open { lock_inode: lock.metadata()?.ino(), lock, tail: None })
    }
}

/// Does not wait for ever, since the holder may have been stopped.
pub(crate) fn lock(file: &File) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_micros(200));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other("another process keeps it locked"));
            }
            locked => return Ok(locked?),
        }
    }
}
