//! The processes that run agents' Python.
//!
//! The interpreter gives code no way to the machine. Its process is confined all the same, and is
//! not believed: all that it can do is ask for calls, which are judged.

mod child;
mod messages;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

pub use child::interpret;
use futures::StreamExt;
use guard::error::{CallError, ErrorKind};
pub use messages::{MOST_PRINTED_BYTES, Message};
use parking_lot::Mutex;
use python::Limits;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};
use tokio_util::codec::FramedRead;

use self::messages::{Job, MOST_MESSAGE_BYTES};
use super::sandbox::{self, Access, Rules};
use crate::lines::{self, Bounded, Line};

pub const MOST_MEMORY_BYTES: usize = 512 << 20;
const MOST_DEPTH: usize = 1000;
const MOST_AT_ONCE: usize = 16;
const MOST_IDLE: usize = 4;
/// For starting, and for the interpreter to see by itself that time is up.
const GRACE: Duration = Duration::from_secs(2);
/// Beside a longer run, starting a process costs nothing, and such a run may leave much memory held.
const WORTH_KEEPING: Duration = Duration::from_millis(200);

pub struct Interpreters {
    /// Each with the caller whose code it ran, who alone may use it again.
    idle: Mutex<Vec<(String, Process)>>,
    places: Semaphore,
}

struct Process {
    child: Child,
    input: ChildStdin,
    output: FramedRead<ChildStdout, Bounded>,
}

/// Code that is running. Dropping this ends it.
pub struct Interpretation<'a> {
    interpreters: &'a Interpreters,
    process: Process,
    who: String,
    /// The time in which the interpreter was not waiting for us.
    spent: Duration,
    allowed: Duration,
    _place: Option<SemaphorePermit<'a>>,
}

impl Default for Interpreters {
    fn default() -> Self {
        Self { idle: Mutex::default(), places: Semaphore::new(MOST_AT_ONCE) }
    }
}

impl Interpreters {
    /// Waits while too many are running.
    pub async fn start(
        &self,
        who: &str,
        code: &str,
        time: Duration,
        needs_sandbox: bool,
    ) -> Result<Interpretation<'_>, CallError> {
        let _place = self.places.acquire().await.ok();
        // The policy's extra folders are for Ghidra.
        let rules = Rules { required: needs_sandbox, ..Rules::default() };
        let kept =
            self.take_idle(who).filter(|_| sandbox::unavailable().is_none() || !needs_sandbox);
        let process = kept.map_or_else(|| Process::start(&rules), Ok)?;
        let (who, spent, allowed) = (who.to_owned(), Duration::ZERO, time.saturating_add(GRACE));
        let mut run = Interpretation { interpreters: self, process, who, spent, allowed, _place };
        let limits = Limits { time, memory_bytes: MOST_MEMORY_BYTES, depth: MOST_DEPTH };
        run.tell(&Job { code: code.to_owned(), limits }).await?;
        Ok(run)
    }

    fn take_idle(&self, who: &str) -> Option<Process> {
        let mut idle = self.idle.lock();
        idle.retain_mut(|(_, process)| matches!(process.child.try_wait(), Ok(None)));
        let at = idle.iter().rposition(|(owner, _)| owner == who)?;
        Some(idle.remove(at).1)
    }
}

impl Process {
    fn start(rules: &Rules) -> Result<Self, CallError> {
        let failed = |error: std::io::Error| CallError::failed("start the interpreter", error);
        // The first still works after an upgrade has replaced the file.
        let program = match cfg!(target_os = "linux") {
            true => PathBuf::from("/proc/self/exe"),
            false => std::env::current_exe().map_err(failed)?,
        };
        let access = Access { read: vec![program.clone()], write: Vec::new() };
        let mut command = sandbox::command(&program, &access, rules)?;
        command.arg("interpret").current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(failed)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| failed(std::io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { child, input, output: lines::read(output, MOST_MESSAGE_BYTES) })
    }

    /// Rust aborts when it is refused memory, and when its stack is full.
    async fn why_gone(&mut self) -> CallError {
        use std::os::unix::process::ExitStatusExt;

        match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) if status.signal() == Some(rustix::process::Signal::ABORT.as_raw()) => {
                out_of_memory()
            }
            Ok(Ok(status)) => {
                CallError::failed("run the code", format!("its process ended ({status})"))
            }
            _ => CallError::failed("run the code", "its process does not answer"),
        }
    }
}

impl Interpretation<'_> {
    pub async fn next(&mut self) -> Result<Message, CallError> {
        let started = Instant::now();
        let line =
            timeout(self.allowed.saturating_sub(self.spent), self.process.output.next()).await;
        self.spent += started.elapsed();
        match line.ok().filter(|_| self.spent < self.allowed).ok_or_else(|| self.out_of_time())? {
            Some(Ok(Line::Whole(line))) => serde_json::from_slice(&line)
                .map_err(|error| CallError::failed("understand the interpreter", error)),
            Some(Ok(Line::TooLong(_))) => {
                let most = MOST_MESSAGE_BYTES >> 20;
                let message = format!("the code's result, or a call of it, has over {most} MiB");
                Err(CallError::new(ErrorKind::TooLarge, message))
            }
            _ => Err(self.process.why_gone().await),
        }
    }

    pub async fn tell(&mut self, message: &impl Serialize) -> Result<(), CallError> {
        let line = serde_json::to_vec(message);
        let mut line = line.map_err(|error| CallError::failed("encode the result", error))?;
        line.push(b'\n');
        match timeout(self.allowed, self.process.input.write_all(&line)).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(self.process.why_gone().await),
        }
    }

    /// After [`Message::End`].
    pub fn finish(self) {
        if self.spent < WORTH_KEEPING {
            let mut idle = self.interpreters.idle.lock();
            idle.push((self.who, self.process));
            let surplus = idle.len().saturating_sub(MOST_IDLE);
            idle.drain(..surplus);
        }
    }

    pub fn out_of_time(&self) -> CallError {
        let seconds = self.allowed.saturating_sub(GRACE).as_secs_f64();
        let message = format!("the code ran for over {seconds} s, not counting its calls");
        CallError::new(ErrorKind::Timeout, message)
    }
}

pub fn out_of_memory() -> CallError {
    let most = MOST_MEMORY_BYTES >> 20;
    let message = format!("the code needs over {most} MiB of memory, or is nested too deeply");
    CallError::new(ErrorKind::TooLarge, message)
}
