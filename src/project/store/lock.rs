//! The two locks on a project: ghidra-headless-mcp's, and Ghidra's own.
//!
//! Both are held by the kernel for this process, so a crash frees them and a live one is never
//! broken. Ghidra's is taken here rather than by the JVM, which may not write this folder.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use guard::error::{CallError, ErrorKind};
use policy::text::{prefix, quoted, visible};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::ProjectFolder;

const KIND_KEY: &str = r"<META>\ Supports\ File\ Channel\ Locking";
const KERNEL_HELD: &str = "Channel Lock";
const HOLDER_KEY: &str = "Holder";

pub struct ProjectLock {
    folder: ProjectFolder,
    // Dropped in this order, so that whoever waits for the second finds the first free.
    _ghidras: File,
    _shared: File,
}

impl ProjectLock {
    /// `None` while another process has the project. Not to be called while this process has it:
    /// closing any handle to Ghidra's lock file would give the lock up.
    pub fn try_take(folder: &ProjectFolder) -> io::Result<Option<Self>> {
        let shared = open(&folder.location().join(format!(".{}.ghmcp.lock", folder.name())))?;
        match shared.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // Where the file system has no locks, Ghidra's note itself is the lock.
        if Note::read(folder).get(KIND_KEY).is_some_and(|kind| kind != KERNEL_HELD) {
            return Ok(None);
        }
        let path = folder.file("lock~");
        let ghidras = open(&path)?;
        match fcntl_lock(&ghidras, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            locked => locked?,
        }
        // Ghidra removes the file as it lets go, and a lock on a removed file excludes nobody.
        if path.metadata().ok().map(|file| file.ino()) != Some(ghidras.metadata()?.ino()) {
            return Ok(None);
        }
        fs::write(folder.file("lock"), Note::ours().0)?;
        Ok(Some(Self { folder: folder.clone(), _ghidras: ghidras, _shared: shared }))
    }
}

impl Drop for ProjectLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.file("lock"));
        let _ = fs::remove_file(self.folder.file("lock~"));
    }
}

/// The error for a project that [`ProjectLock::try_take`] found taken.
pub fn busy(folder: &ProjectFolder) -> CallError {
    let note = Note::read(folder);
    let (program, advice) = match (note.get(HOLDER_KEY), note.get("Username")) {
        (Some(_), _) => (
            "another ghidra-guard",
            "it has another GHIDRA_GUARD_HOME; run `ghidra-guard stop --release` with that one",
        ),
        (None, Some(_)) => ("Ghidra", "close the project there"),
        (None, None) => ("another process, perhaps ghidra-headless-mcp", "let it finish"),
    };
    let process = holding_process(folder);
    let facts = [
        process.map(|id| format!("process {id}")),
        note.get("Username").map(|user| format!("user {user}")),
        note.get("Hostname").map(|host| format!("on {host}")),
        note.get("Timestamp").map(|time| format!("since {time}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let holder = if facts.is_empty() { program.to_owned() } else { format!("{program} ({facts})") };
    let project = quoted(folder.name());
    let message = format!("the project {project} is held by {holder}; {advice}, then call again");
    CallError::new(ErrorKind::Busy, message).with("holder", holder).with("pid", process)
}

fn holding_process(folder: &ProjectFolder) -> Option<i32> {
    let file = File::open(folder.file("lock~")).ok()?;
    let lock = fcntl_getlk(file, &Flock::from(FlockType::WriteLock)).ok()??;
    Some(lock.pid?.as_raw_nonzero().get())
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

/// `NAME.lock`: Java properties that say who holds the project. Ghidra needs all of its keys.
struct Note(String);

impl Note {
    fn read(folder: &ProjectFolder) -> Self {
        Self(fs::read_to_string(folder.file("lock")).unwrap_or_default())
    }

    fn ours() -> Self {
        let system = rustix::system::uname();
        let user = std::env::var("USER");
        let user = user.unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string());
        let properties = [
            (KIND_KEY, KERNEL_HELD.into()),
            (HOLDER_KEY, "ghidra-guard".into()),
            ("Username", user.into()),
            ("Hostname", system.nodename().to_string_lossy()),
            ("Timestamp", format!("{:.0}", jiff::Timestamp::now()).into()),
            (r"OS\ Name", system.sysname().to_string_lossy()),
            (r"OS\ Architecture", system.machine().to_string_lossy()),
            (r"OS\ Version", system.release().to_string_lossy()),
        ];
        let line = |(key, value): (_, std::borrow::Cow<str>)| {
            format!("{key}={}\n", value.replace('\\', r"\\"))
        };
        Self(properties.map(line).concat())
    }

    fn get(&self, key: &str) -> Option<String> {
        let value = self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
        let value = value.replace(r"\u202F", " ").replace('\\', "");
        Some(visible(prefix(&value, 80)).into_owned())
    }
}
