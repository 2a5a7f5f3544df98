//! Who reads, writes and overwrites each object.

use std::collections::{BTreeSet, HashMap};

use guard::error::CallError;

use super::instances::{Index, Instances};
use super::location::{Location, Object};
use super::pointers::Pointers;
use crate::project::Budget;
use crate::tools::auditing::flow::function::Site;
use crate::tools::auditing::flow::model::USUAL_SLOTS;
use crate::tools::auditing::flow::place::{Place, Point, Root, Slot, Span, WINDOW};
use crate::tools::auditing::flow::summary::Move;

/// The reads that are noted, in the whole program.
const MOST_READS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub enum Reader<'a> {
    Move(&'a Move),
    /// A watched call, of the text at an argument.
    Call(Point, Slot),
}

pub struct Read<'a> {
    pub instance: Index,
    pub location: Location,
    pub reader: Reader<'a>,
}

#[derive(Default)]
pub struct Accesses<'a> {
    reads: HashMap<Object, Vec<Read<'a>>>,
    read_count: usize,
    /// The offsets at which something is written, in each object that is no frame.
    fields: HashMap<Object, BTreeSet<i64>>,
    overwrites: HashMap<(Index, Object), Vec<(Point, Span)>>,
}

impl<'a> Accesses<'a> {
    pub fn new(
        instances: &Instances<'a>,
        pointers: &Pointers,
        is_watched: &dyn Fn(&Site) -> bool,
        budget: &Budget,
    ) -> Result<Self, CallError> {
        let mut accesses = Self::default();
        let mut is_single = HashMap::new();
        for instance in 0..instances.count() {
            budget.check()?;
            let function = instances.function(instance);
            let located = |place: &Place| locations(instances, pointers, instance, place);
            for step in &function.moves {
                let read = located(&step.from).into_iter().map(|it| within_global(it, instances));
                accesses.add_reads(instance, read.collect(), Reader::Move(step));
                for Location { object, span, .. } in located(&step.to) {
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
                if let ([only], Some(span)) = (through.as_slice(), place.spans.last())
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

    fn add_reads(&mut self, instance: Index, locations: Vec<Location>, reader: Reader<'a>) {
        for location in locations.into_iter().take(MOST_READS - self.read_count) {
            self.read_count += 1;
            let known = self.reads.entry(location.object).or_default();
            known.push(Read { instance, location, reader });
        }
    }

    pub fn is_full(&self) -> bool {
        self.read_count == MOST_READS
    }

    pub fn reads(&self, object: Object) -> &[Read<'a>] {
        self.reads.get(&object).map_or(&[], Vec::as_slice)
    }

    /// The bytes of an object that an instance surely replaces, and where.
    pub fn overwrites(&self, instance: Index, object: Object) -> &[(Point, Span)] {
        self.overwrites.get(&(instance, object)).map_or(&[], Vec::as_slice)
    }

    /// Where a write of unknown size must end: at the next variable, or field that has its own writes.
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

/// All that a place may be, in one instance.
pub fn locations(
    instances: &Instances,
    pointers: &Pointers,
    instance: Index,
    place: &Place,
) -> Vec<Location> {
    let Some(&span) = place.spans.last() else { return Vec::new() };
    let all = pointers.leading_to(instance, place);
    let to_data = all.filter(|it| !matches!(it.object, Object::Code(_)));
    to_data.map(|it| it.reach(span, instances)).collect()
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
