//! A number that a loop counts comes from what the loop tests.
//!
//! A tokeniser copies no byte of its text into a token's length. It steps a position for as long as
//! the text says, so each test that decides on a step is given a move to what is stepped.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use guard::error::CallError;

use super::function::{Function, Id};
use super::graph::{Graph, outside};
use super::place::{Place, Point, Root};
use super::summary::Move;
use crate::project::Budget;

/// How many calls up a helper such as `advance(lexer)` counts for its caller, and how many
/// counters.
const LENDING_ROUNDS: usize = 2;
const MOST_LENT: usize = 4;
/// For one counter, and in one function.
const MOST_TESTS: usize = 16;
const MOST_COUNTS: usize = 500;

impl Graph {
    pub(super) fn explain_counts(&mut self, budget: &Budget) -> Result<(), CallError> {
        for _ in 0..LENDING_ROUNDS {
            let lent = Vec::from_iter(self.functions.iter().map(shared_counters));
            for (id, counters) in lent.iter().enumerate() {
                budget.check()?;
                self.lend_counters(id, counters);
            }
        }
        for function in &mut self.functions {
            budget.check()?;
            moves_to_counters(function, budget)?
                .into_iter()
                .for_each(|step| function.add_move(step));
        }
        Ok(())
    }

    fn lend_counters(&mut self, id: Id, counters: &[Place]) {
        for (caller, at) in self.function(id).callers.clone() {
            let Some(caller) = self.functions.get_mut(caller) else { continue };
            for counter in counters {
                let passed = outside(counter, at).unwrap_or_else(|| counter.clone());
                let objects = caller.aliases.objects(&passed).into_iter().take(MOST_LENT);
                caller.counts.extend(objects.map(|it| (at, it.place)));
            }
        }
    }
}

fn shared_counters(function: &Function) -> Vec<Place> {
    let counters = function.counts.iter().map(|(_, place)| place);
    let shared = counters.filter(|it| matches!(it.root, Root::Parameter(_) | Root::Global));
    BTreeSet::from_iter(shared).into_iter().take(MOST_LENT).cloned().collect()
}

/// Uses up the function's tests and counts.
fn moves_to_counters(function: &mut Function, budget: &Budget) -> Result<Vec<Move>, CallError> {
    let (all_tests, counts) =
        (std::mem::take(&mut function.tests), std::mem::take(&mut function.counts));
    let mut tests = HashMap::<_, Vec<_>>::new();
    for (at, place) in &all_tests {
        tests.entry(function.blocks.index_of(*at)).or_default().push((*at, place));
    }
    let mut deciding = HashMap::new();
    let mut causes = BTreeMap::<&Place, BTreeMap<&Place, Point>>::new();
    for (at, counter) in counts.iter().take(MOST_COUNTS) {
        budget.check()?;
        let Some(block) = function.blocks.index_of(*at) else { continue };
        let blocks = deciding.entry(block).or_insert_with(|| function.blocks.deciding(block));
        let known = causes.entry(counter).or_default();
        for &(at, tested) in blocks.iter().filter_map(|it| tests.get(&Some(*it))).flatten() {
            if tested != counter && known.len() < MOST_TESTS {
                known.entry(tested).or_insert(at);
            }
        }
    }
    let moves = causes.into_iter().flat_map(|(to, tests)| {
        let step = |(from, at): (&Place, Point)| Move {
            at,
            from: from.clone(),
            to: to.clone(),
            is_copy: false,
        };
        Vec::from_iter(tests.into_iter().map(step))
    });
    Ok(moves.collect())
}
