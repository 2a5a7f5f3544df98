//! How far past each pointer parameter a function and its callees reach.
//!
//! A pointer into the stack or the globals has all the objects that follow behind it. Without this,
//! data in any of them would be followed into every function that is given the pointer.

use std::collections::HashMap;

use super::aliases::FARTHEST_FIELD;
use super::function::{Function, Id};
use super::place::{Direction, Place, Root, WINDOW};

const MOST_ROUNDS: usize = 30;
/// For a pointer that is stored or returned, whose later uses are not known.
const ESCAPED: i64 = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extent {
    /// 0 if not even the value is used. Most such are no parameters, but registers that merely last
    /// from one call to the next.
    pub bytes: i64,
    /// Whether an unknown number of bytes is written too.
    pub is_filled: bool,
}

#[derive(Default)]
pub struct Extents(HashMap<(Id, Root), Extent>);

impl Extent {
    const fn of(bytes: i64) -> Self {
        Self { bytes, is_filled: false }
    }

    fn join(self, other: Self) -> Self {
        let bytes = self.bytes.max(other.bytes).min(FARTHEST_FIELD);
        Self { bytes, is_filled: self.is_filled || other.is_filled }
    }
}

impl Extents {
    pub fn new(functions: &[Function]) -> Self {
        let mut extents = Self::default();
        for _ in 0..MOST_ROUNDS {
            let mut has_grown = false;
            for (id, function) in functions.iter().enumerate() {
                for root in function.parameters() {
                    let extent = extents.measure(function, root);
                    has_grown |= extents.0.insert((id, root), extent).unwrap_or_default() != extent;
                }
            }
            if !has_grown {
                break;
            }
        }
        extents
    }

    pub fn of(&self, id: Id, parameter: Root) -> Extent {
        self.0.get(&(id, parameter)).copied().unwrap_or_default()
    }

    /// How far past a pointer that is put in `holder` anything reaches.
    pub fn of_holder(&self, function: &Function, holder: Root) -> Extent {
        let Root::Argument(at, slot) = holder else { return Extent::of(ESCAPED) };
        let Some(site) = function.calls.get(&at) else { return Extent::default() };
        let is_modelled = site.targets.iter().any(|target| target.model.is_some());
        let least = if is_modelled || site.call.argument(slot).is_some() { WINDOW } else { 0 };
        let theirs = site.bodies().map(|callee| self.of(callee, Root::Parameter(slot)));
        theirs.fold(own(function, holder).join(Extent::of(least)), Extent::join)
    }

    fn measure(&self, function: &Function, root: Root) -> Extent {
        let pointers = function.aliases.based_on(root).iter().map(|alias| {
            let onward = self.of_holder(function, alias.holder.root);
            match first_end(&alias.base) {
                _ if onward.bytes == 0 => onward,
                Some(end) => Extent::of(end.max(WINDOW)),
                None => Extent {
                    bytes: alias.offset.saturating_add(onward.bytes).max(WINDOW),
                    ..onward
                },
            }
        });
        let values = function.moves_from(root, Direction::Forward);
        let values = values.map(|it| self.of_holder(function, it.to.root).bytes.min(WINDOW));
        pointers.chain(values.map(Extent::of)).fold(own(function, root), Extent::join)
    }
}

fn own(function: &Function, root: Root) -> Extent {
    let read = function.moves_from(root, Direction::Forward).map(|it| &it.from);
    let written = || function.moves_from(root, Direction::Back).map(|it| &it.to);
    let held = function.aliases.held_by(root).iter().map(|alias| &alias.holder);
    let ends = read.chain(written()).chain(held).filter_map(first_end);
    Extent {
        bytes: ends.map(|end| end.max(1)).max().unwrap_or(0),
        is_filled: written().any(|it| it.spans.first().is_some_and(|span| span.is_open())),
    }
}

fn first_end(place: &Place) -> Option<i64> {
    let span = place.spans.first()?;
    Some(if span.is_open() { span.start.saturating_add(WINDOW) } else { span.end })
}
