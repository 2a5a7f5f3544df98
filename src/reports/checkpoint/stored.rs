//! What a checkpoint says, and the files that hold checkpoints.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use guard::audit::Head;
use jiff::Timestamp;
use policy::text::quoted;

use super::note::{Note, PublicKey};

/// Not that of a transparency log's checkpoint, whose hash is the root of a tree.
const TITLE: &str = "ghidra-guard audit checkpoint v1";
const ENDING: &str = "note";
const MAX_BYTES: u64 = 64 << 10;

pub struct Checkpoint {
    pub head: Head,
    pub time: Timestamp,
    /// The text with its signatures.
    pub note: String,
}

impl Checkpoint {
    pub(super) fn text(head: &Head, time: Timestamp) -> String {
        format!("{TITLE}\n{head}\n{time:.0}\n")
    }

    /// Names sort as records do.
    pub(super) fn file_in(folder: &Path, seq: u64) -> PathBuf {
        folder.join(format!("{seq:012}.{ENDING}"))
    }

    /// Oldest first. A folder that is not there yet holds none.
    pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|ending| ending == ENDING));
        files.sort();
        Ok(files)
    }

    /// Fails unless one of `keys` has signed it.
    pub fn read_signed(file: &Path, keys: &[PublicKey]) -> io::Result<Self> {
        Self::read_if(file, |note| note.check(keys))
    }

    pub(super) fn read_unchecked(file: &Path) -> io::Result<Self> {
        Self::read_if(file, |_| Ok(()))
    }

    fn read_if(
        file: &Path,
        check: impl FnOnce(&Note<'_>) -> Result<(), &'static str>,
    ) -> io::Result<Self> {
        let read = || {
            let note = io::read_to_string(File::open(file)?.take(MAX_BYTES))?;
            let parsed =
                Note::parse(&note).ok_or_else(|| io::Error::other("it is no signed note"))?;
            check(&parsed).map_err(io::Error::other)?;
            let (head, time) = Self::parse(parsed.text).ok_or_else(|| {
                io::Error::other("it is another kind of note, or from a newer ghidra-guard")
            })?;
            Ok(Self { head, time, note })
        };
        read().map_err(|error: io::Error| {
            io::Error::other(format!("the checkpoint {}: {error}", quoted(file.to_string_lossy())))
        })
    }

    fn parse(text: &str) -> Option<(Head, Timestamp)> {
        let mut lines = text.lines();
        lines.next().filter(|title| *title == TITLE)?;
        Some((lines.next()?.parse().ok()?, lines.next()?.parse().ok()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_log_head_is_read_back_as_it_is_written() {
        let seed = Checkpoint::text(&Head::default(), Timestamp::UNIX_EPOCH);
        fuzz::texts(&[seed], 5000, |text| {
            if let Some((head, _)) = Checkpoint::parse(text) {
                assert_eq!(head.to_string().parse::<Head>(), Ok(head));
            }
        });
    }
}
