//! Where one value comes from, or where it goes.

use guard::error::CallError;
use policy::text::quoted;

use super::blocks::Position;
use super::function::Id;
use super::graph::Graph;
use super::place::{Direction, Place, Point, Root, Span};
use super::report::{End, Step, distinct};
use super::search::{Arrival, Limits, Search, Why};
use crate::project::Budget;

const MOST_WORK: usize = 500_000;

pub enum Start {
    /// The places of a variable.
    Variable(Vec<Place>),
    /// Of the call at this address, from 1. Its result is 0.
    Argument(String, usize),
}

pub struct Trace {
    pub steps: Vec<Step>,
    pub ends: Vec<End>,
}

/// `function` is an entry address.
pub fn trace(
    graph: &Graph,
    (function, start): (&str, Start),
    direction: Direction,
    depth: usize,
    budget: &Budget,
) -> Result<Trace, CallError> {
    let id = graph.at_address(function).filter(|&id| graph.function(id).is_decompiled);
    let id = id.ok_or_else(|| {
        CallError::bad_argument(format!(
            "the function at {function} is a thunk, or does not decompile"
        ))
    })?;
    let mut search = Search::new(graph, direction, Limits { work: MOST_WORK, depth });
    match start {
        Start::Variable(places) => {
            places.into_iter().for_each(|place| search.start(id, place, Position::Anywhere, None));
        }
        Start::Argument(address, number) => {
            let (at, root) = argument(graph, id, &address, number)?;
            // The search is to meet the call itself, if the call comes next.
            let position = Position::Past(match (direction, root) {
                (Direction::Forward, Root::Argument(..)) => at.saturating_sub(1),
                (Direction::Back, Root::Result(_)) => at.saturating_add(1),
                _ => at,
            });
            for place in [root.into(), root.behind(&[Span::TEXT])] {
                search.start(id, place, position, Some(at));
            }
        }
    }
    search.run(budget)?;
    // There may be more ends than are shown.
    search.stops.sort_by_key(|stop| matches!(stop.why, Why::Constant | Why::Global));

    let (mut ways, mut ends) = (search.moved.clone(), Vec::new());
    for arrival in &search.arrivals {
        if let Some(reason) = reason_to_end(graph, arrival, direction) {
            ends.push(End { step: graph.step(arrival.way.function, arrival.at), reason });
            ways.push(arrival.way);
        } else if direction == Direction::Forward && is_shown(graph, arrival) {
            ways.push(arrival.way);
        }
    }
    ends.extend(search.stops.iter().map(|stop| graph.end(stop)));
    ways.extend(search.stops.iter().map(|stop| stop.way));
    let lines = search.trails.union(ways.into_iter().flat_map(|way| search.whole(way)).collect());
    Ok(Trace { steps: graph.steps(&lines), ends: distinct(ends.into_iter()) })
}

fn argument(
    graph: &Graph,
    id: Id,
    address: &str,
    number: usize,
) -> Result<(Point, Root), CallError> {
    let function = graph.function(id);
    let is_there = |at: &Point| function.lines.get(at).is_some_and(|it| *it.address == *address);
    let (&at, site) = function.calls.iter().find(|(at, _)| is_there(at)).ok_or_else(|| {
        let name = quoted(&function.name);
        CallError::not_found(format!(
            "{name} makes no call at {address}; `list_call_sites` shows the addresses of calls"
        ))
    })?;
    let Some(index) = number.checked_sub(1) else { return Ok((at, Root::Result(at))) };
    let argument = site.call.arguments.get(index).ok_or_else(|| {
        let count = site.call.arguments.len();
        CallError::bad_argument(format!(
            "`argument` is {number}, but the call at {address} has {count}"
        ))
    })?;
    Ok((at, Root::Argument(at, argument.slot)))
}

/// A register that merely still holds the value is no argument.
fn is_shown(graph: &Graph, arrival: &Arrival) -> bool {
    match arrival.place.root {
        Root::Argument(_, slot) => {
            graph.site(arrival).is_some_and(|it| it.call.argument(slot).is_some())
        }
        _ => true,
    }
}

fn reason_to_end(graph: &Graph, arrival: &Arrival, direction: Direction) -> Option<String> {
    let site = graph.site(arrival).filter(|_| is_shown(graph, arrival))?;
    let Some(model) = site.targets.iter().find_map(|target| target.model) else {
        return graph.blind_spot(site);
    };
    let (function, root) = (graph.function(arrival.way.function), arrival.place.root);
    let leads_on = function.moves_from(root, direction).next().is_some()
        || !function.aliases.held_by(root).is_empty();
    match (direction, root) {
        (Direction::Forward, _) if model.is_sink() || !model.passes_data_on() => {
            Some(format!("an argument of `{}`", model.name))
        }
        (Direction::Back, Root::Result(_)) if !leads_on => {
            Some(format!("the result of `{}`", model.name))
        }
        _ => None,
    }
}
