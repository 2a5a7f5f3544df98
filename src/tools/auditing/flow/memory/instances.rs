//! A copy of each function for each chain of calls that leads to it, as far as there is room.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::successors;

use guard::error::CallError;

use super::relays::relayed;
use crate::project::Budget;
use crate::tools::auditing::flow::function::{Function, Id};
use crate::tools::auditing::flow::graph::Graph;
use crate::tools::auditing::flow::place::{Direction, Point, Root};

/// The moves, stored pointers and calls of all instances together.
const MOST_WEIGHT: usize = 300_000;
/// How many calls deep chains are told apart, and the weight that this may come to without the
/// callbacks. The first that fits is taken. The calls nearest to `main` are worth the most.
const PLANS: [(usize, usize); 7] =
    [(12, 30_000), (6, 30_000), (4, 60_000), (3, 90_000), (2, 150_000), (1, 200_000), (0, 200_000)];
/// A function up to this weight that returns what a call gave it is taken for an allocator.
const HEAVIEST_ALLOCATOR: usize = 120;

/// An index into the instances.
pub type Index = usize;

#[derive(Default)]
pub struct Instance {
    pub function: Id,
    /// The first is the call that it was made for.
    pub callers: Vec<(Index, Point)>,
    pub callees: Vec<(Point, Index)>,
    depth: usize,
    /// The last on its chain that is within the depth. All below that share their callees.
    family: Index,
}

pub struct Instances<'a> {
    pub graph: &'a Graph,
    all: Vec<Instance>,
    /// The size of a pointer.
    pub word: i64,
    /// Those that nothing was seen to call.
    pub roots: Vec<Index>,
    /// How many of the first are `main` and what it calls, or 0 if a limit was met in those.
    pub under_main: usize,
    by_function: HashMap<Id, Vec<Index>>,
    shared: HashMap<(Index, Id), Index>,
    calls: HashSet<(Index, Point, Id)>,
    depth: usize,
    weight: usize,
    absent: Instance,
}

impl<'a> Instances<'a> {
    /// None yet, and the greatest depth at which all that the program calls will fit.
    pub fn planned(graph: &'a Graph, budget: &Budget) -> Result<Option<Self>, CallError> {
        for (depth, most) in PLANS {
            if Self::new(graph, depth).fits(most, budget)? {
                return Ok(Some(Self { word: word(graph), ..Self::new(graph, depth) }));
            }
        }
        Ok(None)
    }

    fn new(graph: &'a Graph, depth: usize) -> Self {
        let (all, roots, by_function, shared, calls, weight, absent) = Default::default();
        Self {
            graph,
            word: 8,
            all,
            roots,
            under_main: 0,
            by_function,
            shared,
            calls,
            depth,
            weight,
            absent,
        }
    }

    fn fits(mut self, most: usize, budget: &Budget) -> Result<bool, CallError> {
        for id in self.entered_from_outside().into_iter().chain(self.graph.main) {
            self.add_root(id);
        }
        let mut next = 0;
        while next < self.count() && self.weight <= most {
            for (&at, site) in &self.function(next).calls {
                budget.check()?;
                for callee in site.bodies() {
                    self.call(next, at, callee);
                }
            }
            next += 1;
        }
        Ok(self.weight <= most)
    }

    pub fn is_full(&self) -> bool {
        self.weight > MOST_WEIGHT
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, index: Index) -> &Instance {
        self.all.get(index).unwrap_or(&self.absent)
    }

    pub fn function(&self, index: Index) -> &'a Function {
        self.graph.function(self.get(index).function)
    }

    pub fn of(&self, function: Id) -> &[Index] {
        self.by_function.get(&function).map_or(&[], Vec::as_slice)
    }

    /// The functions that code outside the program may call. In a library, those are all that have
    /// no caller. In a command, they are the ones whose addresses it gives to an import, or takes
    /// and is not seen to call.
    pub fn entered_from_outside(&self) -> BTreeSet<Id> {
        let Graph { functions, ids, main, .. } = self.graph;
        if main.is_none() {
            let is_uncalled = |&id: &Id| self.graph.function(id).callers.is_empty();
            return (0..functions.len()).filter(is_uncalled).collect();
        }
        let running = self.by_function.keys().map(|&id| self.graph.function(id));
        let used = running.clone().flat_map(|it| {
            it.moves.iter().map(|it| &it.from).chain(it.tables.iter().map(|(_, base, _)| base))
        });
        let taken = used.filter_map(|place| match place.root {
            Root::Code(entry) => ids.get(&entry).copied(),
            _ => None,
        });
        let computed =
            self.calls.iter().filter(|&&(it, at, _)| self.function(it).is_computed_call(at));
        let called = HashSet::<Id>::from_iter(computed.map(|&(.., id)| id));
        let given = running.flat_map(given_to_imports).filter_map(|entry| ids.get(&entry).copied());
        taken
            .filter(|id| !called.contains(id))
            .chain(given)
            .filter(|&id| Some(id) != *main)
            .collect()
    }

    /// Whether it runs at most once each time that its root does.
    pub fn runs_once(&self, index: Index) -> bool {
        self.chain(index).all(|it| match self.get(it).callers.as_slice() {
            [] => true,
            &[(caller, at)] => caller < it && !self.function(caller).blocks.is_in_loop(at),
            _ => false,
        })
    }

    pub fn add_root(&mut self, function: Id) {
        let root = self.add(Instance { function, family: self.count(), ..Instance::default() });
        self.roots.extend(root);
    }

    /// The instance that a call goes to, unless that is known already or there is no room for it.
    pub fn call(&mut self, caller: Index, at: Point, function: Id) -> Option<Index> {
        if !self.calls.insert((caller, at, function)) {
            return None;
        }
        let own = self.get(caller);
        let (depth, family) = (own.depth + 1, own.family);
        let made = |family| Instance { function, depth, family, ..Instance::default() };
        // A chain may be long, and no instance is made before those that lead to it.
        let running = || {
            let first = *self.of(function).first()?;
            self.chain(caller)
                .take_while(|&it| it >= first)
                .find(|&it| self.get(it).function == function)
        };
        let callee = match self.shared.get(&(family, function)).copied().or_else(running) {
            Some(known) => known,
            None if depth <= self.depth => self.add(made(self.count()))?,
            None if is_allocator(self.graph.function(function)) => self.add(made(family))?,
            None => {
                let callee = self.add(made(family))?;
                self.shared.insert((family, function), callee);
                callee
            }
        };
        self.all.get_mut(callee)?.callers.push((caller, at));
        self.all.get_mut(caller)?.callees.push((at, callee));
        Some(callee)
    }

    /// It, the instance that it was made for, and so on up.
    fn chain(&self, index: Index) -> impl Iterator<Item = Index> {
        let maker = |&it: &Index| Some(self.get(it).callers.first()?.0).filter(|&up| up < it);
        successors(Some(index), maker)
    }

    fn add(&mut self, instance: Instance) -> Option<Index> {
        self.weight += weight(self.graph.function(instance.function));
        let index = (self.weight <= MOST_WEIGHT).then_some(self.count())?;
        self.by_function.entry(instance.function).or_default().push(index);
        self.all.push(instance);
        Some(index)
    }
}

/// A parameter on the stack counts as a stored pointer whatever its size, so it says nothing.
fn word(graph: &Graph) -> i64 {
    let stored = graph.functions.iter().flat_map(|it| &it.stored).filter(|it| it.at != 0);
    let mut sizes = stored.filter_map(|it| it.holder.spans.last()).map(|it| it.size());
    if sizes.any(|size| size == 4) { 4 } else { 8 }
}

/// The addresses of functions that it passes to imports of which nothing is known.
fn given_to_imports(function: &Function) -> impl Iterator<Item = i64> {
    let sites = function.calls.values();
    let unknown =
        sites.filter(|site| site.targets.iter().any(|it| it.id.is_none() && it.model.is_none()));
    let arguments = unknown.flat_map(|site| {
        site.call.arguments.iter().map(|it| Root::Argument(site.call.at, it.slot))
    });
    let given = arguments.flat_map(|argument| relayed(function, argument, Direction::Back));
    given.filter_map(|place| match place.root {
        Root::Code(entry) => Some(entry),
        _ => None,
    })
}

fn weight(function: &Function) -> usize {
    1 + function.moves.len() + function.stored.len() + function.calls.len()
}

fn is_allocator(function: &Function) -> bool {
    let mut returned = function.aliases.held_by(Root::Return).iter();
    weight(function) <= HEAVIEST_ALLOCATOR
        && returned.any(|it| it.base.is_value() && matches!(it.base.root, Root::Result(_)))
}
