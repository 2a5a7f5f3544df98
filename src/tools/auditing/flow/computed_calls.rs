//! Completing the graph with the calls through pointers, whose targets take a search to find.

use std::collections::{BTreeSet, HashMap};

use guard::error::CallError;

use super::blocks::Position;
use super::function::{Id, Target};
use super::graph::Graph;
use super::place::{Direction, Root};
use super::search::{Limits, Search, Why};
use super::summary::Summary;
use crate::project::Budget;

/// For finding what one pointer to a function holds.
const QUICK: Limits = Limits { work: 1000, depth: 4 };

impl Graph {
    pub fn new(summaries: &[&Summary], budget: &Budget) -> Result<Self, CallError> {
        let ids = HashMap::from_iter(summaries.iter().map(|summary| summary.entry).zip(0..));
        let mut graph = Self::of_direct_calls(summaries, &ids, budget)?;
        graph.resolve_pointers(&ids, budget)?;
        // The callees that have been found may reach farther.
        graph.index_globals();
        Ok(graph)
    }

    /// Gives each computed call the functions whose addresses reach it.
    fn resolve_pointers(
        &mut self,
        ids: &HashMap<i64, Id>,
        budget: &Budget,
    ) -> Result<(), CallError> {
        for (id, at) in self.sites() {
            let root = Root::Target(at);
            if self.function(id).moves_from(root, Direction::Back).next().is_none() {
                continue;
            }
            let mut search = Search::new(self, Direction::Back, QUICK);
            search.start(id, root.into(), Position::Anywhere, None);
            search.run(budget)?;
            let (mut found, mut is_whole) = (BTreeSet::new(), true);
            for stop in &search.stops {
                match stop.why {
                    Why::Code(entry) if ids.contains_key(&entry) => {
                        found.extend(ids.get(&entry).copied())
                    }
                    Why::Constant | Why::Global => {}
                    _ => is_whole = false,
                }
            }
            for callee in found {
                let name = self.function(callee).name.clone();
                let site = self.functions.get_mut(id).and_then(|it| it.calls.get_mut(&at));
                let Some(site) =
                    site.filter(|it| it.targets.iter().all(|it| it.id != Some(callee)))
                else {
                    continue;
                };
                site.is_unresolved &= !is_whole;
                site.targets.push(Target { name, id: Some(callee), model: None });
                self.add_caller(callee, id, at);
            }
        }
        Ok(())
    }
}
