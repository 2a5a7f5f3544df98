//! From each source to each sink that it reaches.

use std::collections::{BTreeMap, HashSet};

use guard::error::CallError;
use schemars::JsonSchema;
use serde::Serialize;

use super::blocks::Position;
use super::function::{Site, Target};
use super::graph::Graph;
use super::memory::{Cover, Memory, Seed};
use super::model::{Model, plain_name};
use super::place::{Direction, Place, Root, Span};
use super::report::{End, Step, distinct};
use super::search::{Arrival, Limits, Search, Why};
use crate::project::Budget;

const ARGV: &str = "argv";
/// For each source.
const LIMITS: Limits = Limits { work: 500_000, depth: usize::MAX };
const UNSURE: &str = "input may get here, but not all pointers on its way could be followed";

/// A function that the caller has named as a source or a sink.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    /// Only this argument counts, from 1.
    pub argument: Option<usize>,
}

#[derive(Clone, Debug, JsonSchema, Serialize)]
pub struct Flow {
    pub source: String,
    pub sink: String,
    /// Which of the sink's, from 1.
    pub argument: usize,
    /// The function that calls the sink.
    pub caller: String,
    pub address: String,
    /// From the source to the sink.
    pub steps: Vec<Step>,
}

#[derive(Default)]
pub struct Findings {
    /// Those that the program has.
    pub sources: Vec<String>,
    /// The shortest first.
    pub flows: Vec<Flow>,
    /// First those where the search met a limit.
    pub gave_up: Vec<End>,
    pub is_cut_short: bool,
    /// The program is beyond the limits of working out what its pointers point at.
    pub lacks_pointers: bool,
    /// `argv` was to be a source, and where the program gets it is not known.
    pub lacks_main: bool,
}

impl Findings {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let steps = self.flows.iter().flat_map(|flow| &flow.steps);
        let all = steps.chain(self.gave_up.iter().map(|end| &end.step));
        all.map(|step| size_of::<End>() + step.function.len() + step.code.len()).sum()
    }
}

/// Without `sources` or `sinks`, those of the library count.
pub fn find_flows(
    graph: &Graph,
    sources: Option<&[Wanted]>,
    sinks: Option<&[Wanted]>,
    budget: &Budget,
) -> Result<Findings, CallError> {
    let mut findings = Findings::default();
    let mut limits_met = Vec::new();
    let seeds = seeds(graph, sources);
    let is_watched = |site: &Site| is_watched(graph, site, sinks);
    let memory = if seeds.is_empty() { None } else { Memory::new(graph, &is_watched, budget)? };
    for (source, seeds) in seeds {
        let mut search = Search::new(graph, Direction::Forward, LIMITS);
        for (id, place, position, line) in seeds.iter().cloned() {
            search.start(id, place, position, line);
        }
        search.run(budget)?;
        let reached = memory.as_ref().map(|it| it.spread(&seeds, budget)).transpose()?;
        findings.lacks_pointers |= reached.as_ref().is_none_or(|it| it.is_cut_short);
        let reached = reached.unwrap_or_default();
        let by_names = search.arrivals.iter().map(|it| (it, &search.trails, true));
        let by_objects = reached.arrivals.iter().map(|it| (it, &reached.trails, false));
        let (mut reported, mut unsure) = (HashSet::new(), BTreeMap::new());
        for (arrival, trails, is_by_name) in by_objects.chain(by_names) {
            budget.check()?;
            let (Some(site), Root::Argument(_, slot)) = (graph.site(arrival), arrival.place.root)
            else {
                continue;
            };
            let step = || graph.step(arrival.way.function, arrival.at);
            let sink = site.targets.iter().find(|it| is_danger(graph, it, site, arrival, sinks));
            if let Some(sink) = sink {
                let (Step { function: caller, address, .. }, argument) =
                    (step(), site.call.number(slot));
                if reported.contains(&(address.clone(), argument)) {
                    continue;
                }
                let lines = trails.lines(search.whole(arrival.way));
                // A name may stand for several objects, so where those are known they decide.
                let cover = memory
                    .as_ref()
                    .filter(|_| is_by_name)
                    .map(|it| it.cover(&reached, arrival, &lines));
                match cover {
                    Some(Cover::Whole) => continue,
                    Some(Cover::Unsure) => {
                        unsure.insert((address, argument), step());
                        continue;
                    }
                    Some(Cover::Lacking) | None => {}
                }
                reported.insert((address.clone(), argument));
                let mut steps = graph.steps(&lines);
                steps.retain(|it| *it != step());
                steps.push(step());
                let (source, sink) = (source.clone(), plain_name(&sink.name).to_owned());
                findings.flows.push(Flow { source, sink, argument, caller, address, steps });
            } else if let Some(reason) =
                site.call.argument(slot).and_then(|_| graph.blind_spot(site))
            {
                findings.gave_up.push(End { step: step(), reason });
            }
        }
        unsure.retain(|sink, _| !reported.contains(sink));
        limits_met.extend(unsure.into_values().map(|step| End { step, reason: UNSURE.to_owned() }));
        for stop in &search.stops {
            if stop.why != Why::Limit {
                findings.gave_up.push(graph.end(stop));
            } else if !memory.as_ref().is_some_and(|it| it.exhausts(&reached, stop.way.function)) {
                limits_met.push(graph.end(stop));
            }
        }
        findings.sources.push(source);
    }
    findings.flows.sort_by(|one, other| {
        (one.steps.len(), &one.address).cmp(&(other.steps.len(), &other.address))
    });
    findings.lacks_main = wants_argv(sources)
        && graph.main.is_none()
        && !findings.sources.iter().any(|it| it == ARGV);
    findings.is_cut_short = !limits_met.is_empty();
    findings.gave_up = distinct(limits_met.into_iter().chain(findings.gave_up));
    Ok(findings)
}

impl Wanted {
    /// Whether the name means something, in this program or in the library.
    pub fn is_known(&self, graph: &Graph) -> bool {
        let mut targets =
            graph.functions.iter().flat_map(|it| it.calls.values()).flat_map(|it| &it.targets);
        self.name == ARGV
            || Model::of(&self.name).is_some()
            || targets.any(|it| self.names(graph, it))
    }

    fn names(&self, graph: &Graph, target: &Target) -> bool {
        let own = target.id.map(|id| graph.function(id));
        self.name == target.name
            || self.name == ARGV && target.gives_argv()
            || target.model.is_some_and(|model| model.name == plain_name(&self.name))
            || own.is_some_and(|own| self.name == own.name || self.name == own.address)
    }

    fn covers(&self, site: &Site, root: Root) -> bool {
        let Root::Argument(_, slot) = root else { return self.argument.is_none() };
        self.argument.map_or(site.call.argument(slot).is_some(), |it| it == site.call.number(slot))
    }
}

fn wants_argv(sources: Option<&[Wanted]>) -> bool {
    sources.is_none_or(|wanted| wanted.iter().any(|it| it.name == ARGV))
}

/// Where each source's data starts, by the source's name.
fn seeds(graph: &Graph, wanted: Option<&[Wanted]>) -> BTreeMap<String, Vec<Seed>> {
    let mut seeds = BTreeMap::<_, Vec<_>>::new();
    for (id, function) in graph.functions.iter().enumerate() {
        let reads_argv = function.moves_from(Root::Argv, Direction::Forward).next().is_some();
        if wants_argv(wanted) && (reads_argv || !function.aliases.based_on(Root::Argv).is_empty()) {
            let strings = Root::Argv.behind(&[Span::OPEN, Span::OPEN]);
            // The command line comes in by the head of `main`.
            seeds.entry(ARGV.to_owned()).or_default().push((id, strings, Position::Edge, Some(0)));
        }
        for (&at, site) in &function.calls {
            for target in &site.targets {
                for place in produced(graph, target, site, wanted) {
                    let seed = (id, place, Position::Past(at), Some(at));
                    let name = if target.gives_argv() { ARGV } else { plain_name(&target.name) };
                    seeds.entry(name.to_owned()).or_default().push(seed);
                }
            }
        }
    }
    seeds
}

/// A source that the library does not know gives its result, and fills what its arguments point at.
fn produced(graph: &Graph, target: &Target, site: &Site, wanted: Option<&[Wanted]>) -> Vec<Place> {
    let (at, is_source) = (site.call.at, target.model.is_some_and(Model::is_source));
    let Some(wanted) = wanted else {
        return Vec::from_iter(is_source.then(|| Root::Input(at).into()));
    };
    let mut places = Vec::new();
    for wanted in wanted.iter().filter(|it| it.names(graph, target)) {
        if is_source && wanted.argument.is_none() {
            places.push(Root::Input(at).into());
        } else {
            let arguments = site.call.arguments.iter().map(|it| Root::Argument(at, it.slot));
            let filled = arguments.chain([Root::Result(at)]).map(|it| it.behind(&[Span::OPEN]));
            let all = filled.chain([Root::Result(at).into()]);
            places.extend(all.filter(|place| wanted.covers(site, place.root)));
        }
    }
    places
}

/// Whether it is worth knowing that input gets to a call.
fn is_watched(graph: &Graph, site: &Site, sinks: Option<&[Wanted]>) -> bool {
    let is_sink = |target: &Target| match sinks {
        Some(wanted) => wanted.iter().any(|it| it.names(graph, target)),
        None => target.model.is_some_and(Model::is_sink),
    };
    site.targets.iter().any(is_sink) || graph.blind_spot(site).is_some()
}

/// For a sink that the library does not know, any argument is dangerous.
fn is_danger(
    graph: &Graph,
    target: &Target,
    site: &Site,
    arrival: &Arrival,
    wanted: Option<&[Wanted]>,
) -> bool {
    let sink = target.model.filter(|model| model.is_sink());
    let by_library = || {
        sink.is_some_and(|it| it.dangers(&site.call).iter().any(|it| arrival.place.overlaps(it)))
    };
    let Some(wanted) = wanted else { return by_library() };
    wanted.iter().filter(|it| it.names(graph, target)).any(|wanted| match (sink, wanted.argument) {
        (Some(_), None) => by_library(),
        _ => wanted.covers(site, arrival.place.root),
    })
}
