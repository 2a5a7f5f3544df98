//! A `va_list` that is handed down to the function that prints it.
//!
//! Each convention lays a list out in its own way, so what is in it goes along in a slot of its own.

use std::collections::BTreeSet;

use super::function::Function;
use super::graph::Graph;
use super::model::{LIST_SLOT, USUAL_SLOTS};
use super::place::{Direction, Place, Root};
use super::summary::{Alias, Move};

const LIST: Root = Root::Parameter(LIST_SLOT);
const MOST_CALLS_DOWN: usize = 3;

impl Graph {
    pub(super) fn pass_lists_on(&mut self) {
        let prints = |&id: &usize| self.function(id).parameters().contains(&LIST);
        let mut takers = BTreeSet::from_iter((0..self.functions.len()).filter(prints));
        let mut seen = BTreeSet::new();
        for _ in 0..MOST_CALLS_DOWN {
            takers.retain(|&id| seen.insert(id) && !makes_list(self.function(id)));
            let calls = takers.iter().flat_map(|&id| self.function(id).callers.clone());
            let calls = Vec::from_iter(calls);
            takers = calls.iter().map(|&(caller, _)| caller).collect();
            for (caller, at) in calls {
                let Some(caller) = self.functions.get_mut(caller) else { continue };
                let to = Place::from(Root::Argument(at, LIST_SLOT));
                for from in listed(caller).into_iter().map(Place::from) {
                    caller.store_pointer(Alias::new(at, to.clone(), from.clone()));
                    caller.add_move(Move { at, from, to: to.clone(), is_copy: false });
                }
            }
        }
    }
}

/// `va_start` takes the address of the arguments that lie on the caller's stack.
fn makes_list(function: &Function) -> bool {
    function.aliases.based_on(Root::Stack).iter().any(|it| it.base.is_frame() && it.offset >= 0)
}

/// The parameters that are in the list which a function hands down.
fn listed(function: &Function) -> Vec<Root> {
    if !makes_list(function) {
        return vec![LIST];
    }
    let all = || (1..USUAL_SLOTS).map(Root::Parameter);
    let is_saved = |&root: &Root| {
        let mut moves = function.moves_from(root, Direction::Forward);
        moves.any(|it| it.from.is_value() && it.to.root == Root::Stack)
    };
    let saved = Vec::from_iter(all().filter(is_saved));
    if saved.is_empty() { all().collect() } else { saved }
}
