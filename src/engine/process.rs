//! A JVM's process: its pipes, its end, and what it said last.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use guard::error::{CallError, ErrorKind};
use parking_lot::Mutex;
use policy::text::visible;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{SetOnce, mpsc};
use tokio_util::sync::CancellationToken;

use super::disks::Disks;
use super::frames::{Event, MOST_FRAME_BYTES};
use super::{Scratch, frames};
use crate::lines;
use crate::lines::Line;

/// The detail of an error that says that the JVM died under the call.
pub const CRASHED: &str = "crashed";
const LOG_LINES: usize = 20;
const LOG_LINE_BYTES: usize = 400;
const OUT_OF_MEMORY_STATUS: i32 = 3;
/// How long the pipes of an ended process are still read. A stray child may hold them open.
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Process {
    /// Where the frames of each request in flight go.
    pub listeners: Mutex<HashMap<u64, mpsc::Sender<Event>>>,
    /// Why the process ended, once it has and its last frames are delivered.
    pub ended: SetOnce<CallError>,
    pub id: Option<u32>,
    /// Each request that should have stopped by now holds a clone.
    pub overdue: Arc<()>,
    disks: Disks,
    dying: CancellationToken,
    killed_because: OnceLock<CallError>,
    log: Mutex<VecDeque<String>>,
    /// Whether it holds a project. Once at work, it then logs about programs of any caller.
    is_shared: bool,
    has_answered: AtomicBool,
}

impl Process {
    /// Starts `command`, and writes `input` to it. `scratch` is kept until the process is gone.
    pub(super) fn spawn(
        mut command: Command,
        input: mpsc::UnboundedReceiver<String>,
        scratch: Arc<Scratch>,
        database: Option<&Path>,
    ) -> Result<Arc<Self>, CallError> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| CallError::failed("start Java", error))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(CallError::failed("start Java", "it has no pipes"));
        };
        let (disks, is_shared) = (Disks::new(scratch.parent(), database), database.is_some());
        let process = Arc::new(Self { id: child.id(), disks, is_shared, ..Self::default() });
        tokio::spawn(process.dying.clone().run_until_cancelled_owned(write(stdin, input)));
        let supervised = Arc::clone(&process);
        tokio::spawn(async move {
            let cause = supervised.supervise(child, stdout, stderr).await;
            drop(scratch);
            let _ = supervised.ended.set(cause);
        });
        Ok(process)
    }

    pub fn is_alive(&self) -> bool {
        !self.dying.is_cancelled()
    }

    /// Kills the JVM with its children. Requests in flight fail with `because`.
    pub fn kill(&self, because: CallError) {
        self.killed_because.get_or_init(|| because);
        self.dying.cancel();
    }

    async fn supervise(&self, child: Child, stdout: ChildStdout, stderr: ChildStderr) -> CallError {
        let reading = async { tokio::join!(self.read_frames(stdout), self.read_log(stderr)) };
        let patience = async {
            self.dying.cancelled().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        let reading = async {
            tokio::select! { _ = reading => {}, () = patience => {} }
        };
        let (status, ()) = tokio::join!(self.wait(child), reading);
        self.cause(status)
    }

    async fn wait(&self, mut child: Child) -> Option<ExitStatus> {
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        self.dying.run_until_cancelled(child.wait()).await;
        self.dying.cancel();
        if let Some(group) = group {
            let _ = kill_process_group(group, Signal::KILL);
        }
        // The JVM itself may have left its group.
        let _ = child.start_kill();
        child.wait().await.ok()
    }

    async fn read_frames(&self, stdout: ChildStdout) {
        let mut lines = lines::read(stdout, MOST_FRAME_BYTES);
        while let Some(Ok(line)) = lines.next().await {
            let Line::Whole(line) = line else {
                let most = MOST_FRAME_BYTES >> 20;
                let message = format!("Ghidra's answer is over {most} MiB; ask for less at once");
                return self.kill(CallError::new(ErrorKind::TooLarge, message));
            };
            match frames::parse(&line, &self.disks) {
                Some((_, Event::OutOfMemory)) => self.kill(out_of_memory()),
                Some((_, Event::Fatal(why))) => self.kill(given_up(&why)),
                Some((id, event)) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    let listener = self.listeners.lock().get(&id).cloned();
                    if let Some(listener) = listener {
                        let _ = listener.send(event).await;
                    }
                }
                // The Java runtime prints some of its own complaints here.
                None => self.note(&line),
            }
        }
    }

    async fn read_log(&self, stderr: ChildStderr) {
        let mut lines = lines::read(stderr, LOG_LINE_BYTES);
        while let Some(Ok(Line::Whole(line) | Line::TooLong(line))) = lines.next().await {
            self.note(&line);
        }
    }

    fn note(&self, line: &[u8]) {
        let line = line.get(..LOG_LINE_BYTES).unwrap_or(line);
        let line = visible(String::from_utf8_lossy(line).trim()).into_owned();
        tracing::debug!(target: "ghidra", "{line}");
        let mut log = self.log.lock();
        if log.len() == LOG_LINES {
            log.pop_front();
        }
        log.push_back(line);
    }

    fn cause(&self, status: Option<ExitStatus>) -> CallError {
        if let Some(cause) = self.killed_because.get() {
            return cause.clone();
        }
        let log = self.log.lock().make_contiguous().join("\n");
        let code = status.and_then(|status| status.code());
        if code == Some(OUT_OF_MEMORY_STATUS) && log.contains("OutOfMemoryError") {
            return out_of_memory();
        }
        let status = status.map_or("status unknown".to_owned(), |status| status.to_string());
        let mut message = format!(
            "Ghidra ended unexpectedly ({status}). Acknowledged edits are saved, and the next \
             call starts it again"
        );
        if self.is_shared && self.has_answered.load(Ordering::Relaxed) {
            tracing::warn!("Ghidra ended unexpectedly ({status}). Its last words:\n{log}");
        } else if !log.is_empty() {
            message += &format!(". Its last words:\n{log}");
        }
        CallError::new(ErrorKind::GhidraError, message).with(CRASHED, true)
    }
}

async fn write(mut stdin: ChildStdin, mut input: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = input.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
    {}
}

fn given_up(why: &str) -> CallError {
    let message = format!("{why}. Acknowledged edits are saved, and the next call starts it again");
    CallError::new(ErrorKind::GhidraError, message)
}

fn out_of_memory() -> CallError {
    CallError::new(
        ErrorKind::GhidraError,
        "Ghidra ran out of memory, and what it was doing was not saved; start the server with a \
         larger `GHIDRA_GUARD_HEAP_MB`",
    )
    .with(CRASHED, true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_get_the_last_words_unless_those_may_be_about_anothers_program() {
        let tells = |is_shared, has_answered: bool| {
            let process =
                Process { is_shared, has_answered: has_answered.into(), ..Process::default() };
            process.note(b"INFO Deleted local file secret");
            process.cause(None).message.contains("secret")
        };
        assert!(tells(false, true) && tells(true, false));
        assert!(!tells(true, true));
    }
}
