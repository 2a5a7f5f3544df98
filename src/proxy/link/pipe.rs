//! Messages in and out, for the transports that we carry ourselves.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use tokio::sync::mpsc;

use super::fate::Fate;
use super::message::messages;

const QUEUED_MESSAGES: usize = 64;
/// More than this in `FLOOD_WINDOW`, apart from answers, is a flood.
const FLOOD_MESSAGES: usize = 20_000;
const FLOOD_BYTES: usize = 64 << 20;
const FLOOD_WINDOW: Duration = Duration::from_secs(10);

/// rmcp's end.
pub(super) struct Pipe {
    incoming: mpsc::Receiver<ServerJsonRpcMessage>,
    outgoing: Option<mpsc::Sender<Vec<u8>>>,
}

/// The transport's end, for what the upstream sends.
pub(super) struct Inlet {
    incoming: mpsc::Sender<ServerJsonRpcMessage>,
    fate: Arc<Fate>,
    since: Instant,
    unasked_messages: usize,
    unasked_bytes: usize,
}

/// The third is what the transport has to send.
pub(super) fn pipe(fate: &Arc<Fate>) -> (Pipe, Inlet, mpsc::Receiver<Vec<u8>>) {
    let ((inlet, incoming), (outgoing, outlet)) =
        (mpsc::channel(QUEUED_MESSAGES), mpsc::channel(QUEUED_MESSAGES));
    let (fate, since) = (Arc::clone(fate), Instant::now());
    let inlet = Inlet { incoming: inlet, fate, since, unasked_messages: 0, unasked_bytes: 0 };
    (Pipe { incoming, outgoing: Some(outgoing) }, inlet, outlet)
}

impl Inlet {
    /// Returns whether to go on. What is not a message is dropped: servers print to stdout.
    pub(super) async fn accept(&mut self, bytes: &[u8]) -> bool {
        self.deliver(messages(bytes).unwrap_or_default(), bytes.len()).await
    }

    /// The same for `messages` that were read from so many `bytes`.
    pub(super) async fn deliver(
        &mut self,
        messages: Vec<ServerJsonRpcMessage>,
        bytes: usize,
    ) -> bool {
        if !matches!(messages.as_slice(), [ServerJsonRpcMessage::Response(_)]) {
            if self.since.elapsed() > FLOOD_WINDOW {
                (self.since, self.unasked_messages, self.unasked_bytes) = (Instant::now(), 0, 0);
            }
            self.unasked_messages += messages.len().max(1);
            self.unasked_bytes += bytes;
            if self.unasked_messages > FLOOD_MESSAGES || self.unasked_bytes > FLOOD_BYTES {
                self.fate.end("it floods the guard with output");
                return false;
            }
        }
        for message in messages {
            if self.incoming.send(message).await.is_err() {
                return false;
            }
        }
        true
    }

    /// Lets the answers that have arrived reach their calls, and then ends the connection.
    pub(super) async fn end(self, why: String) {
        self.fate.why.lock().get_or_insert(why);
        let Self { incoming, fate, .. } = self;
        drop(incoming);
        tokio::time::sleep(Duration::from_millis(50)).await;
        fate.ended.cancel();
    }
}

impl rmcp::transport::Transport<RoleClient> for Pipe {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move {
            let outgoing = outgoing.ok_or(io::ErrorKind::BrokenPipe)?;
            outgoing
                .send(serde_json::to_vec(&message)?)
                .await
                .map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing = None;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_flood_is_over_20_000_messages_or_64_mebibytes_in_one_window() {
        for (count, bytes) in [(20_000, 1), (64, 1 << 20)] {
            let (_pipe, mut inlet, _) = pipe(&Arc::default());
            let noise = vec![b'x'; bytes];
            // The first window has passed, and the second cannot.
            for _ in 0..2 {
                inlet.since = Instant::now() - 2 * FLOOD_WINDOW;
                for _ in 0..count {
                    assert!(inlet.accept(&noise).await);
                    inlet.since = Instant::now() + Duration::from_hours(1);
                }
            }
            assert!(inlet.accept(br#"{"jsonrpc":"2.0","id":1,"result":{}}"#).await);
            assert!(!inlet.accept(b"x").await);
        }
    }
}
