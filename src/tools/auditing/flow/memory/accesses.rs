//! Who reads, writes and overwrites each object.

use std::collections::{BTreeSet, HashMap, HashSet};

use guard::error::CallError;

use super::instances::{Index, Instances};
use super::location::{Location, Object};
use super::pointers::{Member, Pointers};
use crate::project::Budget;
use crate::tools::auditing::flow::blocks::{Position, Reach};
use crate::tools::auditing::flow::function::{Id, Site};
use crate::tools::auditing::flow::model::USUAL_SLOTS;
use crate::tools::auditing::flow::place::{Direction, Place, Point, Root, Slot, Span, WINDOW};
use crate::tools::auditing::flow::summary::Move;

/// The reads that are noted, in the whole program.
const MOST_READS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub enum Reader<'a> {
    Move(&'a Move),
    /// A watched call, of the text at an argument.
    Call(Point, Slot),
}

#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub instance: Index,
    pub location: Location,
    pub through: Member,
    pub reader: Reader<'a>,
}

/// Each instance's reads of a location, and which bytes they get. One that only calls a reader has
/// none.
pub type Readers<'a> = HashMap<Index, Vec<(&'a Read<'a>, Span)>>;

#[derive(Default)]
pub struct Accesses<'a> {
    reads: HashMap<Object, Vec<Read<'a>>>,
    read_count: usize,
    /// The offsets at which something is written, in each object that is no frame.
    fields: HashMap<Object, BTreeSet<i64>>,
    /// The bytes of an object that an instance surely replaces, and where.
    overwrites: HashMap<(Index, Object), Vec<(Point, Span)>>,
    /// The lines that copy a pointer which is not followed.
    dropping: HashSet<(Id, Point)>,
    /// For each line that reads memory, whether it is known to read any object.
    has_object: HashMap<(Id, Point), bool>,
}

impl<'a> Accesses<'a> {
    pub fn new(
        instances: &Instances<'a>,
        pointers: &Pointers,
        is_watched: &dyn Fn(&Site) -> bool,
        budget: &Budget,
    ) -> Result<Self, CallError> {
        let dropping = pointers.dropping_copies().map(|(it, at)| (instances.get(it).function, at));
        let mut accesses = Self { dropping: dropping.collect(), ..Self::default() };
        let mut is_single = HashMap::new();
        for instance in 0..instances.count() {
            budget.check()?;
            let function = instances.function(instance);
            let located = |place: &Place| locations(instances, pointers, instance, place);
            for step in &function.moves {
                let read = located(&step.from).into_iter();
                if !step.from.is_value() {
                    let line = (instances.get(instance).function, step.at);
                    *accesses.has_object.entry(line).or_default() |= read.len() > 0;
                }
                let read = read.map(|(it, through)| (within_global(it, instances), through));
                accesses.add_reads(instance, read.collect(), Reader::Move(step));
                for (Location { object, span, .. }, _) in located(&step.to) {
                    if !object.is_frame() {
                        accesses.fields.entry(object).or_default().insert(span.start);
                    }
                }
            }
            for (&at, site) in function.calls.iter().filter(|(_, site)| is_watched(site)) {
                let shown = site.call.arguments.iter().map(|it| it.slot);
                for slot in (0..USUAL_SLOTS).chain(shown.filter(|&slot| slot >= USUAL_SLOTS)) {
                    let text = Root::Argument(at, slot).behind(&[Span::TEXT]);
                    accesses.add_reads(instance, located(&text), Reader::Call(at, slot));
                }
            }
            for (at, place) in function.overwrites() {
                let through = Vec::from_iter(pointers.leading_to(instance, place));
                if let ([(only, _)], Some(span)) = (through.as_slice(), place.spans.last())
                    && (only.stride, span.stride) == (0, 0)
                    && *is_single
                        .entry(only.object)
                        .or_insert_with(|| is_one(instances, only.object))
                {
                    let known = accesses.overwrites.entry((instance, only.object)).or_default();
                    known.push((*at, span.moved(only.offset)));
                }
            }
        }
        Ok(accesses)
    }

    fn add_reads(
        &mut self,
        instance: Index,
        locations: Vec<(Location, Member)>,
        reader: Reader<'a>,
    ) {
        for (location, through) in locations.into_iter().take(MOST_READS - self.read_count) {
            self.read_count += 1;
            let known = self.reads.entry(location.object).or_default();
            known.push(Read { instance, location, through, reader });
        }
    }

    /// Whether data may pass a line unseen.
    pub fn misses(&self, line: &(Id, Point)) -> bool {
        self.dropping.contains(line) || self.has_object.get(line) == Some(&false)
    }

    pub fn is_full(&self) -> bool {
        self.read_count == MOST_READS
    }

    pub fn reads(&self, object: Object) -> &[Read<'a>] {
        self.reads.get(&object).map_or(&[], Vec::as_slice)
    }

    pub fn readers(&self, location: &Location, instances: &Instances) -> Readers<'_> {
        let mut readers = Readers::new();
        for read in self.reads(location.object) {
            if let Some(part) = location.part_of(&read.location) {
                readers.entry(read.instance).or_default().push((read, part));
            }
        }
        let mut pending = Vec::from_iter(readers.keys().copied());
        while let Some(index) = pending.pop() {
            let is_owner = location.object == Object::Frame(index);
            for &(caller, _) in instances.get(index).callers.iter().filter(|_| !is_owner) {
                readers.entry(caller).or_insert_with(|| {
                    pending.push(caller);
                    Vec::new()
                });
            }
        }
        readers
    }

    /// Where data lasts in an instance, and the parts of it that outlast an overwrite.
    pub fn reach(
        &self,
        index: Index,
        location: &Location,
        from: Position,
        instances: &Instances,
    ) -> (Reach, Vec<(Point, Span)>) {
        let all = self.overwrites.get(&(index, location.object)).into_iter().flatten();
        let hits = all.filter(|(_, span)| location.array.is_none() && span.overlaps(location.span));
        let barriers = Vec::from_iter(hits.clone().map(|&(at, _)| at));
        let reach = instances.function(index).blocks.reach(from, Direction::Forward, &barriers);
        let met = hits.filter(|(at, _)| reach.barriers_met.contains(at));
        let rests = met.flat_map(|&(at, span)| location.span.without(span).map(move |it| (at, it)));
        let rests = rests.collect();
        (reach, rests)
    }

    /// Where a write of unknown size must end: at the next variable, or field that has its own
    /// writes.
    pub fn end_of_room(&self, location: &Location, instances: &Instances) -> i64 {
        let Location { object, span, .. } = *location;
        let next_field =
            || self.fields.get(&object)?.range(span.start.checked_add(WINDOW)?..).next();
        let next = object.next_variable(span.start, instances).or_else(|| next_field().copied());
        next.unwrap_or(i64::MAX)
    }
}

impl Reader<'_> {
    pub fn at(self) -> Point {
        match self {
            Self::Move(step) => step.at,
            Self::Call(at, _) => at,
        }
    }
}

/// All that a place may be in one instance, each with the pointer that leads there.
pub fn locations(
    instances: &Instances,
    pointers: &Pointers,
    instance: Index,
    place: &Place,
) -> Vec<(Location, Member)> {
    let Some(&span) = place.spans.last() else { return Vec::new() };
    let all = pointers.leading_to(instance, place);
    let to_data = all.filter(|(it, _)| !matches!(it.object, Object::Code(_)));
    to_data.map(|(it, through)| (it.reach(span, instances), through)).collect()
}

/// A read of unknown size ends with its global. On the stack, the next variable may be a field.
fn within_global(mut read: Location, instances: &Instances) -> Location {
    if read.object == Object::Globals && read.span.is_open() {
        read.span.end = read.object.next_variable(read.span.start, instances).unwrap_or(i64::MAX);
    }
    read
}

/// What a call in a loop allocates stands for many objects, and a write replaces only one of them.
fn is_one(instances: &Instances, object: Object) -> bool {
    match object {
        Object::Globals | Object::Frame(_) => true,
        Object::Made(index, Root::Result(at), 0) => {
            instances.runs_once(index) && !instances.function(index).blocks.is_in_loop(at)
        }
        _ => false,
    }
}
