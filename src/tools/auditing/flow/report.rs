//! What a search found, in lines of C.

use std::collections::HashSet;
use std::hash::Hash;

use schemars::JsonSchema;
use serde::Serialize;

use super::function::{Id, Site};
use super::graph::Graph;
use super::place::Point;
use super::search::{Arrival, Stop, Why};

#[derive(Clone, Debug, Eq, Hash, JsonSchema, PartialEq, Serialize)]
pub struct Step {
    pub function: String,
    pub address: String,
    pub code: String,
}

#[derive(Clone, Debug, Eq, Hash, JsonSchema, PartialEq, Serialize)]
pub struct End {
    #[serde(flatten)]
    pub step: Step,
    pub reason: String,
}

impl Graph {
    /// A point that has no line of its own stands for its function.
    pub(super) fn step(&self, id: Id, at: Point) -> Step {
        let function = self.function(id);
        let line = function.lines.get(&at).or(function.lines.get(&0));
        Step {
            function: function.name.clone(),
            address: line.map_or(function.address.as_str(), |it| &it.address).to_owned(),
            code: line.map_or("", |it| &it.code).to_owned(),
        }
    }

    /// Each line once, where it first comes.
    pub(super) fn steps(&self, lines: &[(Id, Point)]) -> Vec<Step> {
        let shown = lines.iter().filter(|(id, at)| self.function(*id).lines.contains_key(at));
        distinct(shown.map(|&(id, at)| self.step(id, at)))
    }

    pub(super) fn site(&self, arrival: &Arrival) -> Option<&Site> {
        self.function(arrival.way.function).calls.get(&arrival.at)
    }

    /// Why the search cannot see all that a call does, if it cannot.
    pub(super) fn blind_spot(&self, site: &Site) -> Option<String> {
        let mut unmodelled = site.targets.iter().filter(|target| target.model.is_none());
        let unknown = unmodelled.find_map(|target| match target.id.map(|id| self.function(id)) {
            None => Some(format!("what `{}` does with it is not known", target.name)),
            Some(callee) if callee.is_decompiled => None,
            Some(_) => Some(format!("`{}` does not decompile", target.name)),
        });
        let unresolved = "the targets of this call through a pointer are not all known";
        unknown.or_else(|| site.is_unresolved.then(|| unresolved.to_owned()))
    }

    pub(super) fn end(&self, stop: &Stop) -> End {
        let reason = match stop.why {
            Why::Constant => "a constant",
            Why::Code(_) => "the address of a function",
            Why::Input => "input, which this call reads",
            Why::Argv => "the command line",
            Why::Global => "a global, which may still hold its first value",
            Why::NoCallers => "no caller of this function is known",
            Why::Depth => "`depth` is reached",
            Why::Limit => "there are too many places to follow",
        };
        End { step: self.step(stop.way.function, stop.at), reason: reason.to_owned() }
    }
}

pub(super) fn distinct<T: Clone + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
