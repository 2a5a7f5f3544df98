//! Where this search is sure enough to overrule the search by names.

use super::instances::Index;
use super::solved::Memory;
use super::spread::Reached;
use crate::tools::auditing::flow::function::Id;
use crate::tools::auditing::flow::place::Point;
use crate::tools::auditing::flow::search::Arrival;

/// Whether a flow that the search by names has found would be among the arrivals, if it were real.
pub enum Cover {
    Whole,
    /// It would, unless it takes a pointer that was left out.
    Unsure,
    Lacking,
}

impl Memory<'_> {
    pub fn cover(&self, reached: &Reached, arrival: &Arrival, lines: &[(Id, Point)]) -> Cover {
        let Self { instances, pointers, accesses } = self;
        let is_followed = |line: &(Id, Point)| {
            reached.exhausted.contains(&line.0)
                && !reached.lost.contains(line)
                && !accesses.misses(line)
        };
        let is_blind = |&index: &Index| {
            !arrival.place.is_value() && pointers.leading_to(index, &arrival.place).next().is_none()
        };
        // Only the text just behind an argument is watched.
        if arrival.place.spans.len() > 1
            || !lines.iter().all(is_followed)
            || instances.of(arrival.way.function).iter().all(is_blind)
        {
            Cover::Lacking
        } else if self.is_whole() {
            Cover::Whole
        } else {
            Cover::Unsure
        }
    }

    /// Whether nothing is left to find in a function.
    pub fn exhausts(&self, reached: &Reached, function: Id) -> bool {
        reached.exhausted.contains(&function) && reached.lost.is_empty() && self.is_whole()
    }

    /// Whether all pointers had room, in the callbacks too.
    fn is_whole(&self) -> bool {
        !self.instances.is_full() && self.pointers.is_whole()
    }
}
