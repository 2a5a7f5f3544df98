//! Turning what each instance does into rules for the sets of pointers, and making its callees.

use std::collections::BTreeSet;

use guard::error::CallError;

use super::instances::{Index, Instances};
use super::location::Object;
use super::pointers::{Node, Pointers, Rule};
use super::relays::relayed;
use crate::project::Budget;
use crate::tools::auditing::flow::function::Id;
use crate::tools::auditing::flow::model::Model;
use crate::tools::auditing::flow::place::{Direction, Place, Point, Root, Span};
use crate::tools::auditing::flow::summary::{Alias, Move};

/// The pointers that `memcpy` takes along are those in so many bytes: if its size is known, and if
/// not.
const MOST_COPIED: i64 = 256;
const USUALLY_COPIED: i64 = 64;

pub struct Linker<'a> {
    instances: Instances<'a>,
    pointers: Pointers,
    /// How many instances have their rules.
    linked: usize,
    /// The computed calls that no address has reached.
    unresolved: BTreeSet<(Index, Point)>,
}

impl<'a> Linker<'a> {
    pub fn new(instances: Instances<'a>) -> Self {
        Self { instances, pointers: Pointers::default(), linked: 0, unresolved: BTreeSet::new() }
    }

    /// `main` comes first, so that its callbacks are known to be called, and it has the most room.
    pub fn run(mut self, budget: &Budget) -> Result<(Instances<'a>, Pointers), CallError> {
        self.make_objects(0, &Root::Argv.behind(&[Span::OPEN, Span::OPEN]), 0);
        self.pointers.node(0, Root::Argv, &[Span::OPEN]);
        self.instances.graph.main.into_iter().for_each(|main| self.instances.add_root(main));
        self.settle(budget)?;
        if !self.instances.is_full() && !self.pointers.is_cut_short() {
            self.instances.under_main = self.instances.count();
        }
        for function in self.instances.entered_from_outside() {
            self.instances.add_root(function);
        }
        for root in self.instances.roots.clone() {
            for parameter in self.instances.function(root).parameters() {
                self.make_objects(root, &parameter.behind(&[Span::OPEN]), 0);
            }
        }
        self.settle(budget)?;
        Ok((self.instances, self.pointers))
    }

    fn settle(&mut self, budget: &Budget) -> Result<(), CallError> {
        loop {
            budget.check()?;
            if self.linked < self.instances.count() {
                self.link(self.linked, budget)?;
                self.linked += 1;
            } else if !self.pointers.is_settled() {
                let Some((caller, at, entry)) = self.pointers.step(&self.instances) else {
                    continue;
                };
                self.unresolved.remove(&(caller, at));
                let callee = self.instances.graph.ids.get(&entry);
                callee.into_iter().for_each(|&callee| self.call(caller, at, callee));
            } else if let Some((caller, at)) = self.unresolved.pop_first() {
                // The graph's targets are those of all instances together, so they come last.
                self.call_known_targets(caller, at);
            } else {
                return Ok(());
            }
        }
    }

    fn link(&mut self, index: Index, budget: &Budget) -> Result<(), CallError> {
        let function = self.instances.function(index);
        function.stored.iter().for_each(|alias| self.store(index, alias));
        if self.instances.of(self.instances.get(index).function).first() == Some(&index) {
            for (holder, base, offset) in function.tables.iter().cloned() {
                self.store(index, &Alias { offset, ..Alias::new(0, holder, base) });
            }
        }
        for step in &function.moves {
            budget.check()?;
            if !self.pointers.is_spent() {
                self.link_move(index, step);
            }
        }
        for (&at, site) in &function.calls {
            budget.check()?;
            if function.is_computed_call(at) {
                let sources = relayed(function, Root::Target(at), Direction::Back);
                for Place { root, spans } in sources {
                    let target = self.pointers.node(index, *root, spans);
                    self.pointers.add_rule(target, Rule::Call { caller: index, at });
                }
                self.unresolved.insert((index, at));
            } else if site.bodies().next().is_some() {
                self.call_known_targets(index, at);
                continue;
            }
            // A length must not pass for a pointer, and `strcpy` returns no memory of its own.
            let is_explained = |it: Model| it.passes_data_on() || it.is_source();
            if !site.targets.iter().any(|it| it.model.is_some_and(is_explained)) {
                self.make_objects(index, &Root::Result(at).behind(&[Span::OPEN]), 0);
            }
        }
        Ok(())
    }

    fn link_move(&mut self, index: Index, step: &Move) {
        let function = self.instances.function(index);
        let [from, to] = [&step.from, &step.to].map(|place| self.leading_to(index, place));
        if let (true, Some((from, span)), Some((to, _))) = (step.is_copy, from, to) {
            let size = if span.is_open() { USUALLY_COPIED } else { span.end.min(MOST_COPIED) };
            let width = self.instances.word;
            for start in (0..size / width).map(|index| index * width) {
                let (part, word) = (Span::of(width).moved(start), self.pointers.new_set());
                let load = if span.is_open() {
                    Rule::LoadIfInside { span: part, to: word }
                } else {
                    Rule::Load { span: part, to: word }
                };
                self.pointers.add_rule(from, load);
                self.pointers.add_rule(to, Rule::Store { span: part, from: word });
            }
            if !span.is_open() && span.end > size {
                self.pointers.leave_uncopied(index, step.at, from, Span::between(size, span.end));
            }
        }
        match (step.from.root, step.to.root) {
            (Root::Code(_), Root::Value(_)) => {
                for holder in relayed(function, step.to.root, Direction::Forward) {
                    self.store(index, &Alias::new(step.at, holder.clone(), step.from.clone()));
                }
            }
            (Root::Code(_), _) => {
                self.store(index, &Alias::new(step.at, step.to.clone(), step.from.clone()));
            }
            // Only the library writes there, as `getline` and `strdup` do, to memory that it
            // brings.
            (_, Root::Argument(..)) => self.make_objects(index, &step.to, 1),
            (_, Root::Result(at)) if at == step.at => self.make_objects(index, &step.to, 0),
            _ => {}
        }
    }

    /// Has each pointer on the way to `place`, from the `first` on, lead to an object of its own.
    fn make_objects(&mut self, index: Index, place: &Place, first: usize) {
        for depth in first..place.spans.len() {
            let made = self.pointers.new_set();
            self.pointers.add(made, Object::Made(index, place.root, depth).into(), None);
            let holder = place.root.behind(place.spans.get(..depth).unwrap_or_default());
            self.assign(index, &holder, made);
        }
    }

    fn store(&mut self, index: Index, alias: &Alias) {
        let Alias { offset, stride, .. } = *alias;
        let mut from = self.pointers.node(index, alias.base.root, &alias.base.spans);
        if (offset, stride) != (0, 0) || !alias.holder.is_value() {
            let to = if alias.holder.is_value() {
                self.pointers.new_set()
            } else {
                self.pointers.new_set_stored_at(index, alias.at)
            };
            self.pointers.add_rule(from, Rule::Copy { to, offset, stride });
            from = to;
        }
        self.assign(index, &alias.holder, from);
    }

    fn assign(&mut self, index: Index, holder: &Place, from: Node) {
        if let Some((node, span)) = self.leading_to(index, holder) {
            self.pointers.add_rule(node, Rule::Store { span, from });
        } else {
            let to = self.pointers.node(index, holder.root, &[]);
            self.pointers.add_rule(from, Rule::copy(to));
        }
    }

    /// The pointers through which a place in memory is reached, and its span behind them.
    fn leading_to(&mut self, index: Index, place: &Place) -> Option<(Node, Span)> {
        let (&span, path) = place.spans.split_last()?;
        Some((self.pointers.node(index, place.root, path), span))
    }

    fn call_known_targets(&mut self, caller: Index, at: Point) {
        let site = self.instances.function(caller).calls.get(&at);
        site.into_iter().flat_map(|it| it.bodies()).for_each(|it| self.call(caller, at, it));
    }

    fn call(&mut self, caller: Index, at: Point, function: Id) {
        let site = self.instances.function(caller).calls.get(&at);
        let mut targets = site.into_iter().flat_map(|it| &it.targets);
        if targets.any(|it| it.id == Some(function) && it.model.is_some()) {
            return;
        }
        let Some(callee) = self.instances.call(caller, at, function) else { return };
        for parameter in self.instances.function(callee).parameters() {
            if let Root::Parameter(slot) = parameter {
                let argument = self.pointers.node(caller, Root::Argument(at, slot), &[]);
                self.assign(callee, &parameter.into(), argument);
            }
        }
        for (from, to) in
            [(Root::Return, Root::Result(at)), (Root::UpperReturn, Root::UpperResult(at))]
        {
            let returned = self.pointers.node(callee, from, &[]);
            self.assign(caller, &to.into(), returned);
        }
    }
}
