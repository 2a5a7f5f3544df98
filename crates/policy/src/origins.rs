//! Which host files the bytes of an act came from, as the acts of its call tell.

use std::collections::HashMap;

use crate::{Act, Basis, Effect, Fact, HostPath};

/// What several acts can be about: a program, or else the file of an argument.
#[derive(Eq, Hash, PartialEq)]
enum Subject<'a> {
    Program(&'a str),
    Argument(Option<&'a str>),
}

impl Act {
    /// The host file whose bytes this act reads, now or through what was made from it.
    pub fn origin(&self) -> Option<&HostPath> {
        let is_read = self.basis == Basis::Direct && self.effect == Effect::Import;
        self.path.known().filter(|_| is_read || self.basis.is_ancestry())
    }
}

#[derive(Default)]
pub(crate) struct Origins<'a>(HashMap<(Subject<'a>, Option<usize>), Vec<&'a HostPath>>);

impl<'a> Origins<'a> {
    pub(crate) fn among(acts: &'a [Act]) -> Self {
        let mut origins = Self::default();
        for act in acts {
            if let Some(path) = act.origin() {
                let known = origins.0.entry(subject(act)).or_default();
                known.extend((!known.contains(&path)).then_some(path));
            }
        }
        origins
    }

    /// `are_all` is false while more may still be found.
    pub(crate) fn of(&self, act: &'a Act, are_all: bool) -> Fact<&[&'a HostPath]> {
        match self.0.get(&subject(act)) {
            Some(origins) => Fact::Known(origins),
            None if !are_all || act.program == Fact::Open || act.path == Fact::Open => Fact::Open,
            None => Fact::Absent,
        }
    }
}

fn subject(act: &Act) -> (Subject<'_>, Option<usize>) {
    let argument = Subject::Argument(act.argument.as_deref());
    (act.program.known().map_or(argument, |name| Subject::Program(name)), act.member)
}
