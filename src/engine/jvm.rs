//! Requests to one JVM, any number at a time.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use guard::call::{Warning, Work};
use guard::error::{CallError, ErrorKind};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::Scratch;
use super::frames::Event;
use super::process::Process;

pub const GRACE: Duration = Duration::from_secs(20);
/// For starting, opening and closing: long enough for any machine, however loaded.
const HOUSEKEEPING: Duration = Duration::from_secs(300);
const MOST_TABLE_BYTES: usize = 1 << 30;

pub struct Request {
    pub op: String,
    pub args: Value,
    pub work: Work,
    pub timeout: Duration,
    /// How long the JVM has to stop, after the timeout or a cancel, before it is killed.
    pub grace: Duration,
}

impl Request {
    pub fn new(op: &str, args: Value, work: &Work, timeout: Duration) -> Self {
        Self { op: op.to_owned(), args, work: work.clone(), timeout, grace: GRACE }
    }

    /// A step that no caller may cancel.
    pub fn housekeeping(op: &str, args: Value) -> Self {
        Self::new(op, args, &Work::default(), HOUSEKEEPING)
    }

    /// Work that nobody waits for, so that a slow end of it is no reason to restart the JVM.
    pub fn in_background(op: &str, args: Value, work: &Work) -> Self {
        Self { grace: HOUSEKEEPING, ..Self::new(op, args, work, HOUSEKEEPING) }
    }
}

#[derive(Clone, Debug)]
pub struct Answer<T> {
    pub value: T,
    pub warnings: Vec<Warning>,
    /// Its size on the wire, which stands for its size in memory.
    pub bytes: usize,
}

impl<T> Answer<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        Answer { value: change(self.value), warnings: self.warnings, bytes: self.bytes }
    }
}

/// Dropping it kills the process.
pub struct Jvm {
    process: Arc<Process>,
    input: mpsc::UnboundedSender<String>,
    next_id: AtomicU64,
    pub scratch: Arc<Scratch>,
}

impl Jvm {
    pub(super) fn spawn(
        command: Command,
        scratch: Arc<Scratch>,
        database: Option<&Path>,
    ) -> Result<Self, CallError> {
        let (input, lines) = mpsc::unbounded_channel();
        let process = Process::spawn(command, lines, Arc::clone(&scratch), database)?;
        Ok(Self { process, input, next_id: 1.into(), scratch })
    }

    pub fn id(&self) -> Option<u32> {
        self.process.id
    }

    pub fn is_alive(&self) -> bool {
        self.process.is_alive()
    }

    /// `stuck` while a request has used a tenth of its grace and not stopped, and else `ready`.
    pub fn state(&self) -> &'static str {
        if Arc::strong_count(&self.process.overdue) > 1 { "stuck" } else { "ready" }
    }

    /// Returns once the process is gone. Requests in flight fail with `because`.
    pub async fn kill(&self, because: CallError) {
        // One that has died already has a truer reason to give.
        if self.is_alive() {
            self.process.kill(because);
        }
        self.process.ended.wait().await;
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<Answer<T>, CallError> {
        self.exchange(self.new_id(), request, |_| Ok(())).await
    }

    /// For an op that may say what it is about to save. It then saves only once `note` has succeeded.
    pub async fn ask_with_leave<T, F>(
        &self,
        request: Request,
        note: impl FnOnce(T) -> F,
    ) -> Result<Answer<T>, CallError>
    where
        T: DeserializeOwned,
        F: Future<Output = Result<(), CallError>>,
    {
        let (id, (sender, intent)) = (self.new_id(), oneshot::channel());
        let mut sender = Some(sender);
        let asking = self.exchange(id, request, move |rows| {
            let [intent] = decode::<[T; 1]>(rows)?;
            sender.take().map(|sender| sender.send(intent));
            Ok(())
        });
        let noting = async {
            let Ok(intent) = intent.await else { return Ok(()) };
            let noted = note(intent).await;
            self.send(&if noted.is_ok() { json!({"proceed": id}) } else { json!({"cancel": id}) });
            noted
        };
        let (answer, noted) = tokio::join!(asking, noting);
        noted.and(answer)
    }

    pub async fn table<Row: DeserializeOwned>(
        &self,
        request: Request,
    ) -> Result<Answer<Vec<Row>>, CallError> {
        self.table_within(MOST_TABLE_BYTES, request).await
    }

    async fn table_within<Row: DeserializeOwned>(
        &self,
        most_bytes: usize,
        request: Request,
    ) -> Result<Answer<Vec<Row>>, CallError> {
        let (mut table, mut total) = (Vec::new(), 0);
        let collect = |rows: Vec<Row>, bytes| {
            total += bytes;
            table.extend(rows);
            if total > most_bytes {
                let message = "the program has too many of these to list";
                return Err(CallError::new(ErrorKind::TooLarge, message));
            }
            Ok(())
        };
        let answer = self.stream(request, collect).await?;
        Ok(answer.map(|()| table))
    }

    /// Hands each part of a table to `on_rows` as it arrives, with its size in bytes.
    pub async fn stream<Row: DeserializeOwned>(
        &self,
        request: Request,
        mut on_rows: impl FnMut(Vec<Row>, usize) -> Result<(), CallError>,
    ) -> Result<Answer<()>, CallError> {
        let on_rows = |rows: &RawValue| on_rows(decode(rows)?, rows.get().len());
        Ok(self.exchange::<IgnoredAny>(self.new_id(), request, on_rows).await?.map(drop))
    }

    fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        id: u64,
        request: Request,
        mut on_rows: impl FnMut(&RawValue) -> Result<(), CallError>,
    ) -> Result<Answer<T>, CallError> {
        let Request { op, args, work, timeout, grace } = request;
        if work.cancel.is_cancelled() {
            return Err(CallError::cancelled());
        }
        let (listener, events) = mpsc::channel(16);
        self.process.listeners.lock().insert(id, listener);
        let mut pending = Pending { jvm: self, id, grace, events: Some(events) };
        let timeout_s = timeout.as_secs_f64().max(0.001);
        self.send(&json!({"id": id, "op": op, "args": args, "timeout_s": timeout_s}));

        let stopped =
            || if work.cancel.is_cancelled() { CallError::cancelled() } else { overdue(timeout) };
        let will_not_stop = async {
            // The JVM keeps the deadline itself, and keeps more of the work than after a cancel.
            if work.cancel.run_until_cancelled(sleep(timeout)).await.is_none() {
                self.send(&json!({"cancel": id}));
            }
            outlast(&self.process, grace).await;
        };
        tokio::pin!(will_not_stop);
        let mut bytes = 0;
        while let Some(events) = &mut pending.events {
            let event = tokio::select! {
                biased;
                () = &mut will_not_stop => break,
                Some(event) = events.recv() => event,
                cause = self.process.ended.wait() => return Err(cause.clone()),
            };
            match event {
                Event::Progress(progress) => work.report(progress),
                Event::Rows(rows) => {
                    bytes += rows.get().len();
                    on_rows(&rows)?;
                }
                Event::Done(value, warnings) => {
                    pending.events = None;
                    bytes += value.get().len();
                    return Ok(Answer { value: decode(&value)?, warnings, bytes });
                }
                Event::Failed(error) => {
                    pending.events = None;
                    let is_stopped = error.kind == ErrorKind::Cancelled;
                    return Err(if is_stopped { stopped() } else { error });
                }
                Event::OutOfMemory | Event::Fatal(_) => {}
            }
        }
        pending.events = None;
        self.kill(restarted()).await;
        Err(stopped())
    }

    /// A JVM that no longer reads is noticed by its end.
    fn send(&self, frame: &Value) {
        let _ = self.input.send(format!("{frame}\n"));
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        self.process.kill(CallError::cancelled());
    }
}

/// A request in flight, which is cancelled when nobody waits for it any more.
struct Pending<'a> {
    jvm: &'a Jvm,
    id: u64,
    grace: Duration,
    /// None once the request is over.
    events: Option<mpsc::Receiver<Event>>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let (process, id, grace) = (Arc::clone(&self.jvm.process), self.id, self.grace);
        let (Some(mut events), Ok(runtime)) = (self.events.take(), Handle::try_current()) else {
            process.listeners.lock().remove(&id);
            return;
        };
        self.jvm.send(&json!({"cancel": id}));
        // Unwatched, work that is stuck would keep its program from every later call.
        runtime.spawn(async move {
            let stopped = async {
                while let Some(Event::Progress(_) | Event::Rows(_)) = events.recv().await {}
            };
            tokio::select! {
                biased;
                () = stopped => {}
                _ = process.ended.wait() => {}
                () = outlast(&process, grace) => process.kill(restarted()),
            }
            process.listeners.lock().remove(&id);
        });
    }
}

/// Waits out the `grace` of a request that should stop. The JVM is stuck for most of it.
async fn outlast(process: &Process, grace: Duration) {
    sleep(grace / 10).await;
    let _overdue = Arc::clone(&process.overdue);
    sleep(grace - grace / 10).await;
}

fn restarted() -> CallError {
    let message = "Ghidra was restarted because another call's work would not stop; call again";
    CallError::new(ErrorKind::GhidraError, message)
}

fn decode<T: DeserializeOwned>(json: &RawValue) -> Result<T, CallError> {
    serde_json::from_str(json.get())
        .map_err(|error| CallError::failed("read Ghidra's answer", error))
}

fn overdue(timeout: Duration) -> CallError {
    let message = format!(
        "Ghidra was stopped after its {:.0} s; ask for less, or raise `QUERY_TIMEOUT_S` or \
         `ANALYZE_TIMEOUT_S`",
        timeout.as_secs_f64()
    );
    CallError::new(ErrorKind::Timeout, message)
}

#[cfg(test)]
impl Jvm {
    /// A stand-in that answers the first request with what `script` prints.
    pub fn answering(script: &str) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {script}; read -r _")]).process_group(0);
        Self::spawn(shell, Scratch::new().unwrap(), None).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request() -> Request {
        Request::housekeeping("any", json!({}))
    }

    #[tokio::test(start_paused = true)]
    async fn a_jvm_that_ignores_a_cancel_is_stuck_after_two_seconds_and_ended_after_twenty() {
        let jvm = Jvm::answering("cat >/dev/null");
        let ask = async |work: &Work| {
            jvm.ask::<()>(Request::new("any", json!({}), work, HOUSEKEEPING)).await.unwrap_err()
        };
        let (work, others) = (Work::default(), Work::default());
        let watch = async {
            sleep(Duration::from_secs(60)).await;
            work.cancel.cancel();
            let mut seen = Vec::new();
            for millis in [1900, 200, 17_800, 200] {
                sleep(Duration::from_millis(millis)).await;
                seen.push(if jvm.is_alive() { jvm.state() } else { "ended" });
            }
            // The process ends in real time, which a paused clock would outrun.
            tokio::time::resume();
            seen
        };
        let (cancelled, bystander, seen) = tokio::join!(ask(&work), ask(&others), watch);
        assert_eq!(seen, ["ready", "stuck", "stuck", "ended"]);
        assert_eq!(
            [cancelled.kind, bystander.kind],
            [ErrorKind::Cancelled, ErrorKind::GhidraError]
        );
        assert!(bystander.message.contains("would not stop"));
    }

    #[tokio::test]
    async fn a_request_that_will_not_stop_ends_its_jvm_even_when_nobody_waits_for_it() {
        let brief = Duration::from_millis(10);
        let jvm = Jvm::answering("cat >/dev/null");
        let late = jvm.ask::<()>(Request { timeout: brief, grace: brief, ..request() }).await;
        assert!(late.unwrap_err().kind == ErrorKind::Timeout && !jvm.is_alive());

        let jvm = Jvm::answering("cat >/dev/null");
        let asking = jvm.ask::<()>(Request { grace: brief, ..request() });
        tokio::time::timeout(brief, asking).await.unwrap_err();
        let ended = tokio::time::timeout(HOUSEKEEPING, jvm.process.ended.wait()).await;
        assert!(ended.unwrap().message.contains("would not stop"));
    }

    #[tokio::test]
    async fn the_bound_of_a_table_is_on_all_its_parts_together() {
        let script = r#"printf '{"id":1,"rows":[1,2]}\n{"id":1,"rows":[3,4]}\n{"id":1}\n'"#;
        let table = async |most| Jvm::answering(script).table_within::<u8>(most, request()).await;
        assert_eq!(table(10).await.unwrap().value, [1, 2, 3, 4]);
        assert_eq!(table(9).await.unwrap_err().kind, ErrorKind::TooLarge);
    }

    #[tokio::test]
    async fn an_answer_has_up_to_64_mebibytes() {
        let answer = async |bytes: usize| {
            let frame = r#"{"id":1,"ok":7}"#;
            let spaces = bytes - frame.len() - "\n".len();
            let script = format!(r"head -c {spaces} /dev/zero | tr '\0' ' '; echo '{frame}'");
            Jvm::answering(&script).ask::<u8>(request()).await
        };
        assert_eq!(answer(64 << 20).await.unwrap().value, 7);
        assert_eq!(answer((64 << 20) + 1).await.unwrap_err().kind, ErrorKind::TooLarge);
    }
}
