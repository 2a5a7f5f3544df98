//! The other names of a place, given the pointers that a function stores.
//!
//! After `s.name = buffer`, the bytes of `buffer` are also those behind `s.name`. Data is kept under
//! the names that it [lies at](Aliases::objects), and is looked for under all that
//! [lead to it](Aliases::names). Going only one way at a time keeps two buffers apart, though one
//! pointer holds each in turn.

use std::collections::HashMap;

use super::place::{Place, Point, Root, Span};
use super::summary::Alias;

/// The largest object on the stack or among the globals that a pointer is taken to reach across.
pub const FARTHEST_FIELD: i64 = 8192;
/// The most names of one place that lead on to more.
const MOST_NAMES: usize = 48;
/// In one function.
const MOST_DERIVED: usize = 500;

#[derive(Default)]
pub struct Aliases {
    by_base: HashMap<Root, Vec<Alias>>,
    by_holder: HashMap<Root, Vec<Alias>>,
    derived: usize,
}

pub struct Name {
    pub place: Place,
    /// Where the pointers that give it this name are stored.
    pub via: Vec<Point>,
}

impl Aliases {
    pub fn add(&mut self, alias: Alias) {
        let same_holder = self.by_holder.entry(alias.holder.root).or_default();
        let is_known = |it: &Alias| {
            (&it.holder, &it.base, it.offset) == (&alias.holder, &alias.base, alias.offset)
                && it.is_exact() == alias.is_exact()
        };
        if alias.holder != alias.base && !same_holder.iter().any(is_known) {
            same_holder.push(alias.clone());
            self.by_base.entry(alias.base.root).or_default().push(alias);
        }
    }

    /// Whether another alias may be worked out from those that are known. In a linked structure each
    /// leads to more.
    pub fn may_derive(&mut self) -> bool {
        self.derived += 1;
        self.derived <= MOST_DERIVED
    }

    /// `extents` are in the order of [`Self::based_on`].
    pub fn limit(&mut self, root: Root, extents: Vec<Option<i64>>) {
        let aliases = self.by_base.get_mut(&root).into_iter().flatten();
        aliases.zip(extents).for_each(|(alias, extent)| alias.extent = extent);
    }

    pub fn bases(&self) -> Vec<Root> {
        self.by_base.keys().copied().collect()
    }

    pub fn held_by(&self, root: Root) -> &[Alias] {
        self.by_holder.get(&root).map_or(&[], Vec::as_slice)
    }

    pub fn based_on(&self, root: Root) -> &[Alias] {
        self.by_base.get(&root).map_or(&[], Vec::as_slice)
    }

    /// The place itself, and each way to it through a stored pointer.
    pub fn names(&self, place: &Place) -> Vec<Name> {
        closure(place, |place, found| {
            for alias in self.based_on(place.root).iter().filter(|it| it.extent != Some(0)) {
                let Some((span, rest)) = place.past(&alias.base).and_then(<[Span]>::split_first)
                else {
                    continue;
                };
                let mut span = span.moved(alias.offset.saturating_neg());
                if alias.base.is_frame() {
                    span = span.within(Span::OPEN);
                }
                if !span.is_empty()
                    && (-FARTHEST_FIELD..alias.extent.unwrap_or(FARTHEST_FIELD))
                        .contains(&span.start)
                {
                    found(alias.holder.then(span.rounded(), rest), alias.at);
                }
            }
        })
    }

    /// The place itself, and what the pointers on the way to it point at.
    pub fn objects(&self, place: &Place) -> Vec<Name> {
        let mut objects = closure(place, |place, found| {
            for alias in self.held_by(place.root) {
                if let Some((span, rest)) =
                    place.past(&alias.holder).and_then(<[Span]>::split_first)
                {
                    let span = span.moved(alias.offset);
                    let span = if alias.base.is_frame() { span } else { span.rounded() };
                    found(alias.base.then(span, rest), alias.at);
                }
            }
        });
        objects.retain(|name| name.place.is_value() || !is_passing(name.place.root));
        objects
    }

    /// The one object that an argument's memory surely is.
    pub fn only_object(&self, place: &Place) -> Option<Place> {
        match (self.held_by(place.root), place.spans.as_slice()) {
            ([only], [span]) if only.is_exact() => {
                Some(only.base.then(span.moved(only.offset), &[]))
            }
            _ => None,
        }
    }
}

/// Such a root only hands a pointer to another function.
fn is_passing(root: Root) -> bool {
    matches!(root, Root::Argument(..) | Root::Return)
}

fn closure(place: &Place, step: impl Fn(&Place, &mut dyn FnMut(Place, Point))) -> Vec<Name> {
    let mut names = vec![Name { place: place.clone(), via: Vec::new() }];
    let mut leading_on = vec![(place.clone(), Vec::new())];
    for index in 0..MOST_NAMES {
        let Some((place, via)) = leading_on.get(index).cloned() else { break };
        step(&place, &mut |place, at| {
            let has_room = is_passing(place.root) || leading_on.len() < MOST_NAMES;
            if has_room
                && place.is_plausible()
                && leading_on.iter().all(|(known, _)| *known != place)
            {
                let via = [via.as_slice(), &[at]].concat();
                if !is_passing(place.root) {
                    leading_on.push((place.clone(), via.clone()));
                }
                names.push(Name { place, via });
            }
        });
    }
    names
}
