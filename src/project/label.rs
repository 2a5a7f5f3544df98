//! Whose history a folder holds. That outlasts the program, so that rules about where it came from
//! go on protecting what is kept of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use guard::error::CallError;
use guard::resolve;
use guard::resolve::Identity;
use guard::store::{Stored, private_folder};
use serde::{Deserialize, Serialize};

use super::history::Ledger;
use super::store::{Entry, ProjectFolder, RemoteProgram};

const FILE: &str = "program.json";

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Label {
    /// The program's latest name.
    name: String,
    /// Of the files that were imported. Earlier releases did not store them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub source_md5s: BTreeSet<String>,
    /// Of every program that the folder's records and snapshots tell of.
    pub origins: BTreeSet<PathBuf>,
    /// The keys under which workers keep those programs.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub analyses: BTreeSet<String>,
}

impl Stored for Label {
    const VERSION: u32 = 1;
}

/// To be called before anything of `program` goes into its history.
pub fn keep(
    project: &ProjectFolder,
    name: &str,
    program: &Identity,
    source_md5: Option<String>,
) -> Result<(), CallError> {
    amend(project, name, &program.id, |label| {
        label.origins.extend(program.origins.iter().cloned());
        label.source_md5s.extend(source_md5);
    })
}

/// To be called before a worker's analysis becomes the program.
pub fn keep_remote(project: &ProjectFolder, program: &RemoteProgram) -> Result<(), CallError> {
    let Identity { id, origins } = program.entry.identity();
    amend(project, &program.entry.name, &id, |label| {
        label.origins.extend(origins);
        label.analyses.insert(program.analysis.clone());
    })
}

fn amend(
    project: &ProjectFolder,
    name: &str,
    id: &str,
    add: impl FnOnce(&mut Label),
) -> Result<(), CallError> {
    let folder = project.history(id);
    let file = folder.join(FILE);
    let old = Label::load(&file).map_err(|error| CallError::failed_on("read", &file, error))?;
    let mut new = Label { name: name.to_owned(), ..old.clone().unwrap_or_default() };
    add(&mut new);
    if old.as_ref() == Some(&new) {
        return Ok(());
    }
    let saved = private_folder(&folder).and_then(|()| new.save(&file));
    saved.map_err(|error| CallError::failed_on("write", &file, error))
}

/// The history of the program with this name, or else of the last one that had it.
pub fn history_named(
    project: &ProjectFolder,
    name: &str,
    programs: &[resolve::Program],
) -> Result<Option<Identity>, CallError> {
    let live = programs
        .iter()
        .find(|program| program.name == name)
        .map(|program| program.identity.clone());
    let last_changed = |id: &String| (Ledger::new(project.history(id)).last_changed(), id.clone());
    let last = || former(project, name, programs).into_iter().max_by_key(last_changed);
    let last = || Some(Identity { id: last()?, origins: Vec::new() });
    let Some(Identity { id, origins }) = live.or_else(last) else { return Ok(None) };
    let all = BTreeSet::from_iter(read(project, &id)?.origins.into_iter().chain(origins));
    Ok(Some(Identity { id, origins: all.into_iter().collect() }))
}

/// That of the history with this id. It is empty if there is none.
pub fn read(project: &ProjectFolder, id: &str) -> Result<Label, CallError> {
    let label = Label::load(&project.history(id).join(FILE));
    label
        .map(Option::unwrap_or_default)
        .map_err(|error| CallError::failed("read whose history it is", error))
}

/// The ids of the deleted programs that had this name. A history from before there were labels goes
/// by the hash of its program's name.
pub fn former(project: &ProjectFolder, name: &str, programs: &[resolve::Program]) -> Vec<String> {
    let by_name = Entry::id_by_name(name);
    let folders = fs::read_dir(project.history("")).into_iter().flatten().flatten();
    let former = folders.filter_map(|folder| {
        let id = folder.file_name().into_string().ok()?;
        let label = Label::load(&folder.path().join(FILE)).ok().flatten();
        let was_named = label.map_or(id == by_name, |label| label.name == name);
        let is_gone = programs.iter().all(|program| program.identity.id != id);
        (was_named && is_gone).then_some(id)
    });
    former.collect()
}
