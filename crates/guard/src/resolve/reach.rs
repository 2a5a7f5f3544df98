//! All that a call may touch.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use policy::text::quoted;
use policy::{Act, Basis, Effect, SingleEdit};
use serde::{Deserialize, Serialize};

use super::input::{Input, Script, Upload};
use super::inventory::Identity;
use crate::error::CallError;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Reach {
    /// Host files to import, in the caller's order, with folders expanded and repeats dropped.
    pub inputs: Vec<Input>,
    pub script: Option<Script>,
    pub upload: Option<Upload>,
    /// Whether a member of a folder or of `"*"` was left out.
    pub has_skipped: bool,
    /// The edits that the tool has said it will make.
    #[serde(default)]
    pub(crate) planned: Vec<SingleEdit>,
    /// The programs that the call names or, for `"*"` and listings, those that the caller may see.
    pub(super) programs: Vec<Reached>,
    /// The names of the files that a listing may show.
    pub(super) listed: BTreeSet<String>,
    /// Each path as it was given, with where it leads.
    pub(super) paths: Vec<(String, String)>,
    /// Those of them that may be written, as given.
    exports: Vec<String>,
    replaceable: Vec<Replaceable>,
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Reached {
    pub(crate) name: String,
    pub(crate) identity: Option<Identity>,
    pub(super) effects: BTreeSet<Effect>,
}

/// Something other than a program that a call can remove or replace.
#[derive(Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Replaceable {
    /// A host file, by its path with links resolved.
    File(PathBuf),
    /// Whatever is in the way of the edit with this index.
    ByEdit(usize),
}

impl Replaceable {
    /// What a `delete` act is about. None if that is its program.
    fn of(delete: &Act) -> Option<Self> {
        if let Some(path) = delete.path.known() {
            return Some(Self::File(path.resolved.clone().unwrap_or_default().into()));
        }
        let (_, index) = delete.argument.as_ref()?.strip_suffix(']')?.rsplit_once('[')?;
        index.parse().ok().map(Self::ByEdit)
    }
}

impl Reach {
    /// The names of the programs, in the caller's order.
    pub fn programs(&self) -> impl ExactSizeIterator<Item = &str> {
        self.programs.iter().map(|program| program.name.as_str())
    }

    /// Those of them that exist, each with what it was judged as.
    pub fn identities(&self) -> impl Iterator<Item = (&str, &Identity)> {
        self.programs.iter().filter_map(|it| Some((it.name.as_str(), it.identity.as_ref()?)))
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.programs().any(|reached| reached == name)
    }

    pub fn may_list(&self, file_name: &str) -> bool {
        self.listed.contains(file_name)
    }

    /// The path that was judged in place of `given`.
    pub fn resolved(&self, given: &str) -> Result<&str, CallError> {
        let found = self.paths.iter().find(|(judged, _)| judged == given);
        found.map(|(_, to)| to.as_str()).ok_or_else(|| not_judged(given))
    }

    /// The same, if the call may write there.
    pub(crate) fn exported(&self, given: &str) -> Result<&str, CallError> {
        let is_allowed = self.exports.iter().any(|allowed| allowed == given);
        if is_allowed { self.resolved(given) } else { Err(not_judged(given)) }
    }

    pub(crate) fn program(&self, name: &str, effect: Effect) -> Option<&Reached> {
        self.programs.iter().find(|p| p.name == name && p.effects.contains(&effect))
    }

    /// The size of the file with this hash, if the call takes it in.
    pub(crate) fn size_of(&self, sha256: &str) -> Option<u64> {
        let upload = self.upload.as_ref().and_then(|upload| upload.content.as_ref());
        let inputs = self.inputs.iter().chain(upload);
        let mut files = inputs.flat_map(|input| input.neighbours.iter().chain([input]));
        files.find(|file| file.sha256 == sha256).map(|file| file.size)
    }

    pub(crate) fn may_replace(&self, what: &Replaceable) -> bool {
        self.replaceable.contains(what)
    }

    /// Makes `allowed` all that may be done.
    pub(crate) fn confine_to(&mut self, allowed: &[Act]) {
        let mut effects: HashMap<&str, BTreeSet<Effect>> = HashMap::new();
        (self.exports, self.replaceable) = Default::default();
        for act in allowed.iter().filter(|act| act.basis == Basis::Direct) {
            let written = act.path.known().filter(|_| act.effect == Effect::Export);
            self.exports.extend(written.map(|path| path.given.clone()));
            match (act.effect == Effect::Delete).then(|| Replaceable::of(act)).flatten() {
                Some(other) => self.replaceable.push(other),
                None if let Some(program) = act.program.known() => {
                    effects.entry(program).or_default().insert(act.effect);
                }
                None => {}
            }
        }
        for program in &mut self.programs {
            program.effects = effects.remove(program.name.as_str()).unwrap_or_default();
        }
        self.programs.retain(|program| !program.effects.is_empty());
    }

    /// Leaves out the file of an act that a policy has skipped.
    pub(crate) fn skip(&mut self, act: &Act) {
        self.has_skipped = true;
        let Some(path) = act.path.known().filter(|_| !act.basis.is_ancestry()) else { return };
        let stays = |input: &Input| {
            [&input.path, &input.listed_as].iter().all(|known| {
                let known = known.to_string_lossy();
                known != path.given && Some(known.as_ref()) != path.resolved.as_deref()
            })
        };
        self.inputs.retain(stays);
        self.inputs.iter_mut().for_each(|input| input.neighbours.retain(stays));
    }

    pub(crate) fn take_files(&mut self) -> Vec<OwnedFd> {
        self.files().filter_map(|file| file.take().map(OwnedFd::from)).collect()
    }

    /// The reverse of [`Self::take_files`]. A file out of place is caught by its hash.
    pub(crate) fn put_files(&mut self, files: Vec<OwnedFd>) {
        self.files().zip(files).for_each(|(place, file)| *place = Some(file.into()));
    }

    fn files(&mut self) -> impl Iterator<Item = &mut Option<File>> {
        let upload = self.upload.as_mut().and_then(|upload| upload.content.as_mut());
        self.inputs.iter_mut().chain(upload).flat_map(|Input { file, neighbours, .. }| {
            [file].into_iter().chain(neighbours.iter_mut().map(|neighbour| &mut neighbour.file))
        })
    }
}

fn not_judged(given: &str) -> CallError {
    CallError::denied(format!("{} was not judged", quoted(given)))
}
