//! The end of the log: finding it, mending it after a crash, and writing there.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::Event;
use super::chain::{Head, Link, VERSION, first_seq, segment_name, segments};

/// The end of the log, as this process last saw it. Only the holder of the log's lock may use it.
pub(super) struct Tail {
    path: PathBuf,
    inode: u64,
    pub(super) file: Arc<File>,
    pub(super) length: u64,
    pub(super) head: Head,
}

/// The last record that this process wrote, and where.
pub(super) struct Written {
    pub(super) head: Head,
    pub(super) file: Arc<File>,
    path: PathBuf,
    end: u64,
}

impl Written {
    /// Whether the log has lost it. Numbers cannot tell, as another process may have begun a new
    /// log that has since grown as long.
    pub(super) fn is_lost(&self, folder: &Path) -> io::Result<bool> {
        match ends_with(&self.path, self.end, &self.head) {
            // The oldest files may be archived once later ones exist, which `verify` accounts for.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let oldest = segments(folder)?.first().and_then(|file| first_seq(file));
                Ok(oldest.is_none_or(|first| first <= self.head.seq))
            }
            is_there => Ok(!is_there?),
        }
    }
}

/// Whether the first `length` bytes of `file` end with the record `head`.
pub(crate) fn ends_with(file: &Path, length: u64, head: &Head) -> io::Result<bool> {
    let ending = format!("{}\"}}\n", head.hash);
    let mut found = vec![0; ending.len()];
    match File::open(file)?.read_exact_at(&mut found, length.saturating_sub(ending.len() as u64)) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| found == ending.as_bytes()),
    }
}

impl Tail {
    /// Reads only the end of the newest file, so this takes no longer as the log grows.
    ///
    /// If the log ends before `written`, records were cut off. The chain then goes on from
    /// `written`, so that the gap shows.
    pub(super) fn find(folder: &Path, written: &Head) -> io::Result<Self> {
        let mut files = segments(folder)?;
        let newest = files.pop().unwrap_or_else(|| folder.join(segment_name(written.seq + 1)));
        let mut tail = Self::open(newest, folder)?;
        let (mut head, unended) = last_record(&tail.file)?;
        while let (None, Some(older)) = (&head, files.pop()) {
            head = last_record(&File::open(older)?)?.0;
        }
        tail.head = head.filter(|head| head.seq >= written.seq).unwrap_or_else(|| written.clone());
        tail.mend(&unended)?;
        Ok(tail)
    }

    /// Starts the next file, once this one is safe on disk.
    pub(super) fn rotate(self, folder: &Path) -> io::Result<Self> {
        self.file.sync_data()?;
        let next = Self::open(folder.join(segment_name(self.head.seq + 1)), folder)?;
        Ok(Self { head: self.head, ..next })
    }

    pub(super) fn append(&mut self, event: &str) -> io::Result<Written> {
        let mut line = Vec::new();
        self.head.extend(event, &mut line);
        self.write(&line)?;
        let (head, file) = (self.head.clone(), Arc::clone(&self.file));
        Ok(Written { head, file, path: self.path.clone(), end: self.length })
    }

    fn open(path: PathBuf, folder: &Path) -> io::Result<Self> {
        let file = appending().open(&path)?;
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(io::Error::other("its newest file is not a regular file"));
        }
        if found.len() == 0 {
            File::open(folder)?.sync_all()?;
        }
        let (inode, length) = (found.ino(), found.len());
        Ok(Self { path, file: Arc::new(file), inode, length, head: Head::default() })
    }

    /// Whether no other process has written to this file since.
    pub(super) fn is_unchanged(&self) -> bool {
        let is_same = |now: fs::Metadata| (now.ino(), now.len()) == (self.inode, self.length);
        fs::metadata(&self.path).is_ok_and(is_same)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(bytes) {
            // Half a line on a full disk. If this fails too, the next writer finds it torn.
            let _ = self.file.set_len(self.length);
            return Err(error);
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Ends the file's last line, and owns up to what a crash left after its last record.
    fn mend(&mut self, unended: &[u8]) -> io::Result<()> {
        let mut last = [b'\n'];
        self.file.read_at(&mut last, self.length.saturating_sub(1))?;
        let mut repair = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        if !unended.is_empty() {
            let sha256 = hex::encode(Sha256::digest([unended, &repair].concat()));
            let torn = Event::Torn { bytes: unended.len() as u64, sha256 };
            self.head.extend(&serde_json::to_string(&torn)?, &mut repair);
        }
        self.write(&repair)
    }
}

pub fn appending() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true).mode(0o600);
    options
}

/// The last record of the log in `folder`, unverified.
pub fn head(folder: &Path) -> io::Result<Head> {
    for segment in segments(folder)?.iter().rev() {
        if let (Some(head), _) = last_record(&File::open(segment)?)? {
            return Ok(head);
        }
    }
    Ok(Head::default())
}

/// The last record in `file`, and the bytes after its line.
pub(crate) fn last_record(file: &File) -> io::Result<(Option<Head>, Vec<u8>)> {
    let length = file.metadata()?.len();
    let mut window = 16 << 10;
    loop {
        let start = length.saturating_sub(window);
        let mut bytes = vec![0; usize::try_from(length - start).map_err(io::Error::other)?];
        file.read_exact_at(&mut bytes, start)?;

        // The window's first line may be only the end of one.
        let mut lines: Vec<_> =
            bytes.split_inclusive(|&b| b == b'\n').skip(usize::from(start > 0)).collect();
        let link = |line| Link::of(<[u8]>::strip_suffix(line, b"\n").unwrap_or(line));
        match lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, link(line)?))) {
            Some((_, last)) if last.v > VERSION => {
                return Err(io::Error::other("a newer ghidra-guard wrote it; upgrade this one"));
            }
            Some((at, last)) => return Ok((Some(last.head()), lines.split_off(at + 1).concat())),
            None if start == 0 => return Ok((None, bytes)),
            None => window *= 8,
        }
    }
}
