//! What a call reaches, held so that what was checked is what gets used.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::sniff;
use crate::error::CallError;
use crate::policy::{Act, Basis, Content};
use crate::text::quoted;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Reach {
    /// Host files to import, in the caller's order, with folders expanded and repeats dropped.
    pub inputs: Vec<Input>,
    /// The programs that the call names or, for `"*"` and listings, those that the caller may see.
    pub programs: Vec<String>,
    pub script: Option<Script>,
    pub upload: Option<Upload>,
    /// Whether a member of a folder or of `"*"` was left out.
    pub has_skipped: bool,
    /// Each path as it was given, with where it leads.
    pub(super) paths: Vec<(String, String)>,
}

impl Reach {
    /// The path that was judged in place of `given`.
    pub fn resolved(&self, given: &str) -> Result<&str, CallError> {
        let found =
            self.paths.iter().find(|(judged, _)| judged == given).map(|(_, to)| to.as_str());
        found.ok_or_else(|| CallError::denied(format!("{} was not judged", quoted(given))))
    }

    /// Leaves out what a further policy has skipped.
    pub fn skip(&mut self, act: &Act) {
        match act.path.known().filter(|_| act.basis != Basis::Origin) {
            Some(path) => {
                let stays = |input: &Input| {
                    [&input.path, &input.listed_as].iter().all(|known| {
                        let known = known.to_string_lossy();
                        known != path.given && Some(known.as_ref()) != path.resolved.as_deref()
                    })
                };
                self.inputs.retain(stays);
                self.inputs.iter_mut().for_each(|input| input.neighbours.retain(stays));
            }
            None => self.programs.retain(|name| act.program.known() != Some(name)),
        }
        self.has_skipped = true;
    }

    pub fn take_files(&mut self) -> Vec<OwnedFd> {
        self.files().filter_map(|file| file.take().map(OwnedFd::from)).collect()
    }

    /// The reverse of [`Self::take_files`]. A file out of place is caught by its hash.
    pub fn put_files(&mut self, files: Vec<OwnedFd>) {
        self.files().zip(files).for_each(|(place, file)| *place = Some(file.into()));
    }

    fn files(&mut self) -> impl Iterator<Item = &mut Option<File>> {
        let upload = self.upload.as_mut().and_then(|upload| upload.content.as_mut());
        self.inputs.iter_mut().chain(upload).flat_map(|Input { file, neighbours, .. }| {
            [file].into_iter().chain(neighbours.iter_mut().map(|neighbour| &mut neighbour.file))
        })
    }
}

/// An open regular file. Its content is only handed out while it has the hash that was judged.
#[derive(Debug, Deserialize, Serialize)]
pub struct Input {
    /// Where the file was, with links resolved. For naming only: never open it again.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Like `path`, but a link in a folder keeps its place there.
    #[serde(serialize_with = "lossy")]
    pub listed_as: PathBuf,
    pub size: u64,
    pub sha256: String,
    /// Permitted debug files from the same folder, to be staged beside this one.
    pub neighbours: Vec<Input>,
    /// None on its way to another process, where it travels beside the message.
    #[serde(skip)]
    file: Option<File>,
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Input {
    /// Hashes and sniffs in one pass, so that both are about the same bytes.
    pub(super) fn read(path: PathBuf, file: File) -> io::Result<(Self, Content)> {
        let mut head = Vec::new();
        let (size, sha256) = each_chunk(&file, |chunk| {
            head.extend(chunk.iter().take(sniff::HEAD_BYTES - head.len()));
            Ok(())
        })?;
        Ok((
            Self {
                listed_as: path.clone(),
                path,
                size,
                sha256,
                neighbours: Vec::new(),
                file: Some(file),
            },
            sniff::content(&head),
        ))
    }

    pub fn has_content_of(&self, other: &File) -> io::Result<bool> {
        Ok(each_chunk(other, |_| Ok(()))?.1 == self.sha256)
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
