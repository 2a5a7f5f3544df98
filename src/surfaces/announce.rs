//! Telling people of a new question. No call waits for this, and a failure is only a warning.

use std::io::{self, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use guard::approval::Question;
use guard::credentials;
use parking_lot::Mutex;
use policy::text::inert_json;
use serde_json::{Value, json};

use super::notice::Notice;
use crate::config::post::Endpoint;
use crate::config::settings::fleet::secret_variables;
use crate::config::settings::reporting::Reporting;

const COMMAND_PATIENCE: Duration = Duration::from_secs(30);
/// How long a process that is about to exit lets its announcements finish.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

pub(super) struct Announcer {
    command: Option<Vec<String>>,
    webhook: Option<Endpoint>,
    under_way: Mutex<Vec<JoinHandle<()>>>,
}

impl Announcer {
    pub(super) fn new(reporting: &Reporting) -> Self {
        let Reporting { announce_command, announce_webhook, .. } = reporting.clone();
        Self { command: announce_command, webhook: announce_webhook, under_way: Mutex::default() }
    }

    pub(super) fn announce(&self, question: &Question) {
        let notice = || {
            let mut notice = Notice::from(question.clone());
            // It may well end up in a chat.
            credentials::mask(&mut notice.text);
            json!(notice)
        };
        if let Some(command) = self.command.clone() {
            let notice = notice();
            self.start("announce_command", move || wait_for(spawn(&command, &notice)?));
        }
        if let Some(webhook) = self.webhook.clone() {
            let notice = notice();
            self.start("announce_webhook", move || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                runtime.block_on(webhook.post(&notice))
            });
        }
    }

    /// On a thread, which can be waited for where no runtime is at hand.
    fn start(&self, setting: &'static str, send: impl FnOnce() -> io::Result<()> + Send + 'static) {
        let warn = move |error| tracing::warn!("`{setting}` failed: {error}");
        let mut under_way = self.under_way.lock();
        under_way.retain(|sender| !sender.is_finished());
        under_way.extend(
            thread::Builder::new().spawn(move || send().unwrap_or_else(warn)).map_err(warn),
        );
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        let (started, under_way) = (Instant::now(), self.under_way.get_mut());
        while started.elapsed() < GRACE && !under_way.iter().all(JoinHandle::is_finished) {
            thread::sleep(POLL);
        }
    }
}

fn spawn(command: &[String], notice: &Value) -> io::Result<Child> {
    let (program, args) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // A file, so that the command may read it at leisure, or never.
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{}", inert_json(&notice.to_string()))?;
    input.rewind()?;
    // The agent can write the working directory, and stdout carries MCP.
    let mut command = Command::new(program);
    command.args(args).current_dir("/").stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    secret_variables().iter().fold(&mut command, Command::env_remove).spawn()
}

fn wait_for(mut child: Child) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(status.to_string())),
            None if started.elapsed() > COMMAND_PATIENCE => child.kill()?,
            None => {}
        }
        thread::sleep(POLL);
    }
}
