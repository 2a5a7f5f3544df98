//! Where data can be, within one function.

use serde::Deserialize;

/// An operation's number in its function. 0 is the entry.
pub type Point = u32;

/// An argument's number from 0, not counting floating-point ones.
pub type Slot = u8;

/// How many bytes stand for a string, whose length is not known.
pub const WINDOW: i64 = 16;

/// The stride of a pointer from which an unknown amount is taken off.
pub const BACKWARD: i64 = -1;

/// The most pointers that are followed from a root.
const MOST_SPANS: usize = 4;

#[derive(Clone, Copy, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Back,
    Forward,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[serde(rename_all = "snake_case")]
pub enum Root {
    Stack,
    Global,
    Argv,
    Return,
    /// The second register of a result, as for a pointer and a length in one struct.
    UpperReturn,
    Constant,
    /// The address of a function.
    Code(i64),
    /// What one assignment gives a variable.
    Value(Point),
    Parameter(Slot),
    Argument(Point, Slot),
    Result(Point),
    UpperResult(Point),
    /// Where a computed call goes.
    Target(Point),
    /// What a call reads from outside the program.
    Input(Point),
}

/// Offsets from a pointer, without the end.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Span {
    pub start: i64,
    pub end: i64,
    /// What an unknown index on the way is multiplied by, or 0. See [`BACKWARD`].
    #[serde(default)]
    pub stride: i64,
}

/// A root, and a span for each pointer that is followed from it: `p->name[0]` is `p` with the spans
/// of `name` and of one byte. The stack and the globals count as pointers to offset 0.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Place {
    pub root: Root,
    pub spans: Vec<Span>,
}

impl Span {
    pub const FIRST_BYTE: Self = Self::of(1);
    pub const TEXT: Self = Self::of(WINDOW);
    /// A buffer of unknown size.
    pub const OPEN: Self = Self::of(i64::MAX);

    pub const fn of(size: i64) -> Self {
        Self::between(0, size)
    }

    pub const fn between(start: i64, end: i64) -> Self {
        Self { start, end, stride: 0 }
    }

    pub fn is_open(self) -> bool {
        self.end == i64::MAX
    }

    pub fn size(self) -> i64 {
        self.end.saturating_sub(self.start)
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.within(other).is_empty()
    }

    pub fn within(self, other: Self) -> Self {
        Self::between(self.start.max(other.start), self.end.min(other.end))
    }

    pub fn without(self, other: Self) -> impl Iterator<Item = Self> {
        let (below, above) = (Self { end: other.start, ..self }, Self { start: other.end, ..self });
        [below, above].into_iter().filter(|rest| !rest.is_empty())
    }

    /// A string that is stepped through byte by byte would otherwise be a new place at each step.
    pub fn rounded(self) -> Self {
        if self.size() < WINDOW || self.end <= 0 {
            return self;
        }
        let aligned = self.moved(-self.start.rem_euclid(4));
        match aligned.start {
            ..0 if aligned.end < WINDOW => Self::TEXT,
            ..0 => Self { start: 0, ..aligned },
            _ => aligned,
        }
    }

    pub fn moved(self, by: i64) -> Self {
        let end = if self.is_open() { self.end } else { self.end.saturating_add(by) };
        Self::between(self.start.saturating_add(by), end)
    }
}

impl Root {
    pub fn behind(self, spans: &[Span]) -> Place {
        Place { root: self, spans: spans.to_vec() }
    }
}

impl From<Root> for Place {
    fn from(root: Root) -> Self {
        root.behind(&[])
    }
}

impl Place {
    pub fn is_value(&self) -> bool {
        self.spans.is_empty()
    }

    /// Whether many unrelated objects lie behind it.
    pub fn is_frame(&self) -> bool {
        self.is_value() && matches!(self.root, Root::Stack | Root::Global)
    }

    /// Whether it is worth following. A wide pointer at an odd offset comes of mistaking one
    /// object for another.
    pub fn is_plausible(&self) -> bool {
        let is_odd = |span: &Span| span.start % 4 != 0 && span.size() >= 4;
        self.spans.len() <= MOST_SPANS && !self.spans.iter().rev().skip(1).any(is_odd)
    }

    /// Whether it is what its root points at. Farther off, it may be only a neighbour of that.
    pub fn is_near(&self) -> bool {
        self.spans.first().is_none_or(|span| span.overlaps(Span::TEXT))
    }

    /// The spans that follow `prefix`, if this may be reached through it.
    pub fn past(&self, prefix: &Self) -> Option<&[Span]> {
        let (own, rest) = self.spans.split_at_checked(prefix.spans.len())?;
        let overlap = || own.iter().zip(&prefix.spans).all(|(own, other)| own.overlaps(*other));
        (self.root == prefix.root && overlap()).then_some(rest)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.past(other).is_some_and(<[Span]>::is_empty)
    }

    pub fn then(&self, span: Span, rest: &[Span]) -> Self {
        Self { root: self.root, spans: [&self.spans, &[span][..], rest].concat() }
    }

    pub fn with_root(&self, root: Root) -> Self {
        root.behind(&self.spans)
    }

    /// What is left of it after `overwritten`, if that surely takes a part away.
    pub fn without(&self, overwritten: &Self) -> Option<Vec<Self>> {
        let ((own, path), (other, other_path)) =
            (self.spans.split_last()?, overwritten.spans.split_last()?);
        let is_hit = self.root == overwritten.root && path == other_path && own.overlaps(*other);
        is_hit.then(|| {
            own.without(*other).map(|rest| self.root.behind(path).then(rest, &[])).collect()
        })
    }
}
