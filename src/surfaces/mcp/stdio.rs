//! MCP on standard input and output: one JSON-RPC message on each line.

use std::io;
use std::sync::Arc;

use futures::StreamExt;
use guard::audit::Event;
use guard::call::{Caller, Transport, new_id};
use guard::error::{CallError, ErrorKind};
use rmcp::model::{ClientJsonRpcMessage, ErrorData, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::AsyncRead;
use tokio::sync::mpsc;

use super::handler::Handler;
use super::order::Order;
use super::screen::{Rejected, screen};
use crate::lines;
use crate::lines::Line;
use crate::surfaces::{Service, termination};

const MAX_LINE_BYTES: u64 = 16 << 20;
const QUEUED_MESSAGES: usize = 64;

/// Serves one client until it hangs up or the process is asked to end.
pub async fn serve(service: Arc<Service>) -> Result<(), CallError> {
    let connection = new_id()?;
    let caller = Caller::new(&service.settings.who, Transport::Stdio);
    let caller = Caller { connection: Some(connection.clone()), ..caller };
    let record = |change: &str| {
        let (connection, who) = (connection.clone(), service.settings.who.clone());
        let (change, transport, pid) = (change.to_owned(), Transport::Stdio, std::process::id());
        service.guard.record_or_report(&Event::Connection {
            connection,
            change,
            who,
            transport,
            pid,
        });
    };
    record("opened");
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let (outgoing, to_write) = mpsc::channel(QUEUED_MESSAGES);
    let (screened, incoming) = mpsc::channel(QUEUED_MESSAGES);
    let writer = tokio::spawn(lines::write_all(output, to_write));
    let reader = Reader {
        service: Arc::clone(&service),
        caller: caller.clone(),
        screened,
        outgoing: outgoing.clone(),
    };
    let reader = tokio::spawn(reader.read_lines(input));

    let lines = Lines { incoming, outgoing, has_asked: false };
    let session = async {
        // Boxed, or the handler's large future is copied at each step of spawning its task.
        match Handler::new(Arc::clone(&service), caller).into_dyn().serve(lines).await {
            Ok(running) => {
                running.waiting().await.map(drop).map_err(|e| CallError::failed("serve", e))
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(CallError::failed("start the session", error)),
        }
    };
    let ended = tokio::select! {
        ended = session => ended,
        () = termination() => Ok(()),
        never = service.follow_policy() => never,
    };

    reader.abort();
    record("closed");
    service.shut_down().await;
    // The last replies get a moment to reach a client that still reads.
    let _ = tokio::time::timeout(std::time::Duration::from_secs(1), writer).await;
    ended.and(service.guard.queue.end_session(&connection))
}

struct Reader {
    service: Arc<Service>,
    caller: Caller,
    screened: mpsc::Sender<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Vec<u8>>,
}

impl Reader {
    async fn read_lines(self, input: impl AsyncRead + Unpin) -> io::Result<()> {
        // An upload has to fit, in base64.
        let most = MAX_LINE_BYTES.max(self.service.settings.max_upload_bytes.saturating_mul(2));
        let mut lines = lines::read(input, most.try_into().unwrap_or(usize::MAX));
        let mut order = Order::default();
        while let Some(line) = lines.next().await {
            let message = match line? {
                Line::Whole(line) if line.trim_ascii().is_empty() => continue,
                Line::Whole(line) => screen(&line),
                Line::TooLong(_) => {
                    let error = ErrorData::invalid_request(
                        format!("the message has over {most} bytes"),
                        None,
                    );
                    Err(Rejected { id: None, error }.into())
                }
            };
            match message {
                Ok(mut message) => {
                    order.assign(&mut message, &self.service);
                    self.screened.send(message).await.map_err(io::Error::other)?;
                }
                Err(rejected) => self.reject(*rejected).await?,
            }
        }
        Ok(())
    }

    async fn reject(&self, Rejected { id, error }: Rejected) -> io::Result<()> {
        let malformed = CallError::new(ErrorKind::InvalidArguments, error.message.clone());
        self.service.guard.record_malformed(&self.caller, None, &malformed);
        let reply = serde_json::json!({"jsonrpc": "2.0", "id": id, "error": error});
        self.outgoing.send(serde_json::to_vec(&reply)?).await.map_err(io::Error::other)
    }
}

/// rmcp's side of the two tasks. Its own reader would let the last of two equal keys win.
struct Lines {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Vec<u8>>,
    has_asked: bool,
}

impl rmcp::transport::Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, ServerJsonRpcMessage::Request(_));
        let outgoing = self.outgoing.clone();
        async move { outgoing.send(serde_json::to_vec(&message)?).await.map_err(io::Error::other) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            match self.incoming.recv().await? {
                // Before the handshake, rmcp would end the session over an answer to nothing.
                ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)
                    if !self.has_asked => {}
                message => return Some(message),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
