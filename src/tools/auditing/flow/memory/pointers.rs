//! Sets of pointers, and the rules by which each fills others.

use std::collections::{HashMap, HashSet, VecDeque};
use std::iter::successors;

use super::instances::{Index, Instances};
use super::location::{Location, Object, Pointer};
use crate::tools::auditing::flow::place::{Place, Point, Root, Span};

/// Once it is spent, some pointers stay unknown. That loses flows, and adds no false ones.
const MOST_WORK: usize = 1_500_000;
/// So many comparisons of two locations count as one unit of work.
pub const COMPARISONS_PER_WORK: usize = 32;
/// In one set.
const MOST_POINTERS: usize = 64;
/// How many copies back a pointer is traced.
const LONGEST_WAY: usize = 64;

/// An index into the sets.
pub type Node = usize;

/// What is done with each pointer of a set.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Rule {
    Copy {
        to: Node,
        offset: i64,
        stride: i64,
    },
    Load {
        span: Span,
        to: Node,
    },
    /// The same, unless the span lies in the next variable.
    LoadIfInside {
        span: Span,
        to: Node,
    },
    Store {
        span: Span,
        from: Node,
    },
    Call {
        caller: Index,
        at: Point,
    },
}

/// A set, and the index of a pointer in it.
pub type Member = (Node, usize);

#[derive(Default)]
struct Set {
    /// Each with the one that it was copied from.
    pointers: Vec<(Pointer, Option<Member>)>,
    rules: Vec<Rule>,
    /// The line that stores it, if it is on its way into memory.
    line: Option<(Index, Point)>,
    /// Where it lies, if it is what is written in a frame.
    address: Option<Pointer>,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Side {
    Read,
    Written,
}

#[derive(Default)]
pub struct Pointers {
    sets: Vec<Set>,
    roots: HashMap<(Index, Root), Node>,
    loads: HashMap<(Node, Span), Node>,
    cells: HashMap<(Location, Side), Node>,
    cells_in: HashMap<(Object, Side), Vec<(Location, Node)>>,
    rules: HashSet<(Node, Rule)>,
    heads: HashSet<Pointer>,
    pending: VecDeque<(Member, Rule)>,
    /// Whether a set has had no room for a pointer.
    has_refused: bool,
    /// The lines that copy more than is followed, each with the pointers in the rest.
    uncopied: Vec<(Index, Point, Node)>,
    work: usize,
}

impl Rule {
    pub fn copy(to: Node) -> Self {
        Self::Copy { to, offset: 0, stride: 0 }
    }
}

impl Pointers {
    pub fn new_set(&mut self) -> Node {
        self.sets.push(Set::default());
        self.sets.len() - 1
    }

    pub fn new_set_stored_at(&mut self, instance: Index, at: Point) -> Node {
        self.sets.push(Set { line: Some((instance, at)), ..Set::default() });
        self.sets.len() - 1
    }

    /// Notes that a line copies this span behind a set's pointers, and that no rule does.
    pub fn leave_uncopied(&mut self, instance: Index, at: Point, from: Node, span: Span) {
        let to = self.new_set();
        self.add_rule(from, Rule::Load { span, to });
        self.uncopied.push((instance, at, to));
    }

    /// The lines that copy a pointer which is not followed.
    pub fn dropping_copies(&self) -> impl Iterator<Item = (Index, Point)> {
        let dropping = self.uncopied.iter().filter(|&&(.., rest)| self.member((rest, 0)).is_some());
        dropping.map(|&(instance, at, _)| (instance, at))
    }

    /// The lines that stored a pointer on its way to its set, the first one first.
    pub fn stores_of(&self, member: Member) -> Vec<(Index, Point)> {
        let way = self.way(Some(member));
        let mut lines = Vec::from_iter(way.filter_map(|(node, _)| self.sets.get(node)?.line));
        lines.reverse();
        lines
    }

    /// The set of what is held at these spans behind a root.
    pub fn node(&mut self, instance: Index, root: Root, spans: &[Span]) -> Node {
        let start = self.root(instance, root);
        spans.iter().fold(start, |from, &span| {
            self.loads.get(&(from, span)).copied().unwrap_or_else(|| {
                let to = self.new_set();
                self.loads.insert((from, span), to);
                self.add_rule(from, Rule::Load { span, to });
                to
            })
        })
    }

    fn root(&mut self, instance: Index, root: Root) -> Node {
        if let Some(&known) = self.roots.get(&key(instance, root)) {
            return known;
        }
        let node = self.new_set();
        self.roots.insert(key(instance, root), node);
        let object = match root {
            Root::Stack => Object::Frame(instance),
            Root::Global => Object::Globals,
            Root::Code(entry) => Object::Code(entry),
            _ => return node,
        };
        self.add(node, object.into(), None);
        node
    }

    /// The pointers through which a place's last span is reached, if [`Self::node`] was asked for
    /// them.
    pub fn leading_to(
        &self,
        instance: Index,
        place: &Place,
    ) -> impl Iterator<Item = (Pointer, Member)> {
        let node = place.spans.split_last().and_then(|(_, path)| {
            let root = *self.roots.get(&key(instance, place.root))?;
            path.iter().try_fold(root, |from, &span| self.loads.get(&(from, span)).copied())
        });
        let members = node.into_iter().flat_map(|node| (0..).map(move |index| (node, index)));
        let all = members.map_while(|member| Some((self.member(member)?.0, member)));
        let offset = place.spans.last().map_or(0, |span| span.start);
        all.filter(move |&(pointer, _)| !self.is_before_head(pointer, offset))
    }

    pub fn add_rule(&mut self, node: Node, rule: Rule) {
        if self.work < MOST_WORK
            && self.rules.insert((node, rule))
            && let Some(set) = self.sets.get_mut(node)
        {
            set.rules.push(rule);
            self.work += 1 + set.pointers.len();
            self.pending.extend((0..set.pointers.len()).map(|index| ((node, index), rule)));
        }
    }

    pub fn add(&mut self, node: Node, pointer: Pointer, from: Option<Member>) {
        let Some(pointer) = self.admitted(node, pointer, from) else {
            let known = self.sets.get(node).map_or(&[][..], |it| &it.pointers);
            self.has_refused |= known.len() >= MOST_POINTERS
                || pointer.is_crowded_out(known.iter().map(|&(it, _)| it));
            return;
        };
        let Some(set) = self.sets.get_mut(node) else { return };
        let member = (node, set.pointers.len());
        set.pointers.push((pointer, from));
        self.heads.extend(set.address.filter(|address| *address == pointer));
        self.work += set.rules.len();
        self.pending.extend(set.rules.iter().map(|&rule| (member, rule)));
    }

    fn admitted(&self, node: Node, new: Pointer, from: Option<Member>) -> Option<Pointer> {
        let known = &self.sets.get(node)?.pointers;
        if known.len() >= MOST_POINTERS || self.work >= MOST_WORK {
            return None;
        }
        let before = || Some(self.member(self.way(from).find(|&(set, _)| set == node)?)?.0);
        new.among(known.iter().map(|&(it, _)| it), before)
    }

    /// A pointer, the one that it was copied from, and so on back.
    fn way(&self, last: Option<Member>) -> impl Iterator<Item = Member> {
        successors(last, |&it| self.member(it)?.1).take(LONGEST_WAY)
    }

    /// A circular list starts as a link to itself. No element lies around that link, though the
    /// code that walks the list seems to take it for one.
    fn is_before_head(&self, pointer: Pointer, offset: i64) -> bool {
        offset < 0 && self.heads.contains(&pointer)
    }

    fn member(&self, (node, index): Member) -> Option<&(Pointer, Option<Member>)> {
        self.sets.get(node)?.pointers.get(index)
    }

    pub fn is_spent(&self) -> bool {
        self.work >= MOST_WORK
    }

    pub fn is_whole(&self) -> bool {
        !self.is_spent() && !self.has_refused
    }

    pub fn is_cut_short(&self) -> bool {
        self.is_spent() || self.sets.iter().any(|it| it.pointers.len() >= MOST_POINTERS)
    }

    pub fn is_settled(&self) -> bool {
        self.pending.is_empty()
    }

    /// Applies one rule to one pointer. Gives a call, and an address that it has been found to go
    /// to.
    pub fn step(&mut self, instances: &Instances) -> Option<(Index, Point, i64)> {
        let (member, rule) = self.pending.pop_front()?;
        let &(pointer, _) = self.member(member)?;
        match (rule, pointer.object) {
            (Rule::Call { caller, at }, Object::Code(entry)) => return Some((caller, at, entry)),
            (Rule::Copy { to, .. }, Object::Code(_)) => self.add(to, pointer, None),
            (Rule::Call { .. }, _) | (_, Object::Code(_)) => {}
            (
                Rule::Copy { offset, .. } | Rule::Load { span: Span { start: offset, .. }, .. },
                _,
            ) if self.is_before_head(pointer, offset) => {}
            (Rule::Copy { to, offset, stride }, _) => {
                self.add(to, pointer.moved(offset, stride), Some(member));
            }
            (Rule::LoadIfInside { span, .. }, _) if !pointer.has_room(span.start, instances) => {}
            (Rule::Load { span, to } | Rule::LoadIfInside { span, to }, _) => {
                let cell = self.cell(pointer.slot(span, instances), Side::Read);
                self.add_rule(cell, Rule::copy(to));
            }
            (Rule::Store { span, from }, _) => {
                let cell = self.cell(pointer.slot(span, instances), Side::Written);
                self.add_rule(from, Rule::copy(cell));
            }
        }
        None
    }

    /// What is read at a location is what is written at any that overlaps it.
    fn cell(&mut self, location: Location, side: Side) -> Node {
        if let Some(&known) = self.cells.get(&(location, side)) {
            return known;
        }
        let node = self.sets.len();
        let address = Pointer::from(location.object).moved(location.span.start, 0);
        let address = (side == Side::Written && location.object.is_frame()).then_some(address);
        self.sets.push(Set { address, ..Set::default() });
        self.cells.insert((location, side), node);
        self.cells_in.entry((location.object, side)).or_default().push((location, node));
        let facing = if side == Side::Read { Side::Written } else { Side::Read };
        let others =
            self.cells_in.get(&(location.object, facing)).filter(|_| self.work < MOST_WORK);
        let others = others.map_or(&[][..], Vec::as_slice);
        self.work += others.len() / COMPARISONS_PER_WORK;
        let met = others.iter().filter(|(other, _)| location.part_of(other).is_some());
        for other in Vec::from_iter(met.map(|&(_, other)| other)) {
            let (from, to) = if side == Side::Read { (other, node) } else { (node, other) };
            self.add_rule(from, Rule::copy(to));
        }
        node
    }
}

/// Some roots are the same in every instance.
fn key(instance: Index, root: Root) -> (Index, Root) {
    let is_common = matches!(root, Root::Global | Root::Argv | Root::Code(_));
    (if is_common { 0 } else { instance }, root)
}
