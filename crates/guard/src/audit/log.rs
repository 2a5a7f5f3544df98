//! Appending to the log, which several guards may share.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use policy::text::{inert_json, quoted};

use super::Event;
use super::chain::Head;
use super::tail::{Tail, appending};
use crate::error::CallError;
use crate::store::private_folder;

/// Part of the format: a writer trusts that no other one leaves a file sooner.
const SEGMENT_BYTES: u64 = 64 << 20;
/// How long a record that no change waits for may stay unsynced.
const SHARED_SYNC: Duration = Duration::from_millis(500);
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

type Observer = Box<dyn Fn(&Event) + Send + Sync>;

pub struct Log {
    folder: PathBuf,
    segment_bytes: u64,
    /// None before the first record.
    open: Mutex<Option<Open>>,
    is_sync_due: AtomicBool,
    observer: OnceLock<Observer>,
}

struct Open {
    /// Held by whichever process is appending.
    lock: File,
    lock_inode: u64,
    /// None after a failure.
    tail: Option<Tail>,
    /// The last record that this process wrote, and its file. Older files were synced at rotation.
    written: Option<(Head, Arc<File>)>,
}

impl Log {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        Self::rotating_at(folder, SEGMENT_BYTES)
    }

    pub fn rotating_at(folder: PathBuf, segment_bytes: u64) -> Arc<Self> {
        Arc::new(Self {
            folder,
            segment_bytes,
            open: Mutex::new(None),
            is_sync_due: false.into(),
            observer: OnceLock::new(),
        })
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
        let written = self.open.lock().as_ref().and_then(|open| open.written.clone());
        let Some((_, file)) = written else { return Ok(()) };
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
        let mut slot = self.open.lock();
        // A folder that was moved aside took its lock along, and a new log begins.
        let lock_inode = fs::metadata(self.lock_path()).ok().map(|found| found.ino());
        let open = match slot.take() {
            Some(open) if Some(open.lock_inode) == lock_inode => slot.insert(open),
            _ => slot.insert(self.open()?),
        };
        lock(&open.lock)?;
        // Escaped, so that even `cat` shows a caller's text as text.
        let appended = self.append_locked(open, &inert_json(&event));
        open.lock.unlock().and(appended)
    }

    fn append_locked(&self, open: &mut Open, event: &str) -> io::Result<Arc<File>> {
        // Another process may have started the file that follows a full one.
        let is_the_end = |tail: &Tail| tail.length < self.segment_bytes && tail.is_unchanged();
        let mut tail = match (open.tail.take().filter(is_the_end), &open.written) {
            (Some(tail), _) => tail,
            (None, Some((written, _))) => Tail::find(&self.folder, written)?,
            (None, None) => Tail::find(&self.folder, &Head::default())?,
        };
        if tail.length >= self.segment_bytes {
            tail = tail.rotate(&self.folder)?;
        }
        tail.append(event)?;
        let file = Arc::clone(&tail.file);
        open.written = Some((tail.head.clone(), Arc::clone(&file)));
        open.tail = Some(tail);
        Ok(file)
    }

    fn lock_path(&self) -> PathBuf {
        self.folder.join(".lock")
    }

    fn open(&self) -> io::Result<Open> {
        private_folder(&self.folder)?;
        let lock = appending().open(self.lock_path())?;
        Ok(Open { lock_inode: lock.metadata()?.ino(), lock, tail: None, written: None })
    }
}

/// Does not wait for ever, since the holder may have been stopped.
fn lock(file: &File) -> io::Result<()> {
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
