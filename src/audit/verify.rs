//! Checking that no record was changed, removed or reordered.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::chain::{Head, Link, VERSION, first_seq, segments};
use super::{Event, Reader, Record};

#[derive(Debug, Default)]
pub struct Verification {
    /// The last record up to which the chain holds.
    pub head: Head,
    /// Where a crash left a line unfinished.
    pub torn: Vec<String>,
    /// The first thing that is wrong, with its place.
    pub fault: Option<String>,
}

pub fn verify(folder: &Path) -> io::Result<Verification> {
    verify_between(folder, &Head::default(), &Head::default())
}

/// Checks the records after `from`, and that the chain passes through the head that was `kept`.
pub fn verify_between(folder: &Path, from: &Head, kept: &Head) -> io::Result<Verification> {
    let mut found = Verification { head: from.clone(), ..Verification::default() };
    let mut files = segments(folder)?;
    let start = files.iter().rposition(|file| first_seq(file) <= Some(from.seq + 1));
    files.drain(..start.unwrap_or_default());
    // Lines that are no records: their first place, their hash, and whether the last has an end.
    let mut debris: Option<(String, Sha256, bool)> = None;
    let mut line = Vec::new();
    for path in files {
        let mut reader = BufReader::with_capacity(1 << 18, File::open(&path)?);
        for number in 1_u64.. {
            line.clear();
            if reader.read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let place = || format!("{}:{number}", path.display());
            let Some(link) = Link::of(line.strip_suffix(b"\n").unwrap_or(&line)) else {
                let (_, hasher, is_ended) =
                    debris.get_or_insert_with(|| (place(), Sha256::new(), true));
                hasher.update(&line);
                *is_ended = line.ends_with(b"\n");
                continue;
            };
            if link.seq <= from.seq && found.head.seq == from.seq {
                debris = None;
                continue;
            }
            if let Some((place, hasher, _)) = debris.take() {
                if !vouches_for(&line, hasher) {
                    return Ok(found.broken_by_debris(&place));
                }
                found.torn.push(place);
            }
            if let Some(fault) = fault_in(&link, &found.head, kept, folder)? {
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
    if last < kept.seq {
        let (first, kept) = (last + 1, kept.seq);
        found.fault = Some(format!(
            "record {first} was cut off: the log ends at record {last}, but once reached {kept}"
        ));
    }
    Ok(found)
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

fn fault_in(
    link: &Link<'_>,
    before: &Head,
    kept: &Head,
    folder: &Path,
) -> io::Result<Option<String>> {
    let (last, expected, seq) = (before.seq, before.seq + 1, link.seq);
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
    } else if seq == kept.seq && link.hash != kept.hash {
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
