//! The list of a project's programs, stored so that reading it needs no Ghidra.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::PathBuf;

use guard::call::new_id;
use guard::error::CallError;
use guard::resolve::{Hashes, Identity, Program};
use guard::store;
use guard::store::Stored;
use policy::text::prefix;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::ProjectFolder;

const ID_DIGITS: usize = 32;

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Entry {
    pub name: String,
    /// What the engine wrote into the program as it came in: see [`Self::stamp`].
    pub(super) stamp: Option<String>,
    /// Follows from the stamps and names of all programs.
    #[serde(skip)]
    id: String,
    #[serde(flatten)]
    pub hashes: Hashes,
    pub origin: Option<PathBuf>,
    /// A list in JSON, since a program's options hold only text.
    further_origins: Option<String>,
    /// That of its file. Earlier releases did not store it.
    pub revision: Option<String>,
    /// The revision of the last edit from a journal that its file holds.
    pub(super) last_journaled: Option<String>,
}

/// Where a program's bytes came from.
#[derive(Default)]
pub struct Origins {
    /// The file that was imported.
    pub file: PathBuf,
    /// The origins of that file, its debug files, and the files that scripts have brought in.
    pub further: BTreeSet<PathBuf>,
}

impl Origins {
    /// `further`, as the engine takes it.
    pub fn further_as_text(&self) -> String {
        Value::from_iter(self.further.iter().map(|path| path.to_string_lossy())).to_string()
    }
}

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Index {
    /// The project's fingerprint from just before the programs were listed.
    pub fingerprint: String,
    pub programs: Vec<Entry>,
}

impl Entry {
    /// For a program that a worker has analysed, and that has the key `analysis`.
    pub fn remote(name: &str, id: &str, analysis: &str, hashes: Hashes, origins: &Origins) -> Self {
        Self {
            name: name.to_owned(),
            stamp: Some(Self::stamp(id, name)),
            id: id.to_owned(),
            hashes,
            origin: Some(origins.file.to_string_lossy().as_ref().into()),
            further_origins: Some(origins.further_as_text()),
            revision: Some(format!("{id}{analysis}-0")),
            last_journaled: None,
        }
    }

    pub fn new_id() -> Result<String, CallError> {
        Ok(new_id()? + &new_id()?)
    }

    /// The id of a program that has no stamp, such as one that another tool imported.
    pub fn id_by_name(name: &str) -> String {
        prefix(&hex::encode(Sha256::digest(name)), ID_DIGITS).to_owned()
    }

    /// The name in it tells the program from a copy that is made in Ghidra's GUI.
    pub fn stamp(id: &str, name: &str) -> String {
        format!("{id} {name}")
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub fn origins(&self) -> Origins {
        let further = self.further_origins.as_ref().and_then(|all| serde_json::from_str(all).ok());
        Origins {
            file: self.origin.clone().unwrap_or_default(),
            further: further.unwrap_or_default(),
        }
    }

    pub fn identity(&self) -> Identity {
        let Origins { file, mut further } = self.origins();
        further.remove(&file);
        let origins = [file].into_iter().chain(further);
        let origins = origins.filter(|origin| !origin.as_os_str().is_empty()).collect();
        Identity { id: self.id.clone(), origins }
    }

    pub fn judged(&self) -> Program {
        Program { name: self.name.clone(), identity: self.identity(), hashes: self.hashes.clone() }
    }

    pub fn stamped_id(&self) -> Option<&str> {
        self.stamped().map(|(id, _)| id)
    }

    /// A JVM is not trusted, and an id names a folder.
    fn stamped(&self) -> Option<(&str, &str)> {
        let is_id = |id: &str| id.len() == ID_DIGITS && id.bytes().all(|b| b.is_ascii_hexdigit());
        self.stamp.as_ref()?.split_once(' ').filter(|(id, _)| is_id(id))
    }
}

/// Gives each program an id of its own. Of several with one stamp, the original keeps it.
pub fn identify(programs: &mut [Entry]) {
    let mut in_order: Vec<_> = programs.iter_mut().collect();
    in_order.sort_by_key(|entry| Reverse(entry.stamped().map(|(_, name)| name == entry.name)));
    let mut taken = HashSet::new();
    for entry in in_order {
        let mut id =
            entry.stamped().map_or_else(|| Entry::id_by_name(&entry.name), |(id, _)| id.to_owned());
        while !taken.insert(id.clone()) {
            id = Entry::id_by_name(&Entry::stamp(&id, &entry.name));
        }
        entry.id = id;
    }
}

impl Stored for Index {
    const VERSION: u32 = 1;
}

impl Index {
    /// The stored index, unless it is missing, damaged, or older than the project.
    pub fn current(folder: &ProjectFolder) -> Result<Option<Self>, CallError> {
        match Self::load(&folder.file("index.json")) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                Err(folder.failed("read the index of", error))
            }
            stored => {
                // A program without an origin could not be read, which may have been a passing failure.
                let mut index = stored.ok().flatten().filter(|index| {
                    index.fingerprint == folder.fingerprint()
                        && index.programs.iter().all(|entry| entry.origin.is_some())
                });
                index.iter_mut().for_each(|index| identify(&mut index.programs));
                Ok(index)
            }
        }
    }

    /// Also writes the plain list of names that ghidra-headless-mcp reads.
    pub fn store(&self, folder: &ProjectFolder) -> io::Result<()> {
        let names: Vec<_> = self.programs.iter().map(|program| &program.name).collect();
        store::replace(&folder.file("programs.json"), &serde_json::to_vec_pretty(&names)?)?;
        self.save(&folder.file("index.json"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids<const N: usize>(programs: [(&str, Option<String>); N]) -> [String; N] {
        let entry =
            |(name, stamp)| Entry::deserialize(serde_json::json!({"name": name, "stamp": stamp}));
        let mut programs = programs.map(entry).map(Result::unwrap);
        identify(&mut programs);
        programs.map(|entry| entry.id)
    }

    #[test]
    fn an_id_follows_a_renamed_program_and_not_its_copy() {
        let id = Entry::new_id().unwrap();
        let stamp = Some(Entry::stamp(&id, "fw"));
        assert_eq!(ids([("renamed", stamp.clone())]), [id.as_str()]);
        let [copy, original] = ids([("copy", stamp.clone()), ("fw", stamp)]);
        assert!(original == id && copy != id);
    }

    #[test]
    fn a_stamp_that_could_lead_to_another_folder_is_none() {
        let by_name = Entry::id_by_name("fw");
        assert_eq!(ids([("fw", Some(format!("{:.<32} fw", "../")))]), [by_name.as_str()]);
        assert_eq!(ids([("fw", None)]), [by_name]);
    }
}
