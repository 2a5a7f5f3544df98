//! Keeping an upstream connected, and starting it again when it fails.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use guard::call::Work;
use policy::Args;
use policy::text::visible_lines;
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::link::{Confined, Link, Listener};
use super::server::State;
use super::{Change, Upstream, session};

/// pyghidra-mcp answers only once its JVM is up and its first imports are done.
const TIME_TO_START: Duration = Duration::from_mins(5);
const TIME_TO_SAVE: Duration = Duration::from_mins(1);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Upstream {
    pub(super) async fn supervise(self: Arc<Self>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let Some(why) = self.attend().await else { return };
            if started.elapsed() > LONGEST_PAUSE * 2 {
                pause = FIRST_PAUSE;
            }
            tracing::error!("{}: {}\nnext attempt in {pause:?}", self.name(), visible_lines(&why));
            let retry = Instant::now() + pause;
            self.state.send_replace(State::Down { why, retry });
            pause = LONGEST_PAUSE.min(pause * 2);
            if self.stop.run_until_cancelled(sleep_until(retry)).await.is_none() {
                return;
            }
        }
    }

    /// Sees one connection through, and says why it ended. None if the guard is stopping.
    async fn attend(&self) -> Option<String> {
        let (heard, changes) = broadcast::channel(16);
        let connecting = timeout(TIME_TO_START, self.connect(heard));
        let link = match self.stop.run_until_cancelled(connecting).await? {
            Ok(Ok(link)) => Arc::new(link),
            Ok(Err(why)) => return Some(why),
            Err(_) => return Some(format!("it did not start in {TIME_TO_START:?}")),
        };
        self.programs.lock().take();
        self.state.send_replace(State::Up(Arc::clone(&link)));

        let why = tokio::select! {
            why = link.ended() => Some(why),
            why = self.follow_changes(&link, changes) => Some(why),
            never = self.keep_subscribed(&link) => never,
            () = self.stop.cancelled() => None,
        };
        if let Some(save) = self.current().profile.save.as_ref().filter(|_| !link.has_ended())
            && self.has_unsaved_work.load(Ordering::Relaxed)
        {
            let params = session::tool_call(save, Args::new());
            if let Err(error) =
                link.request("tools/call", params, None, &Work::default(), TIME_TO_SAVE).await
            {
                tracing::error!("{} could not save: {error}", self.name());
            }
        }
        link.close().await;
        why
    }

    async fn connect(&self, heard: broadcast::Sender<Change>) -> Result<Link, String> {
        let rules = self.guard.policy().await.sandbox.clone();
        let confined =
            self.config.sandbox.then(|| Confined { rules, copies: self.copies.folder().into() });
        let listener = Listener::new(&self.guard, heard, Arc::clone(&self.interests)).await;
        let link = Link::open(&self.config, confined.as_ref(), &listener).await?;
        self.pin_all_of(&link).await?;
        Ok(link)
    }

    async fn pin_all_of(&self, link: &Link) -> Result<(), String> {
        self.pin(&link.tools().await?, &link.instructions()).map_err(|error| error.message)
    }

    /// Returns only when the tools can no longer be held against their pins.
    async fn follow_changes(&self, link: &Link, mut heard: broadcast::Receiver<Change>) -> String {
        loop {
            let followed = tokio::select! {
                change = heard.recv() => match change {
                    Ok(other @ (Change::Prompts | Change::Resources)) => {
                        let _ = self.changes.send(other);
                        Ok(())
                    }
                    _ => self.pin_all_of(link).await,
                },
                // `pins accept` runs in another process.
                () = sleep(Duration::from_millis(500)), if self.current().withholds() => {
                    self.pins.read().map(|pins| self.publish(&pins)).map_err(|error| error.message)
                }
            };
            if let Err(why) = followed {
                return why;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::settings::{Settings, upstreams};
    use crate::proxy::testing::guard;

    #[tokio::test(start_paused = true)]
    async fn a_server_that_cannot_start_is_retried_ever_more_slowly() {
        let root = tempfile::tempdir().unwrap();
        let settings = Settings::inside(root.path(), "");
        let command = vec![root.path().join("absent").to_string_lossy().into_owned()];
        let config = upstreams::Upstream { command, ..Default::default() };
        let upstream =
            Upstream::start(config, &settings, &guard(&settings), broadcast::Sender::new(1));
        let upstream = upstream.unwrap();
        let mut state = upstream.state.subscribe();
        state.changed().await.unwrap();
        for millis in [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000] {
            let failed = Instant::now();
            state.changed().await.unwrap();
            assert_eq!(failed.elapsed().as_millis(), millis);
        }
        let refusal = upstream.tool("any").await.unwrap_err().message;
        assert!(refusal.contains("was not sent") && refusal.contains("cannot be started"));
    }

    #[tokio::test]
    async fn a_call_and_a_subscription_go_on_with_the_new_server_after_a_crash() {
        let root = tempfile::tempdir().unwrap();
        let settings = Settings::inside(root.path(), "");
        // It ends at its first call.
        let script = r#"read -r _
            echo '{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25",'\
              '"capabilities":{},"serverInfo":{"name":"brief","version":"1"}}}'
            read -r _; read -r line
            case $line in *resources/subscribe*note://a*)
              echo '{"jsonrpc":"2.0","id":1,"result":{}}'; read -r _
            esac"#;
        let command = ["sh", "-c", script].map(String::from).into();
        let config = upstreams::Upstream { command, ..Default::default() };
        let upstream =
            Upstream::start(config, &settings, &guard(&settings), broadcast::Sender::new(1));
        let (upstream, work) = (upstream.unwrap(), Work::default());
        let first = upstream.link(&work).await.unwrap();
        let call = session::tool_call("run", Args::new());
        first.request("tools/call", call, None, &work, TIME_TO_SAVE).await.unwrap_err();

        let mut watch = upstream.watch("note://a").unwrap();
        upstream.interests.permit("note://a", "note://a").unwrap();

        let mut state = upstream.state.subscribe();
        let skip_the_pause = async {
            let is_over =
                |state: &State| !matches!(state, State::Up(it) if Arc::ptr_eq(it, &first));
            state.wait_for(is_over).await.unwrap();
            // Processes live in real time, which a clock that stayed paused would outrun.
            tokio::time::pause();
            tokio::time::advance(FIRST_PAUSE).await;
            tokio::time::resume();
        };
        let (second, ()) = tokio::join!(upstream.link(&work), skip_the_pause);
        timeout(TIME_TO_START, watch.updated()).await.unwrap();
        // It answers nothing but that subscription, and would have ended at any other request.
        assert!(first.has_ended() && !second.unwrap().has_ended());
    }
}
