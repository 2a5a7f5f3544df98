//! Where one source's data goes, from value to value and from each write to the reads that follow.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use guard::error::CallError;

use super::accesses::{Read, Reader, Readers, locations};
use super::instances::Index;
use super::location::{Location, Object};
use super::pointers::{COMPARISONS_PER_WORK, Member};
use super::solved::Memory;
use crate::project::Budget;
use crate::tools::auditing::flow::blocks::{Position, Reach};
use crate::tools::auditing::flow::function::Id;
use crate::tools::auditing::flow::place::{Direction, Place, Point, Root, Span, WINDOW};
use crate::tools::auditing::flow::search::{Arrival, Way};
use crate::tools::auditing::flow::summary::Move;
use crate::tools::auditing::flow::trail::{Trail, Trails};

const MOST_WORK: usize = 1_000_000;
/// The reads that are kept for all locations together.
const MOST_KEPT: usize = 1_000_000;
const BLOCKS_PER_WORK: usize = 4;
/// The largest element that a container is taken to copy, if the size is not known.
const LARGEST_ELEMENT: i64 = 256;

/// Where input starts, and the line that is its first step.
pub type Seed = (Id, Place, Position, Option<Point>);

/// What one source's data gets to.
#[derive(Default)]
pub struct Reached {
    pub arrivals: Vec<Arrival>,
    pub trails: Trails,
    /// Whether a limit was met, here or in working out what the pointers point at.
    pub is_cut_short: bool,
    /// The functions in which it was followed to the end: those under `main`, unless a limit was
    /// met.
    pub(super) exhausted: HashSet<Id>,
    /// The lines that write it through a pointer of which no object is known.
    pub(super) lost: HashSet<(Id, Point)>,
}

impl Memory<'_> {
    pub fn spread(&self, seeds: &[Seed], budget: &Budget) -> Result<Reached, CallError> {
        Spread::new(self).run(seeds, budget)
    }
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Data {
    Value(Root),
    /// Written in this instance or below it, so that its callers have yet to learn of it.
    Written(Location, Position),
    /// There since before the instance was called.
    Given(Location, Position),
}

struct Spread<'a> {
    memory: &'a Memory<'a>,
    pending: VecDeque<(Index, Data, Trail)>,
    seen: HashSet<(Index, Data)>,
    /// The moves, by their addresses, that have been taken in each instance.
    taken: HashSet<(Index, *const Move)>,
    /// Where each location is already known to hold what has been written.
    covered: HashMap<(Index, Location), Vec<Reach>>,
    /// Whether a write is known to go anywhere. A call has one for each argument that it fills.
    has_object: HashMap<(Index, Position, Option<Root>), bool>,
    readers: HashMap<Location, Rc<Readers<'a>>>,
    kept: usize,
    work: usize,
    trails: Trails,
    arrivals: Vec<Arrival>,
}

impl<'a> Spread<'a> {
    fn new(memory: &'a Memory<'a>) -> Self {
        let (pending, seen, taken, covered, has_object, readers, kept, work, trails, arrivals) =
            Default::default();
        Self {
            memory,
            pending,
            seen,
            taken,
            covered,
            has_object,
            readers,
            kept,
            work,
            trails,
            arrivals,
        }
    }

    fn run(mut self, seeds: &[Seed], budget: &Budget) -> Result<Reached, CallError> {
        for (function, place, position, line) in seeds {
            budget.check()?;
            for &index in self.memory.instances.of(*function) {
                let trail = self.trails.extend(Trail::default(), *function, line.as_slice());
                self.put(index, place, *position, trail);
            }
        }
        while let Some((index, data, trail)) = self.pending.pop_front()
            && self.work < MOST_WORK
        {
            budget.check()?;
            match data {
                Data::Value(root) => self.follow_value(index, root, trail),
                Data::Written(location, position) => {
                    self.follow_write(index, location, position, trail);
                }
                Data::Given(location, position) => {
                    self.follow(index, location, position, Data::Given, trail);
                }
            }
        }
        let Memory { instances, pointers, accesses } = self.memory;
        let is_cut_short = self.work >= MOST_WORK || accesses.is_full();
        let known = (0..instances.under_main).filter(|_| !is_cut_short);
        let exhausted = known.map(|index| instances.get(index).function).collect();
        let lost = self.has_object.into_iter().filter_map(|write| match write {
            ((index, Position::Past(at), _), false) => Some((instances.get(index).function, at)),
            _ => None,
        });
        let (arrivals, trails) = (self.arrivals, self.trails);
        let is_cut_short = is_cut_short || instances.is_full() || pointers.is_spent();
        Ok(Reached { arrivals, trails, is_cut_short, exhausted, lost: lost.collect() })
    }

    /// `line` is the step that takes the data there.
    fn add(&mut self, index: Index, data: Data, trail: Trail, line: Option<(Index, Point)>) {
        self.work += 1;
        if self.work < MOST_WORK && self.seen.insert((index, data)) {
            let trail = line.map_or(trail, |(index, at)| self.via(index, at, trail));
            self.pending.push_back((index, data, trail));
        }
    }

    fn via(&mut self, index: Index, at: Point, trail: Trail) -> Trail {
        self.trails.extend(trail, self.memory.instances.get(index).function, &[at])
    }

    fn written(&mut self, index: Index, place: &Place, at: Position) -> Vec<(Location, Member)> {
        let found = locations(&self.memory.instances, &self.memory.pointers, index, place);
        let argument = Some(place.root).filter(|it| matches!(it, Root::Argument(..)));
        // Such as the end pointer of `strtol`, which is often null.
        let is_optional = argument.is_some() && place.spans.len() > 1;
        *self.has_object.entry((index, at, argument)).or_default() |=
            is_optional || !found.is_empty();
        found
    }

    fn put(&mut self, index: Index, place: &Place, position: Position, trail: Trail) {
        let Memory { instances, accesses, .. } = self.memory;
        if place.is_value() {
            return self.add(index, Data::Value(place.root), trail, None);
        }
        for (mut location, _) in self.written(index, place, position) {
            if location.span.is_open() {
                location.span.end = accesses.end_of_room(&location, instances);
            }
            self.add(index, Data::Written(location, position), trail, None);
        }
    }

    fn take(&mut self, index: Index, step: &Move, trail: Trail) {
        if self.taken.insert((index, step)) {
            let trail = self.via(index, step.at, trail);
            self.put(index, &step.to, Position::Past(step.at), trail);
        }
    }

    /// Past the start of a copy of unknown size, `part` is as likely a neighbour as a field. So it
    /// goes only into an object that is no frame, and there into no other field.
    fn copy(&mut self, index: Index, step: &Move, part: Span, trail: Trail) {
        let Memory { instances, accesses, .. } = self.memory;
        for (whole, _) in self.written(index, &step.to, Position::Past(step.at)) {
            let mut span = part.moved(whole.span.start);
            if whole.span.is_open() {
                span.end = span.end.min(accesses.end_of_room(&whole, instances));
                if part.start >= if whole.object.is_frame() { WINDOW } else { LARGEST_ELEMENT } {
                    continue;
                }
            }
            if !span.is_empty() {
                let data = Data::Written(Location { span, ..whole }, Position::Past(step.at));
                self.add(index, data, trail, Some((index, step.at)));
            }
        }
    }

    fn read(&mut self, read: &Read, part: Span, trail: Trail) {
        let Read { instance: index, through, reader, .. } = *read;
        self.work += 1;
        if matches!(reader, Reader::Move(step) if self.taken.contains(&(index, step))) {
            return;
        }
        let stores = self.memory.pointers.stores_of(through).into_iter();
        let trail = stores.fold(trail, |trail, (index, at)| self.via(index, at, trail));
        match reader {
            Reader::Move(step) if step.is_copy => self.copy(index, step, part, trail),
            Reader::Move(step) => self.take(index, step, trail),
            Reader::Call(at, slot) => {
                self.arrive(index, at, Root::Argument(at, slot).behind(&[part]), trail);
            }
        }
    }

    fn arrive(&mut self, index: Index, at: Point, place: Place, trail: Trail) {
        let way = Way::new(self.memory.instances.get(index).function, trail);
        self.arrivals.push(Arrival { way, at, place });
    }

    fn follow_value(&mut self, index: Index, root: Root, trail: Trail) {
        let instances = &self.memory.instances;
        let moves = instances.function(index).moves_from(root, Direction::Forward);
        moves.filter(|it| it.from.is_value()).for_each(|step| self.take(index, step, trail));
        match root {
            Root::Argument(at, slot) => {
                self.arrive(index, at, root.into(), trail);
                for &(_, callee) in instances.get(index).callees.iter().filter(|it| it.0 == at) {
                    self.add(callee, Data::Value(Root::Parameter(slot)), trail, Some((index, at)));
                }
            }
            Root::Return | Root::UpperReturn => {
                let result = if root == Root::Return { Root::Result } else { Root::UpperResult };
                for &(caller, at) in &instances.get(index).callers {
                    self.add(caller, Data::Value(result(at)), trail, Some((caller, at)));
                }
            }
            _ => {}
        }
    }

    /// Says where the data lasts, if anything reads it. `kind` is what any rest of it becomes.
    fn follow(
        &mut self,
        index: Index,
        location: Location,
        position: Position,
        kind: fn(Location, Position) -> Data,
        trail: Trail,
    ) -> Option<Reach> {
        let readers = self.readers(location);
        if readers.is_empty() {
            return None;
        }
        let Memory { instances, accesses, .. } = self.memory;
        let (reach, rests) = accesses.reach(index, &location, position, instances);
        self.work += reach.size() / BLOCKS_PER_WORK;
        for (at, span) in rests {
            self.add(index, kind(Location { span, ..location }, Position::Past(at)), trail, None);
        }
        let own = readers.get(&index).into_iter().flatten();
        for &(read, part) in own.filter(|(read, _)| reach.contains(read.reader.at())) {
            if self.work >= MOST_WORK {
                return None;
            }
            self.read(read, part, trail);
        }
        for &(at, callee) in &instances.get(index).callees {
            if readers.contains_key(&callee) && reach.contains(at) {
                self.add(callee, Data::Given(location, Position::Edge), trail, Some((index, at)));
            }
        }
        // A thread or a handler of signals may run at any time.
        if instances.get(index).callers.is_empty() {
            let others = instances.roots.iter().filter(|&&root| root != index);
            for &root in others.filter(|root| readers.contains_key(root)) {
                self.add(root, Data::Given(location, Position::Edge), trail, None);
            }
        }
        Some(reach)
    }

    fn follow_write(&mut self, index: Index, location: Location, position: Position, trail: Trail) {
        let mut known = self.covered.get(&(index, location)).into_iter().flatten();
        if let Position::Past(at) = position
            && known.any(|it| it.contains(at) && !it.barriers_met.contains(&at))
        {
            return;
        }
        let Some(reach) = self.follow(index, location, position, Data::Written, trail) else {
            return;
        };
        for &(caller, at) in &self.memory.instances.get(index).callers {
            // A frame ends with its function, unless that has been called by itself.
            if reach.leaves && (location.object != Object::Frame(index) || caller >= index) {
                let data = Data::Written(location, Position::Past(at));
                self.add(caller, data, trail, Some((caller, at)));
            }
        }
        self.covered.entry((index, location)).or_default().push(reach);
    }

    fn readers(&mut self, location: Location) -> Rc<Readers<'a>> {
        let Memory { instances, accesses, .. } = self.memory;
        if self.kept > MOST_KEPT {
            self.readers.clear();
            self.kept = 0;
        }
        let find = || {
            let readers = accesses.readers(&location, instances);
            self.kept += readers.values().map(Vec::len).sum::<usize>();
            self.work +=
                accesses.reads(location.object).len() / COMPARISONS_PER_WORK + readers.len();
            Rc::new(readers)
        };
        Rc::clone(self.readers.entry(location).or_insert_with(find))
    }
}
