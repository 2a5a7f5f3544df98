//! One connection to an owner, with any number of requests in flight.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use guard::call::{Reply, Work};
use guard::error::{CallError, ErrorKind};
use guard::resolve::Program;
use parking_lot::Mutex;
use policy::sandbox::Rules;
use policy::text::quoted;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use super::protocol::{Ask, Greeting, Hello, Request, Response, Told, Version};
use super::wire::{Receiver, Sender};
use super::{Address, wire};
use crate::project::store::Witness;

const GREETING_PATIENCE: Duration = Duration::from_secs(30);

/// None once the owner has gone.
type Listeners = Mutex<Option<HashMap<u64, mpsc::UnboundedSender<Told>>>>;

type Leased = Mutex<Option<(Vec<Program>, Witness)>>;

pub struct Link {
    pub greeting: Greeting,
    sender: Sender,
    listeners: Arc<Listeners>,
    leased: Arc<Leased>,
    next_id: AtomicU64,
}

impl Link {
    /// For `status` and `stop`, which do not count as clients. None if the project has no owner.
    pub async fn visit(address: &Address) -> Result<Option<Self>, CallError> {
        let hello =
            Hello { version: Version::ours(), client: serde_json::Value::Null, would_own: false };
        match address.connect()? {
            Some(stream) => Self::open(stream, &hello, address).await,
            None => Ok(None),
        }
    }

    /// None if the owner is leaving, or has left.
    pub(super) async fn open(
        stream: UnixStream,
        hello: &Hello,
        address: &Address,
    ) -> Result<Option<Self>, CallError> {
        let greet = async {
            stream.set_nonblocking(true)?;
            let (sender, mut receiver, _) = wire::split(stream.try_into()?)?;
            sender.send(hello, Vec::new())?;
            Ok::<_, io::Error>((receiver.next::<Greeting>().await?, sender, receiver))
        };
        let greeted = tokio::time::timeout(GREETING_PATIENCE, greet).await;
        let (greeting, sender, receiver) = match greeted.unwrap_or_else(|_| {
            Err(io::Error::other("the process that owns the project does not answer"))
        }) {
            Ok((greeting, ..)) if greeting.is_leaving => return Ok(None),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset
                ) =>
            {
                return Ok(None);
            }
            greeted => greeted.map_err(|error| address.failed(error))?,
        };
        let listeners = Arc::new(Mutex::new(Some(HashMap::new())));
        let leased = Arc::default();
        tokio::spawn(hand_out(receiver, Arc::clone(&listeners), Arc::clone(&leased)));
        Ok(Some(Self { greeting, sender, listeners, leased, next_id: 1.into() }))
    }

    pub fn check_version(&self) -> Result<(), CallError> {
        let (Greeting { version: theirs, pid, .. }, ours) = (&self.greeting, Version::ours());
        if *theirs == ours {
            return Ok(());
        }
        let shown = |version: &Version| {
            format!("{} (protocol {})", quoted(&version.release), version.protocol)
        };
        let message = format!(
            "the project is owned by process {pid}, which is ghidra-guard {}, and this is {}; run \
             `ghidra-guard stop`, and restart the agents that use the older one",
            shown(theirs),
            shown(&ours),
        );
        Err(CallError::new(ErrorKind::Busy, message).with("pid", *pid))
    }

    pub fn is_open(&self) -> bool {
        self.listeners.lock().is_some()
    }

    /// The programs, if the owner would still give the same ones.
    pub(super) fn leased_programs(&self) -> Option<Vec<Program>> {
        let leased = self.leased.lock();
        leased.as_ref().filter(|(_, witness)| witness.holds()).map(|(programs, _)| programs.clone())
    }

    /// Returns once the owner has hung up.
    pub async fn closed(&self) {
        let (_, mut told) = self.listen();
        told.recv().await;
    }

    pub async fn ask<T: DeserializeOwned>(
        &self,
        ask: Ask,
        sandbox: Option<Rules>,
    ) -> Result<T, CallError> {
        let reply = self.exchange(ask, sandbox, Vec::new(), &Work::default()).await?;
        serde_json::from_value(reply.value)
            .map_err(|error| CallError::failed("read the owner's answer", error))
    }

    /// A cancelled request still waits for its answer, which says how far it got.
    pub(super) async fn exchange(
        &self,
        ask: Ask,
        sandbox: Option<Rules>,
        files: Vec<OwnedFd>,
        work: &Work,
    ) -> Result<Reply, CallError> {
        self.check_version()?;
        let (id, mut told) = self.listen();
        let sent = self.sender.send(&Request { id, ask, sandbox, files: files.len() }, files);
        sent.map_err(|error| CallError::failed("send the call to the project's owner", error))?;
        let mut is_cancelled = false;
        loop {
            tokio::select! {
                biased;
                told = told.recv() => match told {
                    Some(Told::Progress(progress)) => work.report(progress),
                    Some(Told::Leased(_)) => {}
                    Some(Told::Done(reply)) => return Ok(reply),
                    Some(Told::Failed(error)) => return Err(error),
                    None => return Err(gone()),
                },
                () = work.cancel.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    self.tell(id, Ask::Cancel);
                }
            }
        }
    }

    /// Sends what needs no answer.
    pub(super) fn tell(&self, id: u64, ask: Ask) {
        let _ = self.sender.send(&Request { id, ask, sandbox: None, files: 0 }, Vec::new());
    }

    fn listen(&self) -> (u64, mpsc::UnboundedReceiver<Told>) {
        let (id, (listener, told)) =
            (self.next_id.fetch_add(1, Ordering::Relaxed), mpsc::unbounded_channel());
        self.listeners.lock().as_mut().map(|listeners| listeners.insert(id, listener));
        (id, told)
    }
}

async fn hand_out(mut receiver: Receiver, listeners: Arc<Listeners>, leased: Arc<Leased>) {
    while let Ok(Response { id, told }) = receiver.next().await {
        if let Told::Leased(programs) = told {
            *leased.lock() = receiver.files(1).pop().map(|file| (programs, Witness(file)));
            continue;
        }
        let mut listeners = listeners.lock();
        let listener = listeners.as_mut().and_then(|all| match told {
            Told::Progress(_) => all.get(&id).cloned(),
            _ => all.remove(&id),
        });
        let _ = listener.map(|listener| listener.send(told));
    }
    *listeners.lock() = None;
}

fn gone() -> CallError {
    CallError::new(
        ErrorKind::GhidraError,
        "the process that owns the project ended during this call, which may or may not have taken \
         effect. Acknowledged edits are saved, and the next call starts another",
    )
}
