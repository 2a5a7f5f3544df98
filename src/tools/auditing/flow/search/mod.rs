//! The search, which is the same in both directions.
//!
//! It is the tabulation of Reps, Horwitz and Sagiv. A callee is searched once for each place in which
//! data enters it, and what comes out goes back only to the calls that put it in. So a helper that
//! one caller gives input does not taint what it gives to another.

mod crossing;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use guard::error::CallError;

use super::aliases::Name;
use super::blocks::{Position, Reach};
use super::function::Id;
use super::graph::Graph;
use super::place::{Direction, Place, Point, Root, Span, WINDOW};
use super::summary::Move;
use super::trail::{Trail, Trails};
use crate::project::Budget;

/// So that one function with many fields cannot use up the whole search.
const MOST_WORK_IN_A_FUNCTION: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Limits {
    /// How many places are looked at.
    pub work: usize,
    /// How many calls or globals away from the start.
    pub depth: usize,
}

/// How the search came to be in a function.
#[derive(Clone, Copy)]
pub struct Way {
    pub function: Id,
    /// None if not through a call, so that data may leave to any caller.
    visit: Option<usize>,
    depth: usize,
    pub trail: Trail,
}

impl Way {
    /// One that is not through a call.
    pub fn new(function: Id, trail: Trail) -> Self {
        Self { function, visit: None, depth: 0, trail }
    }
}

/// A callee, entered with data in one place.
struct Visit {
    entry: Place,
    calls: Vec<(Way, Point)>,
    exits: Vec<(Place, Trail)>,
}

/// Data at a call. `place` is under the call's argument or result.
pub struct Arrival {
    pub way: Way,
    pub at: Point,
    pub place: Place,
}

pub struct Stop {
    pub way: Way,
    pub at: Point,
    pub why: Why,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Why {
    Constant,
    Code(i64),
    Input,
    Argv,
    Global,
    NoCallers,
    Depth,
    Limit,
}

pub struct Search<'a> {
    graph: &'a Graph,
    direction: Direction,
    limits: Limits,
    work: usize,
    /// By how many pointers deep the data lies. The deeper, the less likely it is really there.
    pending: BTreeMap<usize, VecDeque<(Way, Place, Position)>>,
    seen: HashSet<(Id, Option<usize>, Place, Position)>,
    work_in: HashMap<Id, usize>,
    full: HashSet<Id>,
    visits: Vec<Visit>,
    visit_of: HashMap<(Id, Place), usize>,
    entered: HashSet<(usize, Id, Option<usize>, Point)>,
    shared_globals: HashSet<Place>,
    pub trails: Trails,
    /// The end of each move that was taken.
    pub moved: Vec<Way>,
    pub arrivals: Vec<Arrival>,
    pub stops: Vec<Stop>,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph, direction: Direction, limits: Limits) -> Self {
        let (pending, seen, work_in, full, visits, visit_of, work) = Default::default();
        let (entered, shared_globals, trails, moved, arrivals, stops) = Default::default();
        Self {
            graph,
            direction,
            limits,
            work,
            pending,
            seen,
            work_in,
            full,
            visits,
            visit_of,
            entered,
            shared_globals,
            trails,
            moved,
            arrivals,
            stops,
        }
    }

    /// `line` is the first step, unless the first move is.
    pub fn start(&mut self, function: Id, place: Place, position: Position, line: Option<Point>) {
        let trail = self.trails.extend(Trail::default(), function, line.as_slice());
        let way = Way::new(function, trail);
        self.moved.push(way);
        self.put(way, &place, position);
    }

    pub fn run(&mut self, budget: &Budget) -> Result<(), CallError> {
        while let Some((way, place, position)) =
            self.pending.values_mut().find_map(VecDeque::pop_front)
        {
            budget.check()?;
            if self.spend(way) {
                self.follow(way, &place, position);
            }
        }
        Ok(())
    }

    /// The trails from the start of the search to the end of `way`.
    pub fn whole(&self, mut way: Way) -> Vec<Trail> {
        let mut trails = vec![way.trail];
        while let Some(&(caller, _)) = way.visit.and_then(|it| self.visits.get(it)?.calls.first()) {
            trails.push(caller.trail);
            way = caller;
        }
        trails.reverse();
        trails
    }

    fn is_forward(&self) -> bool {
        self.direction == Direction::Forward
    }

    fn via(&mut self, way: Way, points: &[Point]) -> Way {
        Way { trail: self.trails.extend(way.trail, way.function, points), ..way }
    }

    fn stop(&mut self, way: Way, at: Point, why: Why) {
        self.stops.push(Stop { way, at, why });
    }

    /// Counts one place as looked at, or gives up on the function.
    fn spend(&mut self, way: Way) -> bool {
        let own = self.work_in.entry(way.function).or_default();
        let has_room = *own < MOST_WORK_IN_A_FUNCTION && self.work < self.limits.work;
        if has_room {
            *own += 1;
            self.work += 1;
        } else if self.full.insert(way.function) {
            self.stop(way, 0, Why::Limit);
        }
        has_room
    }

    /// Notes that data is at a place, and so in whatever that place stands for.
    fn put(&mut self, way: Way, place: &Place, position: Position) {
        if !self.spend(way) {
            return;
        }
        let function = self.graph.function(way.function);
        let position = if place.is_value() { Position::Anywhere } else { position };
        for Name { mut place, via } in function.aliases.objects(place) {
            if let Some(span) = place.spans.first_mut().filter(|span| span.is_open()) {
                span.end =
                    self.graph.next_object(function, place.root, span.start).unwrap_or(span.end);
            }
            let state = (way.function, way.visit, place, position);
            if self.seen.contains(&state) {
                continue;
            }
            // Going forward, a pointer was stored before it was used, so its line comes too late.
            let way = if self.is_forward() { way } else { self.via(way, &via) };
            let queue = self.pending.entry(state.2.spans.len().max(1)).or_default();
            queue.push_back((way, state.2.clone(), position));
            self.seen.insert(state);
        }
    }

    fn follow(&mut self, way: Way, place: &Place, position: Position) {
        let function = self.graph.function(way.function);
        if place.root == Root::Argv && !self.is_forward() {
            return self.stop(way, 0, Why::Argv);
        }
        let (reach, rests) = function.reach(place, position, self.direction);
        for (at, rest) in rests {
            self.put(way, &rest, Position::Past(at));
        }
        for name in function.aliases.names(place) {
            if !self.spend(way) {
                return;
            }
            self.take_moves(way, &name, &reach);
            match name.place.root {
                Root::Argument(at, _)
                    if (self.is_forward() || !name.place.is_value()) && reach.contains(at) =>
                {
                    self.enter(way, at, &name)
                }
                Root::Result(at) if !self.is_forward() && reach.contains(at) => {
                    self.enter(way, at, &name)
                }
                Root::Parameter(_)
                    if (!self.is_forward() || !name.place.is_value()) && reach.leaves =>
                {
                    self.leave(way, &name)
                }
                Root::Return if self.is_forward() && reach.leaves => self.leave(way, &name),
                Root::Global => self.share(way, &name, position),
                _ => {}
            }
        }
    }

    fn take_moves(&mut self, way: Way, name: &Name, reach: &Reach) {
        for step in self.graph.function(way.function).moves_from(name.place.root, self.direction) {
            let Some(onward) =
                across(step, &name.place, self.direction).filter(|_| reach.contains(step.at))
            else {
                continue;
            };
            let way = self.via(way, &[name.via.as_slice(), &[step.at]].concat());
            self.moved.push(way);
            match onward.root {
                Root::Constant => self.stop(way, step.at, Why::Constant),
                Root::Code(entry) => self.stop(way, step.at, Why::Code(entry)),
                Root::Input(_) => self.stop(way, step.at, Why::Input),
                _ => self.put(way, &onward, Position::Past(step.at)),
            }
        }
    }
}

/// Where data at `place` is on the other side of a move, if the move concerns it.
fn across(step: &Move, place: &Place, direction: Direction) -> Option<Place> {
    let (near, far) = match direction {
        Direction::Forward => (&step.from, &step.to),
        Direction::Back => (&step.to, &step.from),
    };
    let rest = place.past(near)?;
    let (true, Some(&own), Some(&copied)) = (step.is_copy, place.spans.first(), near.spans.first())
    else {
        return rest.is_empty().then(|| far.clone());
    };
    // A copy of unknown size counts for data at its start, or it would take every neighbour along.
    let span = match own.within(copied) {
        span if !copied.is_open() || direction == Direction::Back => span,
        span if span.start >= WINDOW => return None,
        span if span.end > WINDOW => Span::OPEN,
        span => span,
    };
    Some(Place::from(far.root).then(span, rest)).filter(Place::is_plausible)
}
