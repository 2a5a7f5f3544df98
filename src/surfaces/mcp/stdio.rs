//! MCP on standard input and output: one JSON-RPC message on each line.

use std::io;
use std::sync::Arc;

use futures::StreamExt;
use guard::audit::Event;
use guard::call::{Caller, Transport, new_id};
use guard::error::CallError;
use parking_lot::Mutex;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ProtocolVersion, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::{RoleServer, ServiceExt};
use serde_json::{Value, json};
use tokio::io::AsyncRead;
use tokio::sync::mpsc;

use super::batch::{self, Gathering};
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
    let caller = service.local_caller(Transport::Stdio);
    let caller = Caller { connection: Some(connection.clone()), ..caller };
    let record = |change: &str| {
        let (connection, who) = (connection.clone(), service.settings.who.clone());
        let (change, transport, pid) = (change.to_owned(), Transport::Stdio, std::process::id());
        service.guard.record_or_report(&Event::Connection {
            team: service.settings.team_name(),
            connection,
            change,
            who,
            transport,
            peer: None,
            pid,
        });
    };
    record("opened");
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let (outgoing, to_write) = mpsc::channel(QUEUED_MESSAGES);
    let (screened, incoming) = mpsc::channel(QUEUED_MESSAGES);
    let writer = tokio::spawn(lines::write_all(output, to_write));
    let batches = Arc::default();
    let reader = Reader {
        service: Arc::clone(&service),
        caller: caller.clone(),
        screened,
        outgoing: outgoing.clone(),
        order: Order::default(),
        revision: None,
        batches: Arc::clone(&batches),
    };
    let reader = tokio::spawn(reader.read_lines(input));

    let lines = Lines { incoming, outgoing, batches, has_asked: false };
    let session = async {
        service.await_instructions().await;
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
    order: Order,
    /// The one that the client named in its handshake.
    revision: Option<ProtocolVersion>,
    batches: Arc<Mutex<Gathering>>,
}

impl Reader {
    async fn read_lines(mut self, input: impl AsyncRead + Unpin) -> io::Result<()> {
        // An upload has to fit, in base64.
        let most = MAX_LINE_BYTES.max(self.service.settings.max_upload_bytes.saturating_mul(2));
        let mut lines = lines::read(input, most.try_into().unwrap_or(usize::MAX));
        while let Some(line) = lines.next().await {
            match line? {
                Line::Whole(line) if line.trim_ascii().is_empty() => {}
                Line::Whole(line) => self.read(&line).await?,
                Line::TooLong(_) => {
                    let why = format!("the message has over {most} bytes");
                    self.reject(&Rejected::invalid(None, why)).await?;
                }
            }
        }
        Ok(())
    }

    async fn read(&mut self, line: &[u8]) -> io::Result<()> {
        let is_batching = self.revision == Some(batch::REVISION);
        let members = match is_batching.then(|| batch::members(line)).flatten() {
            Some(Ok(members)) => members,
            Some(Err(rejected)) => return self.reject(&rejected).await,
            None => {
                return match screen(line) {
                    Ok(message) => self.pass_on(message).await,
                    Err(rejected) => self.reject(&rejected).await,
                };
            }
        };
        let whole = self.batches.lock().open(&members);
        for member in members {
            match member {
                Ok(message) => self.pass_on(message).await?,
                Err(rejected) => self.record(&rejected),
            }
        }
        self.write(whole).await
    }

    async fn pass_on(&mut self, mut message: ClientJsonRpcMessage) -> io::Result<()> {
        let mut whole = None;
        if let ClientJsonRpcMessage::Request(sent) = &message
            && let ClientRequest::InitializeRequest(hello) = &sent.request
        {
            self.revision = Some(hello.params.protocol_version.clone());
        } else if let ClientJsonRpcMessage::Notification(sent) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
            && let Some(id) = &cancelled.params.request_id
        {
            whole = self.batches.lock().settle(id, None);
        }
        self.order.assign(&mut message, &self.service);
        self.screened.send(message).await.map_err(io::Error::other)?;
        self.write(whole).await
    }

    async fn reject(&self, rejected: &Rejected) -> io::Result<()> {
        self.record(rejected);
        self.write(Some(rejected.reply())).await
    }

    fn record(&self, rejected: &Rejected) {
        self.service.guard.record_malformed(&self.caller, None, &rejected.fault());
    }

    async fn write(&self, reply: Option<Value>) -> io::Result<()> {
        let Some(reply) = reply else { return Ok(()) };
        self.outgoing.send(serde_json::to_vec(&reply)?).await.map_err(io::Error::other)
    }
}

/// rmcp's side of the two tasks. Its own reader would let the last of two equal keys win.
struct Lines {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Vec<u8>>,
    batches: Arc<Mutex<Gathering>>,
    has_asked: bool,
}

impl rmcp::transport::Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, ServerJsonRpcMessage::Request(_));
        let answered = match &message {
            ServerJsonRpcMessage::Response(sent) => Some(&sent.id),
            ServerJsonRpcMessage::Error(sent) => sent.id.as_ref(),
            _ => None,
        };
        let mut batches = self.batches.lock();
        let line = match answered.filter(|id| batches.awaits(id)) {
            Some(id) => batches.settle(id, Some(json!(message))).as_ref().map(serde_json::to_vec),
            None => Some(serde_json::to_vec(&message)),
        };
        let outgoing = self.outgoing.clone();
        async move {
            let Some(line) = line else { return Ok(()) };
            outgoing.send(line?).await.map_err(io::Error::other)
        }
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
