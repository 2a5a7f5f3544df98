//! The programs that workers have analysed, and that Ghidra's project does not hold yet.

use std::collections::{BTreeMap, HashSet};
use std::io;

use guard::error::CallError;
use guard::store::Stored;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::index::identify;
use super::{Entry, ProjectFolder, Turn, Turns};

const FILE: &str = "remote.json";

#[derive(Clone, Deserialize, Serialize)]
pub struct RemoteProgram {
    /// Its key in the fleet.
    pub analysis: String,
    pub entry: Entry,
    /// False if a function does not decompile.
    pub has_all_c: bool,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct List {
    /// By name.
    programs: BTreeMap<String, RemoteProgram>,
}

impl Stored for List {
    const VERSION: u32 = 1;
}

pub struct RemotePrograms {
    folder: ProjectFolder,
    list: Mutex<List>,
    fetchers: Turns<String>,
}

impl RemotePrograms {
    pub(super) fn load(folder: &ProjectFolder) -> Result<Self, CallError> {
        let list = List::load(&folder.file(FILE));
        let list = list.map_err(|error| folder.failed(&format!("read {FILE} of"), error))?;
        let list = Mutex::new(list.unwrap_or_default());
        Ok(Self { folder: folder.clone(), list, fetchers: Turns::default() })
    }

    pub fn get(&self, name: &str) -> Option<RemoteProgram> {
        self.list.lock().programs.get(name).cloned()
    }

    pub fn analysis_of(&self, name: &str) -> Option<String> {
        self.list.lock().programs.get(name).map(|program| program.analysis.clone())
    }

    pub fn lacks_c(&self, name: &str) -> bool {
        self.list.lock().programs.get(name).is_some_and(|program| !program.has_all_c)
    }

    pub fn has(&self, name: &str) -> bool {
        self.list.lock().programs.contains_key(name)
    }

    /// Whoever fetches something of a program takes its turn here first.
    pub async fn turn_to_fetch(&self, name: &str) -> Turn {
        self.fetchers.take(name.to_owned()).await
    }

    /// Ghidra's programs and these, sorted by name.
    pub(super) fn beside(&self, mut programs: Vec<Entry>) -> Vec<Entry> {
        programs.extend(self.list.lock().programs.values().map(|program| program.entry.clone()));
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        programs.dedup_by(|later, first| later.name == first.name);
        identify(&mut programs);
        programs
    }

    /// The caller keeps other changes out. It blocks.
    pub(super) fn add(&self, program: RemoteProgram) -> Result<(), CallError> {
        let mut list = self.list.lock().clone();
        list.programs.insert(program.entry.name.clone(), program);
        self.replace(list)
    }

    /// The same holds as for [`Self::add`].
    pub(super) fn remove(&self, name: &str) -> Result<(), CallError> {
        let mut list = self.list.lock().clone();
        list.programs.remove(name);
        self.replace(list)
    }

    /// Drops those that Ghidra now has, or whose name it has. The same holds as for [`Self::add`].
    pub(super) fn make_way_for(&self, in_ghidra: &[Entry]) -> Result<(), CallError> {
        let names: HashSet<_> = in_ghidra.iter().map(|entry| entry.name.as_str()).collect();
        let stamps: HashSet<_> =
            in_ghidra.iter().filter_map(|entry| entry.stamp.as_ref()).collect();
        let is_there = |RemoteProgram { entry, .. }: &RemoteProgram| {
            names.contains(&*entry.name) || entry.stamp.iter().any(|stamp| stamps.contains(stamp))
        };
        if !self.list.lock().programs.values().any(is_there) {
            return Ok(());
        }
        let mut list = self.list.lock().clone();
        list.programs.retain(|_, program| !is_there(program));
        self.replace(list)
    }

    fn replace(&self, list: List) -> Result<(), CallError> {
        let failed = |error: io::Error| self.folder.failed(&format!("write {FILE} of"), error);
        list.save(&self.folder.file(FILE)).map_err(failed)?;
        *self.list.lock() = list;
        Ok(())
    }
}
