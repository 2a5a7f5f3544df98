//! JSON lines on a Unix socket, with open files travelling beside them.

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::mpsc;

const MOST_LINE_BYTES: usize = 1 << 30;
/// Linux takes 253 in one message.
const FILES_AT_ONCE: usize = 200;
const READ_BYTES: usize = 64 << 10;

/// Never waits, and writes each message whole, whatever becomes of the task that sent it.
#[derive(Clone)]
pub struct Sender(mpsc::UnboundedSender<(Vec<u8>, Vec<OwnedFd>)>);

pub struct Receiver {
    stream: Arc<UnixStream>,
    chunk: Box<[u8]>,
    unread: Vec<u8>,
    files: VecDeque<OwnedFd>,
}

/// Also returns the other process's id. It has to be this user's.
pub fn split(stream: UnixStream) -> io::Result<(Sender, Receiver, Option<i32>)> {
    let peer = stream.peer_cred()?;
    if peer.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("another user is at its other end"));
    }
    let (stream, (sender, messages)) = (Arc::new(stream), mpsc::unbounded_channel());
    tokio::spawn(write_all(Arc::clone(&stream), messages));
    let receiver = Receiver {
        stream,
        chunk: vec![0; READ_BYTES].into(),
        unread: Vec::new(),
        files: VecDeque::new(),
    };
    Ok((Sender(sender), receiver, peer.pid()))
}

impl Sender {
    /// A peer that has gone is noticed by the receiver.
    pub fn send(&self, message: &impl Serialize, files: Vec<OwnedFd>) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        let _ = self.0.send((line, files));
        Ok(())
    }
}

async fn write_all(
    stream: Arc<UnixStream>,
    mut messages: mpsc::UnboundedReceiver<(Vec<u8>, Vec<OwnedFd>)>,
) -> io::Result<()> {
    while let Some((line, files)) = messages.recv().await {
        for files in files.chunks(FILES_AT_ONCE) {
            stream.async_io(Interest::WRITABLE, || send_files(&stream, files)).await?;
        }
        let mut rest = line.as_slice();
        while !rest.is_empty() {
            let send = || Ok(net::send(&stream, rest, SendFlags::empty())?);
            let sent = stream.async_io(Interest::WRITABLE, send).await?;
            rest = rest.get(sent..).unwrap_or_default();
        }
    }
    Ok(net::shutdown(&stream, net::Shutdown::Write)?)
}

/// They need a byte to ride on, and a space before a line of JSON is harmless.
fn send_files(stream: &UnixStream, files: &[OwnedFd]) -> io::Result<usize> {
    let files: Vec<_> = files.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(FILES_AT_ONCE))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    Ok(net::sendmsg(stream, &[IoSlice::new(b" ")], &mut control, SendFlags::empty())?)
}

impl Receiver {
    /// An error at the end, too.
    pub async fn next<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut searched = 0;
        loop {
            if let Some(end) =
                self.unread.get(searched..).and_then(|new| memchr::memchr(b'\n', new))
            {
                let rest = self.unread.split_off(searched + end + 1);
                return Ok(serde_json::from_slice(&std::mem::replace(&mut self.unread, rest))?);
            }
            searched = self.unread.len();
            let Self { stream, chunk, files, .. } = self;
            match stream.async_io(Interest::READABLE, || receive(stream, chunk, files)).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ if searched > MOST_LINE_BYTES => {
                    return Err(io::Error::other("a message is too long"));
                }
                read => self.unread.extend_from_slice(self.chunk.get(..read).unwrap_or_default()),
            }
        }
    }

    /// The files that came with the last message, which says how many they are.
    pub fn files(&mut self, count: usize) -> Vec<OwnedFd> {
        self.files.drain(..count.min(self.files.len())).collect()
    }
}

fn receive(
    stream: &UnixStream,
    chunk: &mut [u8],
    files: &mut VecDeque<OwnedFd>,
) -> io::Result<usize> {
    // No child may inherit them.
    #[cfg(target_os = "linux")]
    const FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    const FLAGS: RecvFlags = RecvFlags::empty();

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(FILES_AT_ONCE))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = net::recvmsg(stream, &mut [IoSliceMut::new(chunk)], &mut control, FLAGS)?;
    if received.flags.contains(net::ReturnFlags::CTRUNC) {
        return Err(io::Error::other("too many files are open"));
    }
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(more) = message {
            files.extend(more);
        }
    }
    Ok(received.bytes)
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[tokio::test]
    async fn long_lines_and_many_files_arrive_whole_and_in_order() {
        let (here, there) = UnixStream::pair().unwrap();
        let ((sender, ..), (_, mut receiver, _)) = (split(here).unwrap(), split(there).unwrap());
        let file = |length| {
            let file = tempfile::tempfile().unwrap();
            file.set_len(length).map(|()| OwnedFd::from(file)).unwrap()
        };
        let long = "x".repeat(10 * READ_BYTES);
        sender.send(&long, (0..250).map(file).collect()).unwrap();
        sender.send(&"short", vec![file(250)]).unwrap();
        drop(sender);

        assert_eq!(receiver.next::<String>().await.unwrap(), long);
        let mut files = receiver.files(250);
        assert_eq!(receiver.next::<String>().await.unwrap(), "short");
        files.extend(receiver.files(1));
        assert!(
            files.into_iter().map(|file| File::from(file).metadata().unwrap().len()).eq(0..=250)
        );
        assert!(receiver.next::<String>().await.is_err());
    }
}
