//! Completing the graph with the calls through pointers, whose targets take a search to find.

use std::collections::BTreeSet;

use guard::error::CallError;

use super::blocks::Position;
use super::function::{Id, Site, Target};
use super::graph::Graph;
use super::place::{Direction, Point, Root};
use super::search::{Arrival, Limits, Search, Why};
use super::summary::Summary;
use crate::project::Budget;

/// For finding what one pointer to a function holds.
const QUICK: Limits = Limits { work: 1000, depth: 4 };

impl Graph {
    pub fn new(summaries: &[&Summary], budget: &Budget) -> Result<Self, CallError> {
        let mut graph = Self::of_direct_calls(summaries, budget)?;
        graph.resolve_pointers(budget)?;
        // The callees that have been found may reach farther.
        graph.index_globals();
        Ok(graph)
    }

    /// Gives each computed call the functions whose addresses reach it.
    fn resolve_pointers(&mut self, budget: &Budget) -> Result<(), CallError> {
        for (id, at) in self.sites() {
            if !self.function(id).is_computed_call(at) {
                continue;
            }
            let mut search = Search::new(self, Direction::Back, QUICK);
            search.start(id, Root::Target(at).into(), Position::Anywhere, None);
            search.run(budget)?;
            let mut is_whole = !search.arrivals.iter().any(|it| self.is_from_outside(it));
            let mut entries = BTreeSet::new();
            for stop in &search.stops {
                match stop.why {
                    Why::Code(entry) => entries.extend([entry]),
                    Why::Constant | Why::Global => {}
                    _ => is_whole = false,
                }
            }
            let found =
                Vec::from_iter(entries.iter().filter_map(|entry| self.ids.get(entry).copied()));
            found.iter().for_each(|&callee| self.add_target(id, at, callee));
            if let Some(site) = self.site_mut(id, at) {
                // The other addresses are of imports, or of code that is in no function.
                let imports = site.targets.iter().filter(|target| target.id.is_none()).count();
                is_whole &= entries.len() <= found.len() + imports;
                site.is_unresolved = site.targets.is_empty() || !is_whole;
            }
        }
        Ok(())
    }

    /// Whether the pointer may be the work of code that is not seen, such as `dlsym`.
    fn is_from_outside(&self, arrival: &Arrival) -> bool {
        let is_result = matches!(arrival.place.root, Root::Result(_));
        is_result && self.site(arrival).and_then(|site| self.blind_spot(site)).is_some()
    }

    fn add_target(&mut self, id: Id, at: Point, callee: Id) {
        let name = self.function(callee).name.clone();
        if let Some(site) = self.site_mut(id, at)
            && site.targets.iter().all(|target| target.id != Some(callee))
        {
            site.targets.push(Target { name, id: Some(callee), model: None });
            self.add_caller(callee, id, at);
        }
    }

    fn site_mut(&mut self, id: Id, at: Point) -> Option<&mut Site> {
        self.functions.get_mut(id)?.calls.get_mut(&at)
    }
}
