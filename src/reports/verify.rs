//! Checking that no record was changed, removed or reordered.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use guard::audit::chain::{Head, Link, VERSION, first_seq, segments};
use guard::audit::{Event, Record, head};
use sha2::{Digest, Sha256};

use super::Reader;
use super::archive::{archived, unpruned};
use super::soundness::loss;
use crate::config::settings::Settings;

/// How long a line without an end is given to get one.
const WRITER_PATIENCE: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub struct Verification {
    /// The last record up to which the chain holds.
    pub head: Head,
    /// Where a crash left a line unfinished.
    pub torn: Vec<String>,
    /// Whether files or records from before the start were passed over.
    pub has_leftovers: bool,
    /// The first thing that is wrong, with its place.
    pub fault: Option<String>,
}

/// Checks all of the log that has not been archived.
pub fn verify(settings: &Settings) -> io::Result<Verification> {
    verify_between(&settings.audit_dir(), &archived(settings)?, &[])
}

/// For whatever hands out the records after number `after`, or draws conclusions from them.
pub fn checked_reader(settings: &Settings, after: u64) -> Reader {
    // A bad `audit_from` excuses nothing, and `verify` names it.
    unpruned(&settings.audit_dir(), after).checking(archived(settings).unwrap_or_default())
}

/// Checks the records after `from`, and that the chain passes through each head that was `kept`.
pub fn verify_between(folder: &Path, from: &Head, kept: &[Head]) -> io::Result<Verification> {
    let mut kept = kept.to_vec();
    kept.sort_by_key(|head| head.seq);
    let mut found = Verification { head: from.clone(), ..Verification::default() };
    let mut files = segments(folder)?;
    let start = files.iter().rposition(|file| first_seq(file) <= Some(from.seq + 1));
    found.has_leftovers = start.is_some_and(|start| start > 0);
    files.drain(..start.unwrap_or_default());
    // Lines that are no records: their first place, their hash, and whether the last has an end.
    let mut debris: Option<(String, Sha256, bool)> = None;
    let mut line = Vec::new();
    for path in files {
        let mut reader = BufReader::with_capacity(1 << 18, File::open(&path)?);
        let mut is_ended = true;
        for number in 1_u64.. {
            // What came after a line without an end would be only the rest of it.
            if !is_ended || !read_line(&mut reader, &mut line)? {
                break;
            }
            is_ended = line.ends_with(b"\n");
            let place = || format!("{}:{number}", path.display());
            let Some(link) = Link::of(line.strip_suffix(b"\n").unwrap_or(&line)) else {
                let (_, hasher, has_end) =
                    debris.get_or_insert_with(|| (place(), Sha256::new(), true));
                hasher.update(&line);
                *has_end = is_ended;
                continue;
            };
            if link.seq <= from.seq && found.head.seq == from.seq {
                (debris, found.has_leftovers) = (None, true);
                continue;
            }
            if let Some((place, hasher, _)) = debris.take() {
                if !vouches_for(&line, hasher) {
                    return Ok(found.broken_by_debris(&place));
                }
                found.torn.push(place);
            }
            let loss = loss(&link, from).filter(|_| link.is_intact());
            let faults = [fault_in(&link, &found.head, &kept, folder)?, loss.clone()];
            if let Some(mut fault) = faults.into_iter().flatten().reduce(|a, b| a + "; " + &b) {
                if number == 1 && found.head == *from && link.seq > from.seq + 1 {
                    let last = Head { seq: link.seq - 1, hash: link.prev.to_owned() };
                    fault +=
                        &format!(". If you archived those before it, set `audit_from` to {last}");
                } else if loss.is_some() {
                    fault +=
                        &format!(". To verify from there on, set `audit_from` to {}", link.head());
                }
                return Ok(Verification { fault: Some(format!("{}: {fault}", place())), ..found });
            }
            found.head.seq = link.seq;
            found.head.hash.replace_range(.., link.hash);
        }
    }
    match debris {
        Some((place, _, true)) => return Ok(found.broken_by_debris(&place)),
        Some((place, _, false)) => found.torn.push(place),
        None => {}
    }
    let last = found.head.seq;
    if last == from.seq && last > 0 && head(folder)? != *from {
        found.fault = Some(format!("the log does not go on from record {last}: it is another log"));
    } else if let Some(kept) = kept.last().filter(|kept| last < kept.seq) {
        let (first, kept) = (last + 1, kept.seq);
        found.fault = Some(format!(
            "record {first} was cut off: the log ends at record {last}, but once reached {kept}"
        ));
    }
    Ok(found)
}

/// A reader can see part of a line that a guard is still writing.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    if reader.read_until(b'\n', line)? > 0 && !line.ends_with(b"\n") {
        std::thread::sleep(WRITER_PATIENCE);
        reader.read_until(b'\n', line)?;
    }
    Ok(!line.is_empty())
}

impl Verification {
    fn broken_by_debris(self, place: &str) -> Self {
        let fault =
            format!("{place}: record {} was changed, or a line inserted", self.head.seq + 1);
        Self { fault: Some(fault), ..self }
    }
}

fn vouches_for(line: &[u8], debris: Sha256) -> bool {
    matches!(serde_json::from_slice(line),
        Ok(Record { event: Event::Torn { sha256, .. }, .. }) if sha256 == hex::encode(debris.finalize()))
}

/// `kept` is in order.
fn fault_in(
    link: &Link<'_>,
    before: &Head,
    kept: &[Head],
    folder: &Path,
) -> io::Result<Option<String>> {
    let (last, expected, seq) = (before.seq, before.seq + 1, link.seq);
    let later = kept.iter().skip(kept.partition_point(|kept| kept.seq < seq));
    Ok(Some(if link.v > VERSION {
        format!("record {expected} is from a newer ghidra-guard; upgrade this one")
    } else if !link.is_intact() {
        format!("record {expected} was changed")
    } else if seq < expected {
        format!("record {seq} was repeated after record {last}")
    } else if seq > expected {
        let fate = if holds(folder, expected)? { "reordered" } else { "removed" };
        format!("record {expected} was {fate}: record {seq} is in its place")
    } else if link.prev != before.hash {
        format!("record {} was rewritten: record {seq} does not follow from it", last.max(1))
    } else if later.take_while(|kept| kept.seq == seq).any(|kept| kept.hash != link.hash) {
        format!("record {seq} is not the head that was kept: it or one before it was rewritten")
    } else {
        return Ok(None);
    }))
}

fn holds(folder: &Path, seq: u64) -> io::Result<bool> {
    let mut is_there = false;
    Reader::new(folder).each(|line| {
        is_there |= line.seq == seq;
        Ok(())
    })?;
    Ok(is_there)
}
