//! Checking that no record was changed, removed or reordered.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::chain::{Head, Link, VERSION, segments};
use super::{Event, Record};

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
    let mut found = Verification::default();
    // Lines that are no records: their first place, their hash, and whether the last has an end.
    let mut debris: Option<(String, Sha256, bool)> = None;
    let mut line = Vec::new();
    for path in segments(folder)? {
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
            if let Some((place, hasher, _)) = debris.take() {
                if !vouches_for(&line, hasher) {
                    return Ok(found.broken_by_debris(&place));
                }
                found.torn.push(place);
            }
            if let Some(fault) = fault_in(&link, &found.head) {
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

fn fault_in(link: &Link<'_>, before: &Head) -> Option<String> {
    let expected = before.seq + 1;
    if !link.is_intact() {
        Some(format!("record {expected} was changed"))
    } else if link.v > VERSION {
        Some(format!("record {expected} is from a newer ghidra-guard; upgrade this one"))
    } else if link.seq != expected {
        Some(format!("record {expected} was removed or moved: record {} is in its place", link.seq))
    } else if link.prev != before.hash {
        Some(format!(
            "record {} was rewritten: record {expected} does not follow from it",
            before.seq
        ))
    } else {
        None
    }
}
