//! A bound on what is read to list a container, and so on the memory that a hostile one can take.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;

use object::{ReadCache, ReadRef};

const MOST_BYTES: u64 = 64 << 20;

/// How much may still be read. None once it has been exceeded.
#[derive(Clone)]
pub(super) struct Allowance(Rc<Cell<Option<u64>>>);

impl Allowance {
    pub(super) fn new() -> Self {
        Self(Rc::new(Cell::new(Some(MOST_BYTES))))
    }

    pub(super) fn lift(&self) {
        self.0.set(Some(u64::MAX));
    }

    /// A parser hides the cause of a failed read, so ask after it has ended.
    pub(super) fn check(&self) -> io::Result<()> {
        self.spend(0)
    }

    pub(super) fn spend(&self, bytes: u64) -> io::Result<()> {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(bytes)));
        self.0.get().map(drop).ok_or_else(|| {
            let why = format!("its list of members has over {MOST_BYTES} bytes");
            io::Error::new(io::ErrorKind::FileTooLarge, why)
        })
    }
}

/// A source whose reads count against an allowance.
#[derive(Clone, Copy)]
pub(super) struct Metered<S, A>(pub(super) S, pub(super) A);

impl<S: Read> Read for Metered<S, Allowance> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.spend(read as u64).map(|()| read)
    }
}

impl<S: Seek> Seek for Metered<S, Allowance> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.0.stream_position()
    }
}

impl<'a> ReadRef<'a> for Metered<&'a ReadCache<&File>, &'a Allowance> {
    fn len(self) -> Result<u64, ()> {
        self.0.len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.1.spend(size).map_err(drop)?;
        self.0.read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        self.0.read_bytes_at_until(range, delimiter)
    }
}
