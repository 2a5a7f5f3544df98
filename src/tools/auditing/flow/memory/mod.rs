//! Following input by the objects that it lies in, and not by the paths of pointers that lead
//! there.
//!
//! What goes into a hash table, a tree or a growing array comes out under another name, or under
//! one of endlessly many. So `pointers` works out which objects each pointer may point at, as
//! Andersen's analysis does, and `spread` takes data from a write to the reads of the same bytes
//! that may follow. Each chain of calls has its own `instances` of the functions, and so of what
//! they allocate, which keeps two containers of one library apart. Only a program of modest size
//! can afford that.

mod accesses;
mod instances;
mod linking;
mod location;
mod pointers;
mod relays;
mod spread;

use std::collections::HashSet;

use guard::error::CallError;

use self::accesses::Accesses;
use self::instances::{Index, Instances};
use self::linking::Linker;
use self::pointers::Pointers;
use self::spread::Spread;
use super::blocks::Position;
use super::function::{Id, Site};
use super::graph::Graph;
use super::place::{Place, Point};
use super::search::Arrival;
use super::trail::Trails;
use crate::project::Budget;

/// Where input starts, and the line that is its first step.
pub type Seed = (Id, Place, Position, Option<Point>);

/// What one source's data gets to.
#[derive(Default)]
pub struct Reached {
    pub arrivals: Vec<Arrival>,
    pub trails: Trails,
    /// The functions in which it was followed to the end: those under `main`, unless a limit was
    /// met.
    exhausted: HashSet<Id>,
    /// The lines that write it through a pointer of which no object is known.
    lost: HashSet<(Id, Point)>,
}

/// Whether a flow that the search by names has found would be among the arrivals, if it were real.
pub enum Cover {
    Whole,
    /// It would, unless it takes a pointer that was left out.
    Unsure,
    Lacking,
}

pub struct Memory<'a> {
    instances: Instances<'a>,
    pointers: Pointers,
    accesses: Accesses<'a>,
}

impl<'a> Memory<'a> {
    /// None if the program is too large. Only the calls that are watched have arrivals.
    pub fn new(
        graph: &'a Graph,
        is_watched: &dyn Fn(&Site) -> bool,
        budget: &Budget,
    ) -> Result<Option<Self>, CallError> {
        let Some(instances) = Instances::planned(graph, budget)? else { return Ok(None) };
        let (instances, pointers) = Linker::new(instances).run(budget)?;
        let accesses = Accesses::new(&instances, &pointers, is_watched, budget)?;
        Ok(Some(Self { instances, pointers, accesses }))
    }

    pub fn spread(&self, seeds: &[Seed], budget: &Budget) -> Result<Reached, CallError> {
        Spread::new(self).run(seeds, budget)
    }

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
