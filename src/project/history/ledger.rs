//! A program's records and snapshots on disk. Only the holder of the project's lock writes them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use guard::error::CallError;
use guard::store;
use guard::store::private_folder;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{History, Intent, Record, Snapshot};

/// Beyond this, the older half of a program's records goes.
const MOST_LOG_BYTES: u64 = 16 << 20;
const NOTICE: &str = "left-out.txt";

#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
}

impl Ledger {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn log(&self) -> PathBuf {
        self.folder.join("calls.jsonl")
    }

    pub fn last_changed(&self) -> Option<std::time::SystemTime> {
        self.log().metadata().ok()?.modified().ok()
    }

    /// Oldest first. A damaged record is left out, and shows as a gap in the revisions.
    pub fn records(&self) -> Result<Vec<Record>, CallError> {
        reading(&self.log(), |log| {
            let bytes = fs::read(log)?;
            bytes.split(|byte| *byte == b'\n').filter_map(|line| parse(line).transpose()).collect()
        })
    }

    pub fn last(&self) -> Result<Option<Record>, CallError> {
        reading(&self.log(), |log| {
            let file = File::open(log)?;
            let (length, mut wanted) = (file.metadata()?.len(), 4096);
            loop {
                let mut end = vec![0; length.min(wanted) as usize];
                file.read_exact_at(&mut end, length.saturating_sub(wanted))?;
                let end = end.trim_ascii_end();
                match memchr::memrchr(b'\n', end) {
                    None if wanted < length => wanted *= 8,
                    start => return parse(end.get(start.unwrap_or(0)..).unwrap_or_default()),
                }
            }
        })
    }

    /// After a failure the record is not there.
    pub fn append(&self, record: &Record) -> Result<(), CallError> {
        let (before, now) = self.writing(&self.log(), |log| {
            let mut file = OpenOptions::new().read(true).append(true).create(true).open(log)?;
            let (length, mut last) = (file.metadata()?.len(), [b'\n']);
            file.read_at(&mut last, length.saturating_sub(1))?;
            // A crash may have left half a line.
            let start = if last == [b'\n'] { "" } else { "\n" };
            let line = format!("{start}{}\n", serde_json::to_string(record)?);
            file.write_all(line.as_bytes())
                .and_then(|()| file.sync_data())
                .and_then(|()| if length == 0 { self.sync_folders() } else { Ok(()) })
                .inspect_err(|_| _ = file.set_len(length))?;
            Ok((length, length + line.len() as u64))
        })?;
        if now > MOST_LOG_BYTES
            && let Err(error) = self.shorten(before as usize)
        {
            tracing::warn!("{error}");
        }
        Ok(())
    }

    /// Also drops the snapshots that can then not be used, so that no later edit counts on one.
    fn shorten(&self, length: usize) -> Result<(), CallError> {
        let all = self.records()?;
        self.writing(&self.log(), |log| halve(log, length))?;
        let left = History { records: self.records()? };
        let unusable = all.len().saturating_sub(left.records.len()) + left.first_mendable();
        all.iter().take(unusable).for_each(|record| self.drop_snapshot(&record.call));
        Ok(())
    }

    fn writing<T>(
        &self,
        file: &Path,
        write: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, CallError> {
        let written = private_folder(&self.folder).and_then(|()| write(file));
        written.map_err(|error| CallError::failed_on("write", file, error))
    }

    /// The program as it was before `call`, if that is kept.
    pub fn snapshot(&self, call: &str) -> Option<PathBuf> {
        Some(self.snapshot_path(call)).filter(|path| path.is_file())
    }

    fn snapshot_path(&self, call: &str) -> PathBuf {
        self.folder.join(call.replace(|c: char| !c.is_ascii_hexdigit(), "_") + ".gzf")
    }

    pub fn add_snapshot(&self, call: &str, packed: impl Read) -> Result<Snapshot, CallError> {
        store::remove_drafts(&self.folder);
        self.writing(&self.snapshot_path(call), |path| {
            let snapshot = Snapshot::at(path.to_owned());
            store::replace_from(path, packed)?;
            self.sync_folders().map(|()| snapshot)
        })
    }

    pub fn drop_snapshot(&self, call: &str) {
        drop(Snapshot::at(self.snapshot_path(call)));
    }

    /// For a new file, whose folders may be new too.
    fn sync_folders(&self) -> io::Result<()> {
        self.folder.ancestors().take(3).try_for_each(|folder| File::open(folder)?.sync_all())
    }

    /// While this file exists, the program may lack the edits of the last records.
    pub fn journal_path(&self) -> PathBuf {
        self.folder.join("unsaved")
    }

    pub fn has_journal(&self) -> bool {
        self.journal_path().exists()
    }

    pub fn begin_journal(&self) -> Result<(), CallError> {
        self.writing(&self.journal_path(), |mark| {
            File::create(mark)?;
            self.sync_folders().inspect_err(|_| _ = fs::remove_file(mark))
        })
    }

    pub fn end_journal(&self) -> Result<(), CallError> {
        self.writing(&self.journal_path(), |mark| fs::remove_file(mark))
    }

    /// For whoever uses the program next.
    pub fn leave_notice(&self, text: &str) -> Result<(), CallError> {
        self.writing(&self.folder.join(NOTICE), |notice| store::replace(notice, text.as_bytes()))
    }

    pub fn take_notice(&self) -> Option<String> {
        let path = self.folder.join(NOTICE);
        fs::read_to_string(&path).ok().inspect(|_| _ = fs::remove_file(path))
    }

    /// The last records, as far back as each builds on one that was journaled too. The program
    /// has the edit that led to `last_saved`, and so all before it.
    pub fn journal(&self, last_saved: Option<&str>) -> Result<Vec<Record>, CallError> {
        let (mut records, mut unsaved) = (self.records()?, Vec::<Record>::new());
        // The engine adds a sign to the revision of edits that it has merged with another tool's.
        let leads_to = |record: &Record, revision: Option<&str>| {
            record.after.as_ref().zip(revision).is_some_and(|(after, it)| it.starts_with(after))
        };
        while let Some(record) = records.pop_if(|record| {
            record.journaled
                && !leads_to(record, last_saved)
                && unsaved.last().is_none_or(|next| leads_to(record, next.before.as_deref()))
        }) {
            unsaved.push(record);
        }
        unsaved.reverse();
        Ok(unsaved)
    }

    fn intent_path(&self) -> PathBuf {
        self.folder.join("pending.json")
    }

    /// Notes a change that is about to be made. Its snapshot then stays until [`Self::conclude`].
    pub fn intend(&self, intent: &Intent, snapshot: Option<Snapshot>) -> Result<(), CallError> {
        self.writing(&self.intent_path(), |it| store::replace(it, &serde_json::to_vec(intent)?))?;
        snapshot.into_iter().for_each(Snapshot::hand_over);
        Ok(())
    }

    pub fn intent(&self) -> Result<Option<Intent>, CallError> {
        reading(&self.intent_path(), |intent| parse(&fs::read(intent)?))
    }

    /// Ends the intent of `record`'s call. It can be done again after a crash at any point.
    pub fn conclude(&self, record: &Record, was_made: bool) -> Result<(), CallError> {
        let is_recorded = self.last()?.is_some_and(|last| last.call == record.call);
        if was_made && !is_recorded {
            self.append(record)?;
        }
        match self.snapshot(&record.call).map(Snapshot::at) {
            Some(snapshot) if was_made || is_recorded => snapshot.keep(),
            needless => drop(needless),
        }
        self.writing(&self.intent_path(), |intent| fs::remove_file(intent))
    }
}

/// A file that is not there holds nothing.
fn reading<T: Default>(
    file: &Path,
    read: impl FnOnce(&Path) -> io::Result<T>,
) -> Result<T, CallError> {
    match read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        read => read.map_err(|error| CallError::failed_on("read", file, error)),
    }
}

fn parse<T: DeserializeOwned>(line: &[u8]) -> io::Result<Option<T>> {
    #[derive(Deserialize)]
    struct Header {
        v: u32,
    }
    match serde_json::from_slice(line) {
        Ok(Header { v }) if v > Record::VERSION => Err(store::from_a_newer_release(v)),
        _ => Ok(serde_json::from_slice(line).ok()),
    }
}

/// Drops the older half of the records that end at `length`.
fn halve(log: &Path, length: usize) -> io::Result<()> {
    let all = fs::read(log)?;
    let older = all.get(..length / 2).unwrap_or_default();
    let cut = memchr::memrchr(b'\n', older).map_or(length, |end| end + 1);
    store::replace(log, all.get(cut..).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use guard::call::{Caller, Transport};

    use super::*;
    use crate::project::history::Step;

    fn record(call: usize, bytes: usize) -> Record {
        let record = Record::new(&call.to_string(), &Caller::new("me", Transport::Cli), "t");
        Record { steps: vec![Step::whole("script", "x".repeat(bytes))], ..record }
    }

    fn calls(ledger: &Ledger) -> Vec<String> {
        ledger.records().unwrap().into_iter().map(|record| record.call).collect()
    }

    #[test]
    fn a_torn_line_costs_only_itself_and_a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::new(folder.path().join("p"));
        let add = |text: &str| {
            OpenOptions::new()
                .append(true)
                .open(ledger.log())
                .unwrap()
                .write_all(text.as_bytes())
                .unwrap()
        };
        ledger.append(&record(1, 100_000)).unwrap();
        assert_eq!(ledger.last().unwrap().unwrap().call, "1");
        add(r#"{"v":1,"call":"#);
        assert!(ledger.last().unwrap().is_none());
        ledger.append(&record(2, 100_000)).unwrap();
        assert_eq!(calls(&ledger), ["1", "2"]);
        add("{\"v\":2}\n");
        assert!(ledger.records().unwrap_err().to_string().contains("newer ghidra-guard"));
        assert!(ledger.last().is_err());
    }

    #[test]
    fn the_journal_ends_at_what_is_saved_at_a_gap_and_at_a_call_that_was_not_journaled() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::new(folder.path().join("p"));
        let add = |call, before: &str, journaled| {
            let (before, after) = (Some(before.to_owned()), Some(format!("r{call}")));
            ledger.append(&Record { before, after, journaled, ..record(call, 0) }).unwrap();
        };
        let unsaved =
            |last| Vec::from_iter(ledger.journal(last).unwrap().into_iter().map(|it| it.call));
        add(1, "r0", true);
        add(2, "r1", false);
        assert!(unsaved(None).is_empty());
        add(3, "r2", true);
        add(4, "r3+", true);
        assert_eq!(unsaved(Some("r1")), ["3", "4"]);
        assert_eq!(unsaved(Some("r3+")), ["4"]);
        assert!(unsaved(Some("r4")).is_empty());
        add(5, "elsewhere", true);
        assert_eq!(unsaved(None), ["5"]);
    }

    #[test]
    fn records_have_up_to_sixteen_mebibytes() {
        let folder = tempfile::tempdir().unwrap();
        for (over, first) in [(0, "10"), (1, "17")] {
            let ledger = Ledger::new(folder.path().join(first));
            // The time in a record varies in length.
            let of_size = |call, bytes: usize| {
                let empty = record(call, 0);
                let rest = bytes - serde_json::to_string(&empty).unwrap().len() - "\n".len();
                Record { steps: record(call, rest).steps, ..empty }
            };
            (10..25).for_each(|call| ledger.append(&of_size(call, 1 << 20)).unwrap());
            ledger.append(&of_size(25, (1 << 20) + over)).unwrap();
            let calls = calls(&ledger);
            assert_eq!([&calls[0], calls.last().unwrap()], [first, "25"]);
        }
    }

    #[test]
    fn a_snapshot_goes_with_its_record_and_with_that_of_an_undone_step_that_it_holds() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::new(folder.path().join("p"));
        let undo = Record { undoes: vec![("1".into(), 0)], ..record(3, 0) };
        for record in [record(1, 7 << 20), record(2, 8 << 20), undo, record(4, 2 << 20)] {
            ledger.add_snapshot(&record.call, io::empty()).unwrap().keep();
            ledger.append(&record).unwrap();
        }
        assert_eq!(calls(&ledger), ["2", "3", "4"]);
        let kept = ["1", "2", "3", "4"].map(|call| ledger.snapshot(call).is_some());
        assert_eq!(kept, [false, false, true, true]);
    }

    #[test]
    fn a_projects_snapshots_have_up_to_four_gibibytes_and_the_newest_stays() {
        let folder = tempfile::tempdir().unwrap();
        let ledgers = ["a", "b", "c", "d"].map(|name| Ledger::new(folder.path().join(name)));
        let add = |nth: usize, bytes| {
            let snapshot = ledgers[nth].add_snapshot("1", io::empty()).unwrap();
            let file = File::create(ledgers[nth].snapshot_path("1")).unwrap();
            file.set_len(bytes).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(nth as u64)).unwrap();
            snapshot.keep();
            ledgers.each_ref().map(|ledger| ledger.snapshot("1").is_some())
        };
        add(0, 1);
        assert_eq!(add(1, (4 << 30) - 1), [true, true, false, false]);
        assert_eq!(add(2, 1), [false, true, true, false]);
        assert_eq!(add(3, 5 << 30), [false, false, false, true]);
    }

    #[test]
    fn a_program_has_up_to_fifty_snapshots() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::new(folder.path().join("p"));
        for call in 0..=50 {
            assert!(call == 0 || ledger.snapshot("0").is_some());
            ledger.add_snapshot(&call.to_string(), &b"ab"[..]).unwrap().keep();
            let file = File::open(ledger.snapshot(&call.to_string()).unwrap()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(call as u64)).unwrap();
        }
        assert!(ledger.snapshot("0").is_none() && ledger.snapshot("1").is_some());
    }
}
