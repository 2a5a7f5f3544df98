//! The files of a call, held so that what was checked is what gets used.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use md5::Md5;
use policy::Content;
use policy::text::quoted;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::sniff;
use crate::error::CallError;

/// An open regular file. Its content is only handed out while it has the hash that was judged.
#[derive(Debug, Deserialize, Serialize)]
pub struct Input {
    /// Where the file was, with links resolved. For naming only: never open it again.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Like `path`, but a link in a folder keeps its place there.
    #[serde(serialize_with = "lossy")]
    pub listed_as: PathBuf,
    /// The names that lead from `path` to this file, if it is a member of a container.
    pub member: Vec<String>,
    pub size: u64,
    pub sha256: String,
    /// Ghidra knows a program's file by this.
    pub md5: String,
    /// The program that the file was judged as, if the call imports it.
    pub placement: Option<Placement>,
    /// Where its bytes came from before, if a call has written it.
    pub(super) inherited: BTreeSet<PathBuf>,
    /// Permitted debug files from the same folder, to be staged beside this one.
    pub neighbours: Vec<Input>,
    /// Whether the content shows that it is no secret, whatever its name suggests.
    #[serde(skip)]
    pub(super) clears_its_name: bool,
    /// None on its way to another process, where it travels beside the message.
    #[serde(skip)]
    pub(super) file: Option<File>,
}

/// Where an imported file goes among the programs.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Placement {
    /// This program already holds the same bytes.
    Present(String),
    New(String),
    /// The plain name belongs to other bytes.
    Renamed(String),
    /// So does every name that it could have.
    Taken(String),
}

impl Placement {
    pub fn name(&self) -> &str {
        let (Self::Present(name) | Self::New(name) | Self::Renamed(name) | Self::Taken(name)) =
            self;
        name
    }
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Input {
    /// Hashes and sniffs in one pass, so that both are about the same bytes.
    pub(super) fn read(path: PathBuf, file: File) -> io::Result<(Self, Content)> {
        let (mut head, mut md5) = (Vec::new(), Md5::new());
        let (size, sha256) = each_chunk(&file, |chunk| {
            head.extend(chunk.iter().take(sniff::HEAD_BYTES - head.len()));
            md5.update(chunk);
            Ok(())
        })?;
        Ok((
            Self {
                listed_as: path.clone(),
                path,
                member: Vec::new(),
                size,
                sha256,
                md5: hex::encode(md5.finalize()),
                placement: None,
                inherited: BTreeSet::new(),
                neighbours: Vec::new(),
                clears_its_name: sniff::clears_its_name(&head),
                file: Some(file),
            },
            sniff::content(&head),
        ))
    }

    /// What a program that takes in this file has for origins, beside the file's own path.
    pub fn further_origins(&self) -> BTreeSet<PathBuf> {
        let beside = self.neighbours.iter().flat_map(|it| it.inherited.iter().chain([&it.path]));
        self.inherited.iter().chain(beside).cloned().collect()
    }

    pub fn has_content_of(&self, other: &File) -> io::Result<bool> {
        Ok(size_and_hash(other)?.1 == self.sha256)
    }

    /// Writes the content to `out`. After an error, what was written must be thrown away.
    pub fn copy_to(&self, out: &mut impl Write) -> Result<(), CallError> {
        let name = || quoted(self.path.to_string_lossy());
        let file = self.file.as_ref().ok_or_else(|| io::Error::other("it is not open"));
        let (_, sha256) = file
            .and_then(|file| each_chunk(file, |chunk| out.write_all(chunk)))
            .map_err(|error| CallError::failed(format!("copy {}", name()), error))?;
        if sha256 == self.sha256 {
            Ok(())
        } else {
            Err(CallError::denied(format!("{} changed after it was checked; call again", name())))
        }
    }
}

pub fn size_and_hash(file: &File) -> io::Result<(u64, String)> {
    each_chunk(file, |_| Ok(()))
}

/// As a program has it of the file that it was imported from.
pub fn md5_of(file: &File) -> io::Result<String> {
    let mut md5 = Md5::new();
    each_chunk(file, |chunk| {
        md5.update(chunk);
        Ok(())
    })?;
    Ok(hex::encode(md5.finalize()))
}

/// Returns the size and hash of what `take` was given. A file that keeps growing is not followed.
fn each_chunk(
    file: &File,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<(u64, String)> {
    let length = file.metadata()?.len();
    let mut buffer = vec![0; 64 << 10];
    let mut hasher = Sha256::new();
    let mut size = 0;
    loop {
        let read = if size < length { file.read_at(&mut buffer, size)? } else { 0 };
        let Some(chunk @ [_, ..]) = buffer.get(..read) else {
            return Ok((size, hex::encode(hasher.finalize())));
        };
        hasher.update(chunk);
        take(chunk)?;
        size += read as u64;
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Script {
    /// A bare file name, with its extension.
    pub name: String,
    pub source: Vec<u8>,
    pub sha256: String,
    /// One of Ghidra's own, which may use its neighbours there.
    pub bundled: bool,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Upload {
    /// The checked name, with odd characters replaced.
    pub filename: String,
    /// Where it is, or would be, stored.
    pub destination: PathBuf,
    /// The decoded content, not empty and within the cap. `None` for a deletion.
    pub content: Option<Input>,
}

impl Script {
    /// The name of one that came in the call.
    pub const INLINE: &str = "(inline)";

    pub(super) fn new(name: &str, source: Vec<u8>, bundled: bool) -> Self {
        Self {
            name: name.to_owned(),
            sha256: hex::encode(Sha256::digest(&source)),
            source,
            bundled,
        }
    }
}
