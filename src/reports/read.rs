//! Reading the log in constant memory, while guards go on writing it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use guard::audit::chain::{Link, VERSION, first_seq, segments};
use guard::audit::{Event, Head, Record};
use memchr::memmem;
use serde::Deserialize;

use super::soundness::Soundness;

const BUFFER_BYTES: usize = 128 << 10;

/// A record of which only the first few fields have been read. Most are never read further.
pub struct Line<'a> {
    /// Without the line feed.
    pub bytes: &'a [u8],
    pub seq: u64,
    /// Always in UTC and of one length, so that it sorts as text.
    pub time: &'a str,
    pub event: &'a str,
    pub hash: &'a str,
    /// Why the chain does not hold here, if its reader checks that.
    pub fault: Option<String>,
}

impl<'a> Line<'a> {
    fn of(bytes: &'a [u8], link: &Link<'a>) -> Option<Self> {
        let (time, event) = link.time_and_event()?;
        Some(Self { bytes, seq: link.seq, time, event, hash: link.hash, fault: None })
    }

    pub fn text(&self) -> Cow<'a, str> {
        // The strict check is several times faster, and fails only on a damaged line.
        str::from_utf8(self.bytes).map_or_else(|_| String::from_utf8_lossy(self.bytes), Cow::from)
    }

    pub fn record(&self) -> io::Result<Record> {
        let parse = || -> Result<_, Box<dyn std::error::Error>> {
            // Left to find the tag itself, serde would first copy the whole record.
            let event = match self.event {
                "decision" => Event::Decision(serde_json::from_slice(self.bytes)?),
                "outcome" => Event::Outcome(serde_json::from_slice(self.bytes)?),
                _ => serde_json::from_slice(self.bytes)?,
            };
            Ok(Record { seq: self.seq, time: self.time.parse()?, event })
        };
        parse().map_err(|error| {
            let seq = self.seq;
            io::Error::other(format!(
                "record {seq} cannot be read ({error}); run `ghidra-guard audit verify`"
            ))
        })
    }

    /// The string after the first `key`, such as `,"who":`, for a field that comes before `args`.
    /// No string can hold a key, since its quotes would be escaped.
    pub(super) fn early(&self, key: &str) -> Option<Cow<'a, str>> {
        self.string_at(memmem::find(self.bytes, key.as_bytes())? + key.len())
    }

    /// An argument may be called `team` too, and not every record has one of its own.
    pub(super) fn team(&self) -> Option<Cow<'a, str>> {
        const KEY: &str = r#","team":"#;
        let args = memmem::find(self.bytes, br#","args":"#).unwrap_or(self.bytes.len());
        self.string_at(memmem::find(self.bytes.get(..args)?, KEY.as_bytes())? + KEY.len())
    }

    /// The string after the last `key`, for a field that comes after `acts`.
    pub(super) fn late(&self, key: &str) -> Option<Cow<'a, str>> {
        self.string_at(memmem::find_iter(self.bytes, key).last()? + key.len())
    }

    pub(super) fn string_at(&self, at: usize) -> Option<Cow<'a, str>> {
        let mut json = serde_json::Deserializer::from_slice(self.bytes.get(at..)?);
        Text::deserialize(&mut json).ok().map(|text| text.0)
    }
}

/// A JSON string, copied only if it has escapes.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

/// A place in the log. At the end it stays, so that reading again yields what was added since.
pub struct Reader {
    folder: PathBuf,
    /// The records up to this one are passed over. Zero from the first that is not.
    after: u64,
    open: Option<(PathBuf, BufReader<File>)>,
    /// The file after the open one, once that exists.
    next: Option<PathBuf>,
    line: Vec<u8>,
    /// Whether lines that are no records have come since the last record.
    has_debris: bool,
    soundness: Option<Soundness>,
    /// The first since it was last taken.
    fault: Option<String>,
}

impl Reader {
    pub fn new(folder: &Path) -> Self {
        Self::after(folder, 0)
    }

    pub fn after(folder: &Path, after: u64) -> Self {
        let (folder, line) = (folder.to_owned(), Vec::new());
        Self {
            folder,
            after,
            open: None,
            next: None,
            line,
            has_debris: false,
            soundness: None,
            fault: None,
        }
    }

    /// Also checks the chain of what it reads, from the end of what was `archived`.
    pub(super) fn checking(self, archived: Head) -> Self {
        Self { soundness: Some(Soundness::new(archived, self.after)), ..self }
    }

    /// The first fault in the records that were visited since this was last asked.
    pub fn take_fault(&mut self) -> Option<String> {
        let fault = self.fault.take()?;
        Some(format!("the log is not sound: {fault}; run `ghidra-guard audit verify`"))
    }

    /// Fails unless all that was read, up to the end of the log, is sound.
    pub fn finish(mut self) -> io::Result<()> {
        if self.has_debris {
            self.fault.get_or_insert_with(|| "its last lines are no records".into());
        }
        self.take_fault().map_or(Ok(()), |fault| Err(io::Error::other(fault)))
    }

    /// Whether the log now goes on somewhere that reading on will never come to.
    pub fn is_left_behind(&mut self) -> io::Result<bool> {
        let Some((path, file)) = &mut self.open else { return Ok(false) };
        let (inode, read) = (file.get_ref().metadata()?.ino(), file.stream_position()?);
        let is_there = path.metadata().is_ok_and(|now| now.ino() == inode && now.len() >= read);
        Ok(!is_there && segments(&self.folder)?.last().is_some_and(|newest| newest <= &*path))
    }

    /// Visits every record up to the present end.
    pub fn each(&mut self, mut visit: impl FnMut(&Line<'_>) -> io::Result<()>) -> io::Result<()> {
        self.each_while(|line| visit(line).map(|()| true))
    }

    /// Like [`Self::each`], but stops after a record to which `visit` says false.
    pub fn each_while(
        &mut self,
        mut visit: impl FnMut(&Line<'_>) -> io::Result<bool>,
    ) -> io::Result<()> {
        while self.read_line()? {
            let link = Link::of(&self.line);
            if link.as_ref().is_some_and(|link| link.v > VERSION) {
                return Err(io::Error::other(
                    "a newer ghidra-guard wrote the log; upgrade this one",
                ));
            }
            let line = link.as_ref().and_then(|link| Line::of(&self.line, link));
            let Some((link, mut line)) = link.zip(line) else {
                self.has_debris |= !self.line.is_empty();
                continue;
            };
            let follows_debris = std::mem::take(&mut self.has_debris) && line.event != "torn";
            line.fault = self.soundness.as_mut().and_then(|it| it.fault_in(&link, follows_debris));
            self.fault = self.fault.take().or_else(|| line.fault.clone());
            if line.seq > self.after {
                self.after = 0;
                if !visit(&line)? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn read_line(&mut self) -> io::Result<bool> {
        loop {
            if let Some((_, file)) = &mut self.open {
                self.line.clear();
                let read = file.read_until(b'\n', &mut self.line)?;
                if self.line.pop_if(|last| *last == b'\n').is_some()
                    || Link::of(&self.line).is_some()
                    || (read > 0 && self.next.is_some())
                {
                    return Ok(true);
                }
                // Its writer may yet finish this line, or take it back.
                file.seek_relative(-i64::try_from(read).map_err(io::Error::other)?)?;
            }
            if let Some(path) = self.next.take() {
                let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(&path)?);
                seek_near(&mut file, self.after)?;
                self.open = Some((path, file));
                continue;
            }
            // The open file is read once more before moving on, since it may just have grown.
            self.next = self.find_next()?;
            if self.next.is_none() {
                return Ok(false);
            }
        }
    }

    fn find_next(&self) -> io::Result<Option<PathBuf>> {
        let files = segments(&self.folder)?;
        let wanted = Some(self.after.saturating_add(1));
        let found = match &self.open {
            Some((open, _)) => files.iter().find(|file| *file > open),
            None => files.iter().rfind(|file| first_seq(file) <= wanted).or(files.first()),
        };
        Ok(found.cloned())
    }
}

/// Bisects to the start of a line shortly before the record after `seq`.
fn seek_near(file: &mut BufReader<File>, seq: u64) -> io::Result<()> {
    let (mut low, mut high) = (0, file.get_ref().metadata()?.len());
    let mut line = Vec::new();
    while seq > 0 && high.saturating_sub(low) > BUFFER_BYTES as u64 {
        let middle = low.midpoint(high);
        let start = file.seek(SeekFrom::Start(middle))? + file.skip_until(b'\n')? as u64;
        line.clear();
        file.read_until(b'\n', &mut line)?;
        match Link::of(line.trim_ascii_end()) {
            Some(link) if link.seq <= seq => low = start,
            _ => high = middle,
        }
    }
    file.seek(SeekFrom::Start(low)).map(drop)
}
