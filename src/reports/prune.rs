//! Dropping the log's oldest files, so that the rest still verifies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use guard::audit::chain::{first_seq, segments};
use guard::audit::{Event, Head, Log, head};
use guard::store::Stored;
use jiff::Timestamp;

use super::archive::{Bookmark, pruned};
use super::verify::verify;
use super::{Reader, checkpoint, otlp};
use crate::config::settings::Settings;

pub struct Pruning {
    pub files: Vec<PathBuf>,
    /// Their last record, and its time.
    pub last: Option<(Head, Timestamp)>,
    /// Why the file after them stays.
    pub obstacle: &'static str,
    /// Keeps out a second pruning.
    _lock: File,
}

impl Pruning {
    /// For the files with no record from `before` on. The policy `remembers` calls for so long.
    pub fn plan(settings: &Settings, before: Timestamp, remembers: Duration) -> io::Result<Self> {
        let folder = settings.audit_dir();
        let lock = File::open(&folder)?;
        lock.lock()?;
        if let Some(fault) = verify(settings)?.fault {
            return Err(io::Error::other(format!("a broken log is evidence, and stays: {fault}")));
        }
        let forgotten = Timestamp::now().checked_sub(remembers).unwrap_or(Timestamp::MIN);
        let sent = settings.reporting.collector.as_ref().map(|_| otlp::sent_up_to(&folder));
        let sent = sent.transpose()?.unwrap_or(u64::MAX);

        let obstacle = "it is the newest";
        let mut plan = Self { files: Vec::new(), last: None, obstacle, _lock: lock };
        for [file, next] in segments(&folder)?.array_windows() {
            let seam = records_around(&folder, first_seq(next).unwrap_or_default())?;
            let Some([(last, ended), (_, resumed)]) = seam else { break };
            plan.obstacle = if ended >= before {
                "it has later records"
            } else if resumed >= forgotten {
                // The guard dates a gap by the record after it.
                "an `after` of the policy still looks back to it"
            } else if last.seq > sent {
                "the OpenTelemetry collector has not had all of it; run `ghidra-guard audit send`"
            } else {
                plan.files.push(file.clone());
                plan.last = Some((last, ended));
                continue;
            };
            break;
        }
        Ok(plan)
    }

    /// The files go last, so that the log verifies wherever this is interrupted.
    pub fn carry_out(&self, settings: &Settings) -> io::Result<()> {
        let Some((last, until)) = &self.last else { return Ok(()) };
        let folder = settings.audit_dir();
        if pruned(&folder)?.is_none_or(|earlier| earlier.last.seq < last.seq) {
            // Where signing fails, it is to do so before there is a record.
            checkpoint::sign(settings)?;
            let bookmark = Bookmark { after: head(&folder)?.seq };
            let (who, last) = (settings.who.clone(), last.to_string());
            let recorded =
                Log::new(folder.clone()).record_durably(&Event::Prune { who, last, until: *until });
            recorded.map_err(|error| io::Error::other(error.message))?;
            checkpoint::sign(settings)?;
            bookmark.save(&Bookmark::file_in(&folder))?;
        }
        self.files.iter().try_for_each(fs::remove_file)?;
        // A folder of the user's choice may be where they are kept for good.
        match settings.reporting.checkpoint_dir {
            None => checkpoint::remove_up_to(&settings.checkpoint_dir(), last.seq),
            Some(_) => Ok(()),
        }
    }
}

/// The record before number `seq` and that one, with their times. None unless both are there.
fn records_around(folder: &Path, seq: u64) -> io::Result<Option<[(Head, Timestamp); 2]>> {
    let mut found = Vec::new();
    Reader::after(folder, seq.saturating_sub(2)).each_while(|line| {
        let time = line.time.parse::<Timestamp>().map_err(io::Error::other)?;
        found.push((Head { seq: line.seq, hash: line.hash.to_owned() }, time));
        Ok(line.seq < seq)
    })?;
    Ok(found.try_into().ok())
}
