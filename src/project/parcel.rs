//! Moving files out of one JVM's reach and into another's.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use guard::error::{CallError, ErrorKind};
use serde::de::IgnoredAny;
use serde_json::json;

use super::store::{Entry, Origins, Session};
use crate::engine::{Held, Lent, Request, Scratch, blocking};

const NAME: &str = "program.gzf";
const MOST_BYTES: u64 = 8 << 30;

/// A file that a JVM is to read or write.
pub struct Parcel(Lent);

impl Parcel {
    pub fn empty(scratch: &Arc<Scratch>) -> Result<Self, CallError> {
        scratch.new_folder()?.lend().map(Self)
    }

    pub async fn holding(
        content: impl Read + Send + 'static,
        scratch: &Arc<Scratch>,
    ) -> Result<Self, CallError> {
        let folder = scratch.new_folder()?;
        blocking(move || {
            let file = File::create(folder.path().join(NAME));
            let copied = file.and_then(|mut file| io::copy(&mut { content }, &mut file));
            copied.map_err(|error| folder.failed(error))?;
            folder.lend().map(Self)
        })
        .await
    }

    /// For telling the JVM.
    pub fn path(&self) -> PathBuf {
        self.0.path().join(NAME)
    }

    /// What the JVM wrote.
    pub fn open(self) -> Result<File, CallError> {
        let held: Held = self.0.take_back()?;
        let failed = |error| held.failed(error);
        let file = held.open(NAME).map_err(failed)?;
        match file.metadata().map_err(failed)?.len() {
            0..=MOST_BYTES => Ok(file),
            _ => {
                let message = format!("the copy of the program has over {} GiB", MOST_BYTES >> 30);
                Err(CallError::new(ErrorKind::TooLarge, message))
            }
        }
    }
}

/// How a packed program is to enter the project.
pub struct Unpacking<'a> {
    pub name: &'a str,
    pub id: &'a str,
    /// If given, they count whatever the program says itself.
    pub origins: Option<&'a Origins>,
    pub replace: bool,
    /// Whether it is to call itself by `name` too.
    pub is_nameless: bool,
}

impl Unpacking<'_> {
    /// It is not cancelled, which would lose its work. The caller lists the programs afterwards.
    pub async fn run(self, session: &Session, packed: File) -> Result<(), CallError> {
        let Self { name, id, origins, replace, is_nameless } = self;
        let jvm = session.ghidra.jvm().await?;
        let parcel = Parcel::holding(packed, &jvm.scratch).await?;
        let args = json!({
            "program": name,
            "path": parcel.path(),
            "stamp": Entry::stamp(id, name),
            "origin": origins.map(|origins| origins.file.to_string_lossy()),
            "further_origins": origins.map(Origins::further_as_text),
            "own_name": is_nameless.then_some(name),
            "replace": replace,
        });
        let unpacked = jvm.ask::<IgnoredAny>(Request::housekeeping("unpack", args)).await;
        // The session may be a later one than its writer's.
        session.cache.forget(name);
        unpacked.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parcel_has_up_to_eight_gibibytes() {
        let open = |bytes| {
            let parcel = Parcel::empty(&Scratch::new().unwrap()).unwrap();
            File::create(parcel.path()).unwrap().set_len(bytes).unwrap();
            parcel.open().err().map(|error| error.kind)
        };
        assert_eq!([8 << 30, (8 << 30) + 1].map(open), [None, Some(ErrorKind::TooLarge)]);
    }
}
