//! A function's summary, with the library's calls filled in, and indexed for the search.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::aliases::Aliases;
use super::blocks::{Blocks, Position, Reach};
use super::model::Model;
use super::place::{Direction, Place, Point, Root, Span, WINDOW};
use super::summary::{Alias, Call, Line, Move, Summary};

/// An index into the graph's functions.
pub type Id = usize;

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub address: String,
    pub is_decompiled: bool,
    pub lines: BTreeMap<Point, Line>,
    pub calls: BTreeMap<Point, Site>,
    pub callers: Vec<(Id, Point)>,
    pub aliases: Aliases,
    /// The pointers that its own code stores, with none that are worked out from them.
    pub stored: Vec<Alias>,
    pub tables: Vec<(Place, Place, i64)>,
    pub tests: Vec<(Point, Place)>,
    pub counts: Vec<(Point, Place)>,
    /// The offsets at which an object on its stack seems to start.
    pub stack: BTreeSet<i64>,
    pub moves: Vec<Move>,
    /// Indexes into `moves`, by the root at which a search in that direction meets them.
    leaving: HashMap<Root, Vec<usize>>,
    arriving: HashMap<Root, Vec<usize>>,
    overwrites: HashMap<Root, Vec<(Point, Place)>>,
    pub blocks: Blocks,
}

pub struct Site {
    pub call: Call,
    pub targets: Vec<Target>,
    /// Whether it may go elsewhere too.
    pub is_unresolved: bool,
}

#[derive(Clone)]
pub struct Target {
    pub name: String,
    /// Where its code is, if in this program.
    pub id: Option<Id>,
    /// It stands in for the code.
    pub model: Option<Model>,
}

impl Target {
    pub fn gives_argv(&self) -> bool {
        self.model.is_some_and(Model::gives_argv)
    }
}

impl Site {
    /// The functions whose code is followed.
    pub fn bodies(&self) -> impl Iterator<Item = Id> {
        self.targets.iter().filter(|target| target.model.is_none()).filter_map(|target| target.id)
    }
}

impl Function {
    pub fn new(summary: &Summary, ids: &HashMap<i64, Id>) -> Self {
        let mut body = summary.body.clone().unwrap_or_default();
        let mut calls = BTreeMap::new();
        for call in std::mem::take(&mut body.calls) {
            let targets = Vec::from_iter(call.callees.iter().map(|callee| Target {
                name: callee.name.clone(),
                id: callee.entry.and_then(|entry| ids.get(&entry).copied()),
                model: Model::of_callee(callee),
            }));
            targets.iter().filter_map(|it| it.model).for_each(|it| it.apply(&call, &mut body));
            calls.insert(call.at, Site { is_unresolved: targets.is_empty(), call, targets });
        }
        let mut function = Self {
            name: summary.name.clone(),
            address: summary.address.clone(),
            is_decompiled: summary.body.is_some(),
            lines: body.lines,
            calls,
            tables: body.tables,
            tests: body.tests,
            counts: body.counts,
            blocks: Blocks::new(&body.blocks),
            ..Self::default()
        };
        body.moves.into_iter().for_each(|step| function.add_move(step));
        // The search by names has no use for these. A value holds only what is too deep for it.
        let named = || {
            body.aliases
                .iter()
                .filter(|it| !matches!(it.holder.root, Root::Value(_) | Root::UpperReturn))
        };
        named().for_each(|alias| function.aliases.add(alias.clone()));
        named().for_each(|alias| function.add_alias(alias.clone()));
        function.stored = body.aliases;
        body.overwrites.into_iter().for_each(|(at, place)| function.add_overwrite(at, place));
        function.stack = function.starts(Root::Stack).collect();
        function
    }

    pub fn add_move(&mut self, step: Move) {
        self.leaving.entry(step.from.root).or_default().push(self.moves.len());
        self.arriving.entry(step.to.root).or_default().push(self.moves.len());
        self.moves.push(step);
    }

    /// Adds a pointer that its own code stores, though its summary does not say so.
    pub fn store_pointer(&mut self, alias: Alias) {
        self.aliases.add(alias.clone());
        self.stored.push(alias);
    }

    /// A pointer that is stored through another is stored in all that the other points at.
    pub fn add_alias(&mut self, alias: Alias) {
        for holder in self.aliases.objects(&alias.holder) {
            if holder.via.is_empty() || self.aliases.may_derive() {
                self.aliases.add(Alias { holder: holder.place, ..alias.clone() });
            }
        }
    }

    pub fn add_overwrite(&mut self, at: Point, place: Place) {
        let is_passed = matches!(place.root, Root::Argument(..));
        if let Some(place) = if is_passed { self.aliases.only_object(&place) } else { Some(place) }
        {
            self.overwrites.entry(place.root).or_default().push((at, place));
        }
    }

    /// A buffer of unknown size is taken to be as long as the constant that follows it in a call.
    pub fn size_given(&self, buffer: Root) -> Option<i64> {
        let Root::Argument(at, slot) = buffer else { return None };
        let next = self.calls.get(&at)?.call.argument(slot.checked_add(1)?)?;
        next.value.filter(|size| (WINDOW..1 << 20).contains(size))
    }

    /// Those that it mentions.
    pub fn parameters(&self) -> BTreeSet<Root> {
        let roots = self.leaving.keys().chain(self.arriving.keys()).copied();
        roots.chain(self.aliases.bases()).filter(|it| matches!(it, Root::Parameter(_))).collect()
    }

    /// The moves that data under this root may take.
    pub fn moves_from(&self, root: Root, direction: Direction) -> impl Iterator<Item = &Move> {
        let index = if direction == Direction::Forward { &self.leaving } else { &self.arriving };
        index.get(&root).into_iter().flatten().filter_map(|&index| self.moves.get(index))
    }

    /// Where data lasts, and the parts of it that outlast an overwrite.
    pub fn reach(
        &self,
        place: &Place,
        from: Position,
        direction: Direction,
    ) -> (Reach, Vec<(Point, Place)>) {
        let overwrites = self.overwrites.get(&place.root).into_iter().flatten();
        let mut hits = BTreeMap::new();
        for (at, overwritten) in overwrites {
            if let Some(rest) = place.without(overwritten) {
                hits.entry(*at).or_insert(rest);
            }
        }
        let reach = self.blocks.reach(from, direction, &Vec::from_iter(hits.keys().copied()));
        hits.retain(|at, _| reach.barriers_met.contains(at));
        let rests =
            hits.into_iter().flat_map(|(at, rests)| rests.into_iter().map(move |it| (at, it)));
        (reach, rests.collect())
    }

    pub fn overwrites(&self) -> impl Iterator<Item = &(Point, Place)> {
        self.overwrites.values().flatten()
    }

    pub fn is_computed_call(&self, at: Point) -> bool {
        self.arriving.contains_key(&Root::Target(at))
    }

    /// What it overwrites behind its parameters, whichever way it runs.
    pub fn always_overwritten(&self) -> impl Iterator<Item = &Place> {
        let of_parameters =
            self.overwrites.iter().filter(|(root, _)| matches!(root, Root::Parameter(_)));
        of_parameters.flat_map(|(_, overwrites)| overwrites).filter_map(|(at, place)| {
            let is_avoidable = self.blocks.reach(Position::Edge, Direction::Forward, &[*at]).leaves;
            (!is_avoidable).then_some(place)
        })
    }

    /// The offsets under `frame` whose address it takes, and those that it uses as variables.
    pub fn starts(&self, frame: Root) -> impl Iterator<Item = i64> {
        let only =
            |place: &Place| <[Span; 1]>::try_from(place.spans.as_slice()).ok().map(|[it]| it.start);
        let written = self.overwrites.get(&frame).into_iter().flatten();
        let written = BTreeSet::from_iter(written.filter_map(|(_, place)| only(place)));
        let read = self.moves_from(frame, Direction::Forward).filter_map(move |it| only(&it.from));
        let taken = self.aliases.based_on(frame).iter().filter(|alias| alias.base.is_frame());
        let taken = taken.map(|alias| alias.offset).filter(|offset| offset % 4 == 0);
        taken.chain(read.filter(move |offset| written.contains(offset)))
    }
}
