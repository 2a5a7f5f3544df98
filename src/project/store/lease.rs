//! A promise to other processes that something still holds, which they can check without asking.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};

/// Ends when it is dropped or its process dies. Every [`Witness`] knows from that moment on.
pub struct Lease {
    ours: UnixStream,
    theirs: UnixStream,
}

pub struct Witness(pub OwnedFd);

impl Lease {
    pub fn new() -> io::Result<Self> {
        UnixStream::pair().map(|(ours, theirs)| Self { ours, theirs })
    }

    pub fn witness(&self) -> io::Result<Witness> {
        Ok(Witness(self.theirs.try_clone()?.into()))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started has a copy.
        let _ = self.ours.shutdown(Shutdown::Both);
    }
}

impl Witness {
    /// Nothing is ever written, so a read would wait for exactly as long as the lease lasts.
    pub fn holds(&self) -> bool {
        recv(&self.0, &mut [0], RecvFlags::DONTWAIT).is_err_and(|error| error == Errno::AGAIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_witness_sees_the_end_of_a_lease_even_while_a_copy_is_open() {
        let lease = Lease::new().unwrap();
        let (witnesses, _copy) =
            ([(); 2].map(|()| lease.witness().unwrap()), lease.ours.try_clone());
        assert!(witnesses.iter().all(Witness::holds));
        drop(lease);
        assert!(!witnesses.iter().any(Witness::holds));
    }
}
