//! An upstream that the guard starts, and talks to over pipes.

use std::collections::VecDeque;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use policy::sandbox::{Access, Rules};
use policy::text::{quoted, visible};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{ChildStderr, ChildStdout, Command};
use tokio::sync::watch;

use super::fate::{Fate, MAX_MESSAGE_BYTES};
use super::pipe::{Inlet, Pipe, pipe};
use crate::config::settings::fleet::secret_variables;
use crate::config::settings::temporary::UPSTREAM;
use crate::config::settings::upstreams::Upstream;
use crate::engine::sandbox;
use crate::lines;
use crate::lines::Line;

const OUR_SECRETS: [&str; 3] =
    ["GHMCP_API_KEY", "GHIDRA_GUARD_TOKEN", "GHIDRA_GUARD_UPSTREAM_TOKEN"];
/// Interpreters and their libraries.
const SYSTEM: [&str; 5] =
    ["/bin", "/usr", "/etc/alternatives", "/etc/ssl/openssl.cnf", "/etc/mime.types"];
const KEPT_STDERR_LINES: usize = 5;
const TIME_TO_LEAVE: Duration = Duration::from_secs(5);

/// What a child in a sandbox may use.
pub(in crate::proxy) struct Confined {
    pub(in crate::proxy) rules: Rules,
    pub(in crate::proxy) copies: PathBuf,
}

pub(super) struct Child {
    group: Pid,
    exit: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<VecDeque<String>>>,
    _scratch: Option<tempfile::TempDir>,
}

impl Child {
    pub(super) fn start(
        upstream: &Upstream,
        confined: Option<&Confined>,
        fate: &Arc<Fate>,
    ) -> Result<(Self, Pipe), String> {
        let (name, args) = upstream.command.split_first().ok_or("there is no command")?;
        let refuse =
            |cause: &dyn std::fmt::Display| format!("{} cannot be started: {cause}", quoted(name));
        let program = which::which(name).map_err(|error| refuse(&error))?;
        let scratch = confined
            .map(|_| tempfile::TempDir::with_prefix(UPSTREAM))
            .transpose()
            .map_err(|error| refuse(&error))?;

        let mut command = match confined.zip(scratch.as_ref()) {
            None => Command::new(&program),
            Some((Confined { rules, copies }, scratch)) => {
                let read =
                    SYSTEM.iter().map(PathBuf::from).chain([program.clone(), copies.clone()]);
                let access =
                    Access { read: read.collect(), write: vec![scratch.path().to_owned()] };
                sandbox::command(&program, &access, rules).map_err(|error| refuse(&error))?
            }
        };
        let inherited = std::env::vars_os().filter(|(name, value)| {
            !OUR_SECRETS.iter().chain(secret_variables()).any(|secret| name == secret)
                && !value.as_bytes().starts_with(b"ggt_")
        });
        command.args(args).env_clear().envs(inherited);
        command.envs(
            scratch.iter().flat_map(|folder| ["HOME", "TMPDIR"].map(|name| (name, folder.path()))),
        );
        // In a group of its own, Ctrl-C does not end it before it has been told to save.
        command.envs(&upstream.env).process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().map_err(|error| refuse(&error))?;

        let group = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let ends = process.stdin.take().zip(process.stdout.take()).zip(process.stderr.take());
        let (group, ((stdin, stdout), errors)) =
            group.zip(ends).ok_or_else(|| refuse(&"it has no pipes"))?;
        let (pipe, inlet, outgoing) = pipe(fate);
        let (stderr, (exited, exit)) = (Arc::default(), watch::channel(None));
        tokio::spawn(lines::write_all(stdin, outgoing));
        tokio::spawn(read_messages(stdout, inlet));
        tokio::spawn(pass_on_stderr(errors, Arc::clone(&stderr)));
        tokio::spawn(async move {
            let status = process.wait().await.ok();
            // What it started would otherwise keep its pipes, and its project, open.
            let _ = kill_process_group(group, Signal::KILL);
            exited.send_replace(status);
        });
        Ok((Self { group, exit, stderr, _scratch: scratch }, pipe))
    }

    async fn exit_within(&self, time: Duration) -> Option<ExitStatus> {
        let mut exit = self.exit.clone();
        *tokio::time::timeout(time, exit.wait_for(Option::is_some)).await.ok()?.ok()?
    }

    /// Its exit status and the end of its stderr, to append to the reason for a failure.
    pub(super) async fn last_words(&self) -> String {
        let status = self.exit_within(Duration::from_millis(200)).await;
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        self.stderr.lock().iter().fold(status, |words, line| format!("{words}\n  {line}"))
    }

    /// Its stdin has been closed, which is how MCP asks a server to leave.
    pub(super) async fn stop(&self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if self.exit_within(TIME_TO_LEAVE / 2).await.is_some() {
                return;
            }
            let _ = kill_process_group(self.group, signal);
        }
        self.exit_within(TIME_TO_LEAVE).await;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.exit.borrow().is_none() {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

async fn read_messages(stdout: ChildStdout, mut inlet: Inlet) {
    let mut lines = lines::read(stdout, MAX_MESSAGE_BYTES);
    let why = loop {
        match lines.next().await {
            Some(Ok(Line::Whole(line))) if inlet.accept(&line).await => {}
            Some(Ok(Line::TooLong(_))) => {
                break format!("it sent a line of over {MAX_MESSAGE_BYTES} bytes");
            }
            _ => break "it has ended".to_owned(),
        }
    };
    inlet.end(why).await;
}

async fn pass_on_stderr(stderr: ChildStderr, kept: Arc<Mutex<VecDeque<String>>>) {
    let mut lines = lines::read(stderr, 2000);
    while let Some(Ok(Line::Whole(line) | Line::TooLong(line))) = lines.next().await {
        let line = visible(String::from_utf8_lossy(&line).trim_end()).into_owned();
        tracing::info!("upstream: {line}");
        let mut kept = kept.lock();
        kept.push_back(line);
        if kept.len() > KEPT_STDERR_LINES {
            kept.pop_front();
        }
    }
}
