//! The parts of a line that make the chain, and the files that hold the lines.
//!
//! ```text
//! {"v":1,"seq":7,"time":"…","event":"…",…,"prev":"<64 hex>","hash":"<64 hex>"}
//! └──────────────────── what `hash` is the SHA-256 of ─────┘
//! ```

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const VERSION: u32 = 1;

/// The `prev` of the first record.
pub const GENESIS: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// The last record of a log.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Head {
    pub seq: u64,
    pub hash: String,
}

impl Default for Head {
    fn default() -> Self {
        Self { seq: 0, hash: GENESIS.to_owned() }
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.seq, self.hash)
    }
}

impl FromStr for Head {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_hash = |hash: &str| hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit());
        let parts = text.trim().split_once(':').filter(|(_, hash)| is_hash(hash));
        parts
            .and_then(|(seq, hash)| Some(Self { seq: count(seq)?, hash: hash.to_lowercase() }))
            .ok_or("a head is SEQ:HASH, as `ghidra-guard audit head` prints it")
    }
}

impl Head {
    /// Adds the next record to `out`, and becomes it. `event` is a JSON object.
    pub fn extend(&mut self, event: &str, out: &mut Vec<u8>) {
        let fields = event.strip_prefix('{').and_then(|e| e.strip_suffix('}')).unwrap_or(event);
        self.seq += 1;
        let (seq, time, prev) = (self.seq, Timestamp::now(), &self.hash);
        let hashed =
            format!(r#"{{"v":{VERSION},"seq":{seq},"time":"{time:.6}",{fields},"prev":"{prev}""#);
        self.hash = hex::encode(Sha256::digest(&hashed));
        out.extend([&hashed, r#","hash":""#, &self.hash, "\"}\n"].map(str::as_bytes).concat());
    }
}

/// A line that has the shape of a record, which says nothing about whether it is intact.
pub struct Link<'a> {
    pub v: u32,
    pub seq: u64,
    pub prev: &'a str,
    pub hash: &'a str,
    /// What follows `seq`.
    pub fields: &'a [u8],
    hashed: &'a [u8],
}

impl<'a> Link<'a> {
    /// `line` is without its line feed.
    pub fn of(line: &'a [u8]) -> Option<Self> {
        let (v, rest) = number(line.strip_prefix(br#"{"v":"#)?)?;
        let (seq, fields) = number(rest.strip_prefix(br#","seq":"#)?)?;
        let (hashed, hash) = last_hash(line.strip_suffix(b"}")?, br#","hash":""#)?;
        let (_, prev) = last_hash(hashed, br#","prev":""#)?;
        Some(Self { v: v.try_into().ok()?, seq, prev, hash, fields, hashed })
    }

    /// The two fields after `seq`, without parsing the rest.
    pub fn time_and_event(&self) -> Option<(&'a str, &'a str)> {
        let plain = |rest: &'a [u8], key: &[u8]| {
            let rest = rest.strip_prefix(key)?;
            let (text, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'"')?);
            Some((str::from_utf8(text).ok()?, rest))
        };
        let (time, rest) = plain(self.fields, br#","time":""#)?;
        Some((time, plain(rest, br#"","event":""#)?.0))
    }

    pub fn is_intact(&self) -> bool {
        let mut digits = [0; 64];
        hex::encode_to_slice(Sha256::digest(self.hashed), &mut digits).is_ok()
            && digits == self.hash.as_bytes()
    }

    pub fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash.to_owned() }
    }
}

fn number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().position(|byte| !byte.is_ascii_digit())?);
    Some((count(str::from_utf8(digits).ok()?)?, rest))
}

/// No more digits than a file's name has, which also leaves room to count on.
fn count(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| digits.len() <= 12)
}

/// What comes before the last field, which starts with `key`, and that field's hash.
fn last_hash<'a>(bytes: &'a [u8], key: &[u8]) -> Option<(&'a [u8], &'a str)> {
    let (before, hash) = bytes.strip_suffix(b"\"")?.split_last_chunk::<64>()?;
    Some((before.strip_suffix(key)?, str::from_utf8(hash).ok()?))
}

/// Each file is named after its first record, so that names sort as records do.
pub fn segment_name(first_seq: u64) -> String {
    format!("{first_seq:012}.jsonl")
}

pub fn first_seq(segment: &Path) -> Option<u64> {
    let stem = segment.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    stem.parse().ok().filter(|_| stem.len() == 12 && stem.bytes().all(|b| b.is_ascii_digit()))
}

/// The log's files, oldest first. A folder that is not there yet holds none.
pub fn segments(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| first_seq(file).is_some());
    files.sort();
    Ok(files)
}
