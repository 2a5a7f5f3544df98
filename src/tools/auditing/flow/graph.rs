//! All of a program's functions, joined by their calls and their globals.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use guard::error::CallError;

use super::aliases::FARTHEST_FIELD;
use super::extents::{Extent, Extents};
use super::function::{Function, Id};
use super::place::{Direction, Place, Point, Root, Span, WINDOW};
use super::summary::{Alias, Summary};
use crate::project::Budget;

/// What calls `main` in a stripped program, which it takes as its first argument.
const STARTERS: [&str; 3] = ["__libc_start_main", "__uClibc_main", "__libc_start_main_impl"];
const MAINS: [&str; 4] = ["main", "_main", "wmain", "_wmain"];
/// How many calls up a function's stored pointers are known, and how many of them.
const LENDING_ROUNDS: usize = 2;
const MOST_LENT: usize = 8;

#[derive(Default)]
pub struct Graph {
    pub(super) functions: Vec<Function>,
    /// By entry address.
    pub(super) ids: HashMap<i64, Id>,
    /// The addresses at which a global seems to start.
    globals: BTreeSet<i64>,
    pub(super) extents: Extents,
    pub(super) main: Option<Id>,
    /// The functions that may touch each span of the globals.
    users: BTreeMap<Span, BTreeSet<Id>>,
    absent: Function,
}

impl Graph {
    pub(super) fn of_direct_calls(
        summaries: &[&Summary],
        budget: &Budget,
    ) -> Result<Self, CallError> {
        let ids = summaries.iter().map(|summary| summary.entry).zip(0..).collect();
        let mut graph = Self { ids, ..Self::default() };
        for summary in summaries {
            budget.check()?;
            graph.functions.push(Function::new(summary, &graph.ids));
        }
        for (id, at) in graph.sites() {
            let callees = Vec::from_iter(
                graph.function(id).calls.get(&at).into_iter().flat_map(|it| it.bodies()),
            );
            callees.into_iter().for_each(|callee| graph.add_caller(callee, id, at));
        }
        for _ in 0..LENDING_ROUNDS {
            for id in 0..graph.functions.len() {
                budget.check()?;
                graph.lend_to_callers(id);
            }
        }
        graph.fill_lists();
        graph.explain_counts(budget)?;
        graph.find_main();
        graph.index_globals();
        Ok(graph)
    }

    pub(super) fn function(&self, id: Id) -> &Function {
        self.functions.get(id).unwrap_or(&self.absent)
    }

    pub(super) fn at_address(&self, address: &str) -> Option<Id> {
        self.functions.iter().position(|function| function.address == address)
    }

    /// The functions that may touch this span of the globals.
    pub(super) fn users_of(&self, span: Span) -> BTreeSet<Id> {
        let nearest = span.start.saturating_sub(FARTHEST_FIELD);
        let from = Span::between(nearest, i64::MIN);
        let near = self.users.range(from..).take_while(|(used, _)| used.start < span.end);
        near.filter(|(used, _)| used.overlaps(span)).flat_map(|(_, users)| users).copied().collect()
    }

    pub(super) fn sites(&self) -> Vec<(Id, Point)> {
        let functions = self.functions.iter().enumerate();
        functions
            .flat_map(|(id, function)| function.calls.keys().map(move |at| (id, *at)))
            .collect()
    }

    pub(super) fn add_caller(&mut self, callee: Id, caller: Id, at: Point) {
        self.functions.get_mut(callee).into_iter().for_each(|it| it.callers.push((caller, at)));
    }

    /// Tells its callers which of their pointers a function returns or stores, and what it
    /// overwrites. The search would only learn that of data that is there at the call.
    fn lend_to_callers(&mut self, id: Id) {
        let callee = self.function(id);
        let roots = (0..8).map(Root::Parameter).chain([Root::Return]);
        let held = roots.flat_map(|root| callee.aliases.held_by(root));
        let shared =
            held.filter(|alias| matches!(alias.base.root, Root::Parameter(_) | Root::Global));
        let aliases = Vec::from_iter(shared.take(MOST_LENT).cloned());
        let overwritten = BTreeSet::from_iter(callee.always_overwritten().cloned());
        for (caller, at) in callee.callers.clone() {
            let Some(caller) = self.functions.get_mut(caller) else { continue };
            let outside = |place: &Place| outside(place, at).unwrap_or_else(|| place.clone());
            for alias in &aliases {
                let first = outside(&alias.base).then(Span::FIRST_BYTE.moved(alias.offset), &[]);
                for object in caller.aliases.objects(&first) {
                    if !caller.aliases.may_derive() {
                        break;
                    }
                    let mut base = object.place;
                    let offset = base.spans.pop().map_or(0, |span| span.start);
                    let holder = outside(&alias.holder);
                    caller.add_alias(Alias { offset, stride: 1, ..Alias::new(at, holder, base) });
                }
            }
            if caller.calls.get(&at).is_some_and(|site| site.targets.len() == 1) {
                overwritten
                    .iter()
                    .take(MOST_LENT)
                    .for_each(|it| caller.add_overwrite(at, outside(it)));
            }
        }
    }

    fn find_main(&mut self) {
        let started = |function: &Function| {
            // In a static program the starter has no name.
            let starts = function.calls.values().filter(|site| {
                function.name == "entry"
                    || site.targets.iter().any(|target| STARTERS.contains(&target.name.as_str()))
            });
            let firsts = starts.map(|site| Root::Argument(site.call.at, 0));
            let mut given = firsts.flat_map(|first| function.moves_from(first, Direction::Back));
            given.find_map(|given| match given.from.root {
                Root::Code(entry) => self.ids.get(&entry).copied(),
                _ => None,
            })
        };
        let named = self.functions.iter().position(|it| MAINS.contains(&it.name.as_str()));
        self.main = named.or_else(|| self.functions.iter().find_map(started));
        if let Some(main) = self.main.and_then(|id| self.functions.get_mut(id)) {
            main.store_pointer(Alias::new(0, Root::Parameter(1).into(), Root::Argv.into()));
        }
    }

    fn limit_pointers(&mut self) {
        self.extents = Extents::new(&self.functions);
        for id in 0..self.functions.len() {
            for root in self.function(id).aliases.bases() {
                let function = self.function(id);
                let limits =
                    function.aliases.based_on(root).iter().map(|it| self.extent(function, it));
                let limits = Vec::from_iter(limits);
                if let Some(function) = self.functions.get_mut(id) {
                    function.aliases.limit(root, limits);
                }
            }
        }
    }

    fn extent(&self, function: &Function, alias: &Alias) -> Option<i64> {
        let Extent { bytes, is_filled } = self.extents.of_holder(function, alias.holder.root);
        if !alias.base.is_frame() {
            let is_passed = matches!(alias.holder.root, Root::Argument(..));
            return (is_passed && !is_filled).then_some(bytes);
        } else if !is_filled {
            return Some(bytes);
        }
        let next =
            || self.next_object(function, alias.base.root, alias.offset)?.checked_sub(alias.offset);
        function.size_given(alias.holder.root).or_else(next).map(|size| size.max(bytes))
    }

    /// Where a buffer that begins at `start`, on the stack or among the globals, must end.
    pub(super) fn next_object(&self, function: &Function, frame: Root, start: i64) -> Option<i64> {
        let starts = match frame {
            Root::Stack => &function.stack,
            Root::Global => &self.globals,
            _ => return None,
        };
        // Its own first bytes are often used apart.
        starts.range(start.saturating_add(WINDOW)..).next().copied()
    }

    pub(super) fn index_globals(&mut self) {
        self.globals = self.functions.iter().flat_map(|it| it.starts(Root::Global)).collect();
        self.limit_pointers();
        for (id, function) in self.functions.iter().enumerate() {
            let aliases = function.aliases.based_on(Root::Global);
            let moved = function.moves.iter().flat_map(|it| [&it.from, &it.to]);
            let held = function.aliases.held_by(Root::Global).iter().map(|alias| &alias.holder);
            for place in moved.chain(held).chain(aliases.iter().map(|alias| &alias.base)) {
                if let (Root::Global, Some(span)) = (place.root, place.spans.first()) {
                    self.users.entry(*span).or_default().insert(id);
                }
            }
            for alias in aliases.iter().filter(|it| it.base.is_frame() && it.extent != Some(0)) {
                let reached = Span::of(alias.extent.unwrap_or(FARTHEST_FIELD)).moved(alias.offset);
                self.users.entry(reached).or_default().insert(id);
            }
        }
    }
}

/// What a callee's place is to the call at `at`.
pub(super) fn outside(place: &Place, at: Point) -> Option<Place> {
    match place.root {
        Root::Parameter(slot) => Some(place.with_root(Root::Argument(at, slot))),
        Root::Return => Some(place.with_root(Root::Result(at))),
        _ => None,
    }
}
