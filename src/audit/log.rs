//! Appending to the log, which several guards may share.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::Event;
use super::chain::{Head, Link, VERSION, segment_name, segments};
use crate::error::CallError;
use crate::store::private_folder;
use crate::text::quoted;

const SEGMENT_BYTES: u64 = 64 << 20;
/// How long a record that no change waits for may stay unsynced.
const SHARED_SYNC: Duration = Duration::from_millis(500);
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub struct Log {
    folder: PathBuf,
    segment_bytes: u64,
    /// None before the first record, and after a failure.
    open: Mutex<Option<Open>>,
    is_sync_due: AtomicBool,
    observer: OnceLock<Box<dyn Fn(&Event) + Send + Sync>>,
}

struct Open {
    /// Held by whichever process is appending.
    lock: File,
    tail: Option<Tail>,
}

/// The end of the log, as this process last saw it.
struct Tail {
    path: PathBuf,
    file: Arc<File>,
    inode: u64,
    length: u64,
    head: Head,
}

impl Log {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        Self::rotating_at(folder, SEGMENT_BYTES)
    }

    pub(super) fn rotating_at(folder: PathBuf, segment_bytes: u64) -> Arc<Self> {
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
        let file =
            self.open.lock().as_ref().and_then(|open| Some(Arc::clone(&open.tail.as_ref()?.file)));
        let Some(file) = file else { return Ok(()) };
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
        // Taken out, so that a failure drops it: that unlocks, and the next record starts afresh.
        let mut open = match slot.take() {
            Some(open) if open.lock.metadata()?.nlink() > 0 => open,
            _ => Open { lock: self.lock_file()?, tail: None },
        };
        lock(&open.lock)?;
        let mut tail = match open.tail.take() {
            Some(tail) if tail.is_current() && tail.length < self.segment_bytes => tail,
            old => {
                old.filter(|old| old.length >= self.segment_bytes)
                    .map_or(Ok(()), |old| old.file.sync_data())?;
                self.find_tail()?
            }
        };
        let mut line = Vec::new();
        tail.head.extend(&event, &mut line);
        tail.write(&line)?;
        open.lock.unlock()?;
        let file = Arc::clone(&tail.file);
        *slot = Some(Open { tail: Some(tail), ..open });
        Ok(file)
    }

    fn lock_file(&self) -> io::Result<File> {
        private_folder(&self.folder)?;
        appending().open(self.folder.join(".lock"))
    }

    /// Reads only the end of the newest file, so this takes no longer as the log grows.
    fn find_tail(&self) -> io::Result<Tail> {
        let mut files = segments(&self.folder)?;
        let newest = files.pop().unwrap_or_else(|| self.folder.join(segment_name(1)));
        let mut tail = Tail::open(newest, &self.folder)?;
        let (mut head, unended) = last_record(&tail.file)?;
        while let (None, Some(older)) = (&head, files.pop()) {
            head = last_record(&File::open(older)?)?.0;
        }
        tail.head = head.unwrap_or_default();
        tail.mend(&unended)?;

        if tail.length >= self.segment_bytes {
            tail.file.sync_data()?;
            let next = self.folder.join(segment_name(tail.head.seq + 1));
            tail = Tail { head: tail.head, ..Tail::open(next, &self.folder)? };
        }
        Ok(tail)
    }
}

impl Tail {
    fn open(path: PathBuf, folder: &Path) -> io::Result<Self> {
        let file = appending().open(&path)?;
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(io::Error::other("its newest file is not a regular file"));
        }
        if found.len() == 0 {
            File::open(folder)?.sync_all()?;
        }
        let (inode, length) = (found.ino(), found.len());
        Ok(Self { path, file: Arc::new(file), inode, length, head: Head::default() })
    }

    fn is_current(&self) -> bool {
        fs::metadata(&self.path)
            .is_ok_and(|now| (now.ino(), now.len()) == (self.inode, self.length))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(bytes) {
            // Half a line on a full disk. If this fails too, the next writer finds it torn.
            let _ = self.file.set_len(self.length);
            return Err(error);
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Ends the file's last line, and owns up to what a crash left after its last record.
    fn mend(&mut self, unended: &[u8]) -> io::Result<()> {
        let mut last = [b'\n'];
        self.file.read_at(&mut last, self.length.saturating_sub(1))?;
        let mut repair = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        if !unended.is_empty() {
            let sha256 = hex::encode(Sha256::digest([unended, &repair].concat()));
            let torn = Event::Torn { bytes: unended.len() as u64, sha256 };
            self.head.extend(&serde_json::to_string(&torn)?, &mut repair);
        }
        self.write(&repair)
    }
}

fn appending() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true).mode(0o600);
    options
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

/// The last record in `file`, and the bytes after its line.
fn last_record(file: &File) -> io::Result<(Option<Head>, Vec<u8>)> {
    let length = file.metadata()?.len();
    let mut window = 16 << 10;
    loop {
        let start = length.saturating_sub(window);
        let mut bytes = vec![0; usize::try_from(length - start).map_err(io::Error::other)?];
        file.read_exact_at(&mut bytes, start)?;

        // The window's first line may be only the end of one.
        let mut lines: Vec<_> =
            bytes.split_inclusive(|&b| b == b'\n').skip(usize::from(start > 0)).collect();
        let link = |line| Link::of(<[u8]>::strip_suffix(line, b"\n").unwrap_or(line));
        match lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, link(line)?))) {
            Some((_, last)) if last.v > VERSION => {
                return Err(io::Error::other("a newer ghidra-guard wrote it; upgrade this one"));
            }
            Some((at, last)) => return Ok((Some(last.head()), lines.split_off(at + 1).concat())),
            None if start == 0 => return Ok((None, bytes)),
            None => window *= 8,
        }
    }
}
