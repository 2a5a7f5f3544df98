//! Telling apart the programs that have had one name. The log has only the name, and the origins.

use std::collections::{BTreeSet, HashMap};

use super::step::Thing;

#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Name {
    pub(super) team: Option<String>,
    pub(super) server: String,
    pub(super) program: String,
}

struct Bearer {
    id: usize,
    /// Of its file. None if its import is not in the log.
    sha256: Option<String>,
    origins: BTreeSet<String>,
    is_deleted: bool,
}

#[derive(Default)]
pub(super) struct Programs {
    /// The one that has the name now comes last.
    bearers: HashMap<Name, Vec<Bearer>>,
    count: usize,
    /// What each call has deleted, which `restore` can bring back.
    deleted: HashMap<String, Vec<(Name, usize)>>,
}

impl Programs {
    /// The latest that has one of `origins`, since the projects that share a log may share a name.
    pub(super) fn find(&mut self, name: &Name, origins: BTreeSet<String>) -> Thing {
        let bearers = self.bearers.get(name).map_or(&[][..], Vec::as_slice);
        let known = bearers.iter().rfind(|bearer| !bearer.origins.is_disjoint(&origins));
        match known.or(bearers.last()) {
            Some(bearer) => thing(name, bearer.id),
            None => self.import(name, None, origins),
        }
    }

    /// The same bytes under the same name are the same program.
    pub(super) fn import(
        &mut self,
        name: &Name,
        sha256: Option<String>,
        mut origins: BTreeSet<String>,
    ) -> Thing {
        let bearers = self.bearers.entry(name.clone()).or_default();
        let is_same = |bearer: &Bearer| match &bearer.sha256 {
            Some(_) => bearer.sha256 == sha256,
            None => !bearer.is_deleted && !bearer.origins.is_disjoint(&origins),
        };
        let same = bearers.iter().position(is_same).map(|at| bearers.remove(at));
        self.count += 1;
        let id = same.as_ref().map_or(self.count, |same| same.id);
        origins.extend(same.into_iter().flat_map(|same| same.origins));
        bearers.push(Bearer { id, sha256, origins, is_deleted: false });
        thing(name, id)
    }

    pub(super) fn delete(&mut self, call: &str, name: Name, program: &Thing) {
        let mut bearers = self.bearers.get_mut(&name).into_iter().flatten();
        if let Some(bearer) = bearers.find(|bearer| thing(&name, bearer.id) == *program) {
            bearer.is_deleted = true;
            self.deleted.entry(call.to_owned()).or_default().push((name, bearer.id));
        }
    }

    pub(super) fn take_back(&mut self, call: &str) {
        for (name, id) in self.deleted.remove(call).unwrap_or_default() {
            self.bearers.entry(name).or_default().sort_by_key(|bearer| bearer.id == id);
        }
    }

    /// Those that are known to come from `path` only by their origins.
    pub(super) fn of_unlogged_import(&self, path: &str) -> impl Iterator<Item = usize> {
        let unlogged = self.bearers.values().flatten().filter(|bearer| bearer.sha256.is_none());
        unlogged.filter(move |bearer| bearer.origins.contains(path)).map(|bearer| bearer.id)
    }
}

fn thing(name: &Name, id: usize) -> Thing {
    Thing::Program { program: name.program.clone(), server: name.server.clone(), id }
}
