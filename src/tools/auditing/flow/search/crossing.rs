//! From one function to another: into a callee, out to the callers, or through a global.

use super::{Arrival, Search, Visit, Way, Why};
use crate::tools::auditing::flow::aliases::Name;
use crate::tools::auditing::flow::blocks::Position;
use crate::tools::auditing::flow::function::Id;
use crate::tools::auditing::flow::graph::outside;
use crate::tools::auditing::flow::place::{Direction, Place, Point, Root};
use crate::tools::auditing::flow::trail::Trail;

impl Search<'_> {
    pub(super) fn enter(&mut self, way: Way, at: Point, name: &Name) {
        let Some(site) = self.graph.function(way.function).calls.get(&at) else { return };
        let way = self.via(way, &[name.via.as_slice(), &[at]].concat());
        if name.place.is_near() {
            self.arrivals.push(Arrival { way, at, place: name.place.clone() });
        }
        let entry = name.place.with_root(match name.place.root {
            Root::Argument(_, slot) => Root::Parameter(slot),
            _ => Root::Return,
        });
        let extents = &self.graph.extents;
        let is_used =
            |&callee: &Id| entry.root == Root::Return || extents.of(callee, entry.root).bytes > 0;
        for callee in site.bodies().filter(is_used) {
            if way.depth >= self.limits.depth {
                return self.stop(way, at, Why::Depth);
            }
            let index = *self.visit_of.entry((callee, entry.clone())).or_insert(self.visits.len());
            if !self.entered.insert((index, way.function, way.visit, at)) {
                continue;
            }
            if let Some(visit) = self.visits.get_mut(index) {
                visit.calls.push((way, at));
                for (exit, trail) in visit.exits.clone() {
                    self.come_back((way, at), &exit, trail);
                }
            } else {
                self.visits.push(Visit {
                    entry: entry.clone(),
                    calls: vec![(way, at)],
                    exits: Vec::new(),
                });
                let inside = Way {
                    function: callee,
                    visit: Some(index),
                    depth: way.depth + 1,
                    trail: Trail::default(),
                };
                self.put(inside, &entry, Position::Edge);
            }
        }
    }

    pub(super) fn leave(&mut self, way: Way, name: &Name) {
        let function = self.graph.function(way.function);
        let Some(index) = way.visit else {
            let way = self.via(way, &name.via);
            if function.callers.is_empty() {
                if name.place.is_near() && self.graph.main != Some(way.function) {
                    self.stop(way, 0, Why::NoCallers);
                }
                return;
            } else if way.depth >= self.limits.depth {
                return self.stop(way, 0, Why::Depth);
            }
            for &(caller, at) in &function.callers {
                let outer = Way { function: caller, depth: way.depth + 1, ..way };
                self.come_back((outer, at), &name.place, Trail::default());
            }
            return;
        };
        let trail = self.via(way, &name.via).trail;
        let Some(visit) = self.visits.get_mut(index) else { return };
        // What came in is still with the caller.
        let is_kept = name.place.overlaps(&visit.entry) && way.trail.is_empty();
        if !is_kept && visit.exits.iter().all(|(known, _)| *known != name.place) {
            visit.exits.push((name.place.clone(), trail));
            for call in visit.calls.clone() {
                self.come_back(call, &name.place, trail);
            }
        }
    }

    fn come_back(&mut self, (caller, at): (Way, Point), exit: &Place, inner: Trail) {
        let Some(mut place) = outside(exit, at) else { return };
        if let Some(size) = self.graph.function(caller.function).size_given(place.root)
            && let Some(span) = place.spans.first_mut().filter(|it| it.is_open() && it.start < size)
        {
            span.end = size;
        }
        let way = Way { trail: self.trails.through(caller.trail, inner), ..caller };
        let way = self.via(way, &[at]);
        self.put(way, &place, Position::Past(at));
    }

    /// Any function may run after any other, so data in a global is there for all of them.
    pub(super) fn share(&mut self, way: Way, name: &Name, position: Position) {
        let Some(&span) = name.place.spans.first() else { return };
        if !self.shared_globals.insert(name.place.clone()) {
            return;
        }
        let way = self.via(way, &name.via);
        if way.depth >= self.limits.depth {
            return self.stop(way, 0, Why::Depth);
        }
        if let (Direction::Back, Position::Past(at)) = (self.direction, position) {
            self.stop(way, at, Why::Global);
        }
        let whole = self.whole(way).into_iter();
        let trail = whole.fold(Trail::default(), |trail, part| self.trails.through(trail, part));
        for function in self.graph.users_of(span) {
            let user = Way { function, visit: None, depth: way.depth + 1, trail };
            self.put(user, &name.place, Position::Edge);
        }
    }
}
