//! Bytes of an object, whatever leads to them.

use super::instances::{Index, Instances};
use crate::tools::auditing::flow::place::{BACKWARD, Root, Span, WINDOW};

/// How many elements an array of structs is taken to have at least, and at most.
const FEWEST_ELEMENTS: i64 = 3;
const MOST_ELEMENTS: i64 = 32;
/// How many pointers into one object a set may have, unless that is a frame.
const MOST_OFFSETS: usize = 6;

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Object {
    Globals,
    Frame(Index),
    /// What code that is not followed, such as `malloc`, has put so many pointers behind a root.
    Made(Index, Root, usize),
    /// The function at this address.
    Code(i64),
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Pointer {
    pub object: Object,
    pub offset: i64,
    /// Any multiple of this may be added.
    pub stride: i64,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Location {
    pub object: Object,
    pub span: Span,
    /// If it is in some element of an array: the size of one, and where the array ends.
    pub array: Option<(i64, i64)>,
}

impl Object {
    /// Whether it is really many variables, side by side.
    pub fn is_frame(self) -> bool {
        matches!(self, Self::Globals | Self::Frame(_))
    }

    /// Where the next variable after the one at `start` seems to begin.
    pub fn next_variable(self, start: i64, instances: &Instances) -> Option<i64> {
        let (index, frame) = match self {
            Self::Globals => (0, Root::Global),
            Self::Frame(index) => (index, Root::Stack),
            _ => return None,
        };
        instances.graph.next_object(instances.function(index), frame, start)
    }
}

impl From<Object> for Pointer {
    fn from(object: Object) -> Self {
        Self { object, offset: 0, stride: 0 }
    }
}

impl Pointer {
    /// To go back by an unknown amount is how a generic container gets from a link to its element.
    pub fn moved(self, by: i64, stride: i64) -> Self {
        let is_to_start = stride == BACKWARD && !self.object.is_frame();
        let from = if is_to_start { 0 } else { self.offset };
        let stride = self.stride.max(stride.saturating_abs());
        Self { offset: from.saturating_add(by), stride, ..self }
    }

    /// What it adds to a set that has `known`. `before` gives what it was when it last left that
    /// set.
    pub fn among(
        self,
        known: impl Iterator<Item = Self> + Clone,
        before: impl FnOnce() -> Option<Self>,
    ) -> Option<Self> {
        let alike = known.filter(|it| it.object == self.object);
        let is_new = |new: &Self| !alike.clone().any(|it| it.is_like(*new));
        if alike.clone().next().is_none() {
            return Some(self);
        } else if !is_new(&self) || self.is_crowded_out(alike.clone()) {
            return None;
        }
        let distance = |other: &Self| self.offset.saturating_sub(other.offset).saturating_abs();
        // A lexer would otherwise have a pointer for each length of token.
        let close = alike.clone().find(|it| distance(it) % 4 != 0 && distance(it) < WINDOW);
        // One that comes round with another offset is being stepped through an array.
        let stepped =
            || before().map(|old| Self { stride: distance(&old).max(self.stride), ..old });
        let merged = close.map(|it| Self { stride: 1, ..it }).or_else(stepped);
        Some(merged.unwrap_or(self)).filter(is_new)
    }

    /// Whether a set that has `known` lacks it, and has no room for it.
    pub fn is_crowded_out(self, known: impl Iterator<Item = Self> + Clone) -> bool {
        let mut alike = known.filter(|it| it.object == self.object);
        !self.object.is_frame()
            && alike.clone().count() >= MOST_OFFSETS
            && !alike.any(|it| it.is_like(self))
    }

    fn is_like(self, other: Self) -> bool {
        self.offset == other.offset && (self.stride == 0) == (other.stride == 0)
    }

    /// Whether no other variable on the stack has its address taken, up to so many bytes on.
    pub fn has_room(self, bytes: i64, instances: &Instances) -> bool {
        let Object::Frame(index) = self.object else { return true };
        let mut taken = instances.function(index).aliases.based_on(Root::Stack).iter();
        !taken.any(|it| {
            it.base.is_frame() && (1..=bytes).contains(&it.offset.saturating_sub(self.offset))
        })
    }

    /// Where a pointer is kept. What steps by less than whole pointers is in no array of them.
    pub fn slot(self, span: Span, instances: &Instances) -> Location {
        let location = self.reach(span, instances);
        Location {
            array: location.array.filter(|(stride, _)| stride % instances.word == 0),
            ..location
        }
    }

    pub fn reach(self, given: Span, instances: &Instances) -> Location {
        let Self { object, offset, stride } = self.moved(0, given.stride);
        let mut span = given.moved(offset);
        let size = span.size();
        // The engine has already widened what it saw to be in an array of numbers or pointers.
        if given.stride == 0 && stride == size && size <= 8 {
            span.end = span.start.saturating_add(WINDOW.max(4 * size));
        } else if given.stride == 1 && size > WINDOW {
            // A wide access with so small a stride is to a field, in elements of unknown size.
            span.end = span.start.saturating_add(size / 4);
        }
        let after = |elements: i64| span.start.saturating_add(stride.saturating_mul(elements));
        let end = || {
            let next = object.next_variable(after(FEWEST_ELEMENTS - 1), instances);
            next.unwrap_or(i64::MAX).clamp(after(FEWEST_ELEMENTS), after(MOST_ELEMENTS))
        };
        // The end of an array of numbers or pointers is not known if it is one field among others.
        let is_array =
            stride > span.size() || stride >= 4 && (object.is_frame() || span.start <= 0);
        Location { object, span, array: is_array.then(|| (stride, end())) }
    }
}

impl Location {
    /// Which of the bytes of `other` it has, counted from their start.
    pub fn part_of(&self, other: &Self) -> Option<Span> {
        let own = if self.span.overlaps(other.span) {
            self.span
        } else if self.span.start < other.span.start {
            self.span.moved(self.distance_to(other.span)?)
        } else {
            self.span.moved(-other.distance_to(self.span)?)
        };
        Some(own.within(other.span).moved(other.span.start.saturating_neg()))
    }

    /// How far off the element is in which it overlaps `later`.
    fn distance_to(&self, later: Span) -> Option<i64> {
        let (stride, _) = self.array.filter(|&(_, end)| later.start < end)?;
        let gap = later.start.checked_sub(self.span.start)?;
        let nearest = gap - gap.checked_rem(stride)?;
        let both = [nearest, nearest.saturating_add(stride)];
        both.into_iter().find(|&by| self.span.moved(by).overlaps(later))
    }
}
