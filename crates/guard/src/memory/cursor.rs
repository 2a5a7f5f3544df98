//! Reading on in the log, and noticing where records are missing from it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use policy::Policy;
use serde::{Deserialize, Serialize};

use super::marks::{Gist, Marks, longest_within};
use crate::audit::chain::{Link, VERSION, segments};
use crate::audit::tail::{ends_with, last_record};
use crate::audit::{Head, Record, SEGMENT_BYTES};
use crate::store::from_a_newer_release;

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Cursor {
    /// Empty before anything is read.
    file: PathBuf,
    /// Where the record `head` ends in it.
    offset: u64,
    head: Head,
    #[serde(skip)]
    open: Option<(u64, BufReader<File>)>,
}

impl Cursor {
    pub(super) fn is_at_start(&self) -> bool {
        self.head.seq == 0
    }

    /// How many bytes the log has grown by. None if more than that may have happened to it.
    pub(super) fn behind(&self) -> Option<u64> {
        let (inode, _) = self.open.as_ref()?;
        let found = fs::metadata(&self.file).ok().filter(|found| found.ino() == *inode)?;
        // A file is only ever left when it is full.
        found.len().checked_sub(self.offset).filter(|_| found.len() < SEGMENT_BYTES)
    }

    /// Reads to the end of the log in `folder`, and returns how many bytes that was.
    pub(super) fn read_all(
        &mut self,
        folder: &Path,
        policy: &Policy,
        marks: &mut Marks,
    ) -> io::Result<u64> {
        let mut files = segments(folder)?;
        if self.is_at_start() {
            self.skip_expired(&mut files, policy)?;
        } else if files.contains(&self.file) && self.is_in_place()? {
            files.retain(|file| *file >= self.file);
        } else if files.first().is_none_or(|oldest| *oldest <= self.file) {
            // It was not just archived: what has been read is gone, and perhaps more.
            marks.note_gap(Timestamp::now());
            *self = Self::default();
        }
        let mut bytes = 0;
        for path in files {
            let file = File::open(&path)?;
            self.offset = if path == self.file { self.offset } else { 0 };
            (self.file, self.open) = (path, Some((file.metadata()?.ino(), BufReader::new(file))));
            bytes += self.read_file(policy, marks)?;
        }
        Ok(bytes)
    }

    fn is_in_place(&self) -> io::Result<bool> {
        Ok(self.offset == 0 || ends_with(&self.file, self.offset, &self.head)?)
    }

    /// Leaves out the files that were last written before any `after` reaches back.
    fn skip_expired(&mut self, files: &mut Vec<PathBuf>, policy: &Policy) -> io::Result<()> {
        let start = SystemTime::now().checked_sub(longest_within(policy));
        let is_expired = |file: &&PathBuf| {
            let written = fs::metadata(file).and_then(|found| found.modified());
            written.ok().zip(start).is_some_and(|(written, start)| written < start)
        };
        let expired = files.iter().take(files.len().saturating_sub(1)).take_while(is_expired);
        if let Some(last) = files.drain(..expired.count()).next_back() {
            self.head = last_record(&File::open(last)?)?.0.unwrap_or_default();
        }
        Ok(())
    }

    pub(super) fn read_file(&mut self, policy: &Policy, marks: &mut Marks) -> io::Result<u64> {
        let Some((_, reader)) = &mut self.open else { return Ok(0) };
        let (start, mut line) = (reader.seek(SeekFrom::Start(self.offset))?, Vec::new());
        let mut end = start;
        loop {
            line.clear();
            end += reader.read_until(b'\n', &mut line)? as u64;
            // The last line may still be on its way.
            let Some(line) = line.strip_suffix(b"\n") else { return Ok(self.offset - start) };
            // A torn line was no decision. If a whole one is damaged, the next does not follow.
            let Some(link) = Link::of(line).filter(Link::is_intact) else { continue };
            if link.v > VERSION {
                return Err(from_a_newer_release(link.v));
            }
            let (time, event) = link.time_and_event().unwrap_or_default();
            let time = || time.parse().unwrap_or_else(|_| Timestamp::now());
            if link.prev != self.head.hash {
                marks.note_gap(time());
            }
            if marks.heeds(event) {
                let gist = serde_json::from_slice::<Gist>(line).ok();
                if let Some(gist) = gist.filter(|gist| gist.policy == policy.hash) {
                    marks.note_gist(policy, time(), gist);
                } else if let Ok(record) = serde_json::from_slice::<Record>(line) {
                    marks.note(policy, record.time, &record.event);
                } else {
                    marks.note_gap(time());
                }
            }
            (self.head, self.offset) = (link.head(), end);
        }
    }
}
