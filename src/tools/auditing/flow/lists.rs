//! What is in a `va_list`, which each convention lays out in its own way.
//!
//! For `va_arg`, every argument counts as the first of those on the stack. For the library, which
//! may be handed the list some calls further down, they go along in a slot of their own.

use std::collections::BTreeSet;

use super::function::Function;
use super::graph::Graph;
use super::model::{LIST_SLOT, USUAL_SLOTS};
use super::place::{Direction, Place, Point, Root, Span};
use super::summary::{Alias, Move};

const LIST: Root = Root::Parameter(LIST_SLOT);
const MOST_CALLS_DOWN: usize = 3;

impl Graph {
    pub(super) fn fill_lists(&mut self) {
        for function in &mut self.functions {
            if let Some(offset) = list_start(function) {
                put_listed(function, 0, &Root::Stack.behind(&[Span::FIRST_BYTE.moved(offset)]));
            }
        }
        self.pass_lists_on();
    }

    fn pass_lists_on(&mut self) {
        let prints = |&id: &usize| self.function(id).parameters().contains(&LIST);
        let mut takers = BTreeSet::from_iter((0..self.functions.len()).filter(prints));
        let mut seen = BTreeSet::new();
        for _ in 0..MOST_CALLS_DOWN {
            takers.retain(|&id| seen.insert(id) && list_start(self.function(id)).is_none());
            let calls = takers.iter().flat_map(|&id| self.function(id).callers.clone());
            let calls = Vec::from_iter(calls);
            takers = calls.iter().map(|&(caller, _)| caller).collect();
            for (caller, at) in calls {
                let Some(caller) = self.functions.get_mut(caller) else { continue };
                put_listed(caller, at, &Root::Argument(at, LIST_SLOT).into());
            }
        }
    }
}

fn put_listed(function: &mut Function, at: Point, to: &Place) {
    for from in listed(function).into_iter().map(Place::from) {
        function.store_pointer(Alias::new(at, to.clone(), from.clone()));
        function.add_move(Move { at, from, to: to.clone(), is_copy: false });
    }
}

/// Where the arguments lie on the caller's stack, if it takes their address or steps through them.
fn list_start(function: &Function) -> Option<i64> {
    let taken = function.aliases.based_on(Root::Stack).iter().filter(|it| it.base.is_frame());
    let read = function.moves_from(Root::Stack, Direction::Forward);
    let stepped = read.filter_map(|it| it.from.spans.first()).filter(|it| it.stride > 1);
    let taken = taken.filter(|it| it.offset >= 0 && !is_of_parameter(function, it));
    let offsets = taken.map(|it| it.offset).chain(stepped.map(|it| it.start));
    offsets.filter(|&offset| offset >= 0).min()
}

/// Whether an address on the stack is that of a parameter which the function reads.
fn is_of_parameter(function: &Function, taken: &Alias) -> bool {
    // What `put_listed` stores is one byte wide, and is no parameter.
    let is_there = |place: &Place| {
        place
            .spans
            .first()
            .is_some_and(|it| it.stride == 0 && it.start == taken.offset && it.size() > 1)
    };
    let mut stored = function.moves_from(Root::Stack, Direction::Back);
    let declared = stored.find(|it| it.at == 0 && is_there(&it.to)).map(|it| it.from.root);
    let is_used = |root| function.moves_from(root, Direction::Forward).any(|it| it.at != 0);
    let is_read = function.moves_from(Root::Stack, Direction::Forward).any(|it| is_there(&it.from));
    // Not all are declared. `va_arg` reads there too, but by an address that is kept.
    let is_only_passed = matches!(taken.holder.root, Root::Argument(..));
    declared.map_or(is_read && is_only_passed, |root| is_read || is_used(root))
}

/// The parameters that are in the list which a function has.
fn listed(function: &Function) -> Vec<Root> {
    if list_start(function).is_none() {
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
