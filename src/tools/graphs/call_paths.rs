//! The ways from one function to another.

use std::collections::{HashMap, HashSet, VecDeque};

use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use crate::project::{Budget, Context};
use crate::tools::args::count;
use crate::tools::tool::Tool;

/// There can be exponentially many paths, and as many dead ends.
const MOST_CALLS_FOLLOWED: usize = 2_000_000;
const MOST_STEPS_RETURNED: usize = 100_000;
/// Of a path with a virtual call. Each length is a search of its own.
const MOST_POSSIBLE_DEPTH: usize = 32;

/// Finds chains of calls from the function `source` to the function `target`.
///
/// Use it to get from where input is read to a dangerous call. Paths through virtual calls come
/// last, and a step that such a call may or may not make has `possible`. Other calls through
/// pointers that analysis could not resolve are not followed.
#[derive(Deserialize, JsonSchema)]
pub struct FindCallPaths {
    program: ProgramArg<Read>,
    /// The first function's name or entry address.
    source: String,
    /// The last function's name or entry address.
    target: String,
    /// The most calls in a path.
    #[schemars(extend("default" = 8), range(min = 1))]
    max_depth: i64,
    /// The most paths to return.
    #[schemars(extend("default" = 20), range(min = 1))]
    max_paths: i64,
}

impl Tool for FindCallPaths {
    type Output = CallPaths;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let Self { program, source, target, max_depth, max_paths } = self;
        let program = cx.open(&program).await?;
        let (certain, wider) =
            tokio::try_join!(Graph::of(&program), Graph::with_possible(&program))?;
        let graph = wider.value.as_ref().unwrap_or(&certain.value);
        let ends = (graph.find(&program, &source).await?, graph.find(&program, &target).await?);
        let (max_depth, max_paths) = (count(max_depth), count(max_paths));
        let (certain_too, wider_too) = (certain.clone(), wider.clone());
        let find = move |_: &Budget| {
            let (mut paths, mut end) = search(&certain_too.value, ends, max_depth, max_paths);
            if let Some(wider) = wider_too.value.as_ref().filter(|_| end == End::Exhausted) {
                end = add_possible(wider, ends, max_depth, max_paths, &mut paths);
            }
            Ok((paths, end))
        };
        let (paths, end) = cx.compute(find).await?;
        if end == End::GaveUp {
            let advice = "lower `max_depth` or `max_paths`, or choose functions that are closer";
            cx.warn("search_incomplete", format!("there are too many paths to follow; {advice}"));
        } else if paths.is_empty() {
            cx.warn("no_path", why_none(graph, ends));
        }
        Ok(CallPaths {
            program: program.name(),
            source: graph.node(ends.0).name.clone(),
            target: graph.node(ends.1).name.clone(),
            max_depth,
            path_count: paths.len(),
            truncated: end != End::Exhausted,
            paths: paths.iter().map(|path| steps(graph, path)).collect(),
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallPaths {
    pub program: String,
    pub source: String,
    pub target: String,
    pub max_depth: usize,
    pub path_count: usize,
    pub truncated: bool,
    pub paths: Vec<Vec<CallStep>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallStep {
    pub name: String,
    pub address: String,
    /// It is one of the functions that a virtual call in the step before may reach.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub possible: bool,
}

fn steps(graph: &Graph, path: &[usize]) -> Vec<CallStep> {
    let callers = [None].into_iter().chain(path.iter().map(Some));
    let step = |(&index, caller): (&usize, Option<&usize>)| CallStep {
        name: graph.node(index).name.clone(),
        address: graph.node(index).address.clone(),
        possible: caller.is_some_and(|&caller| graph.is_only_possible(caller, index)),
    };
    path.iter().zip(callers).map(step).collect()
}

#[derive(Debug, Eq, PartialEq)]
enum End {
    Exhausted,
    MorePaths,
    GaveUp,
}

/// Adds the paths that need a virtual call, shortest first, since each such call adds doubt.
fn add_possible(
    graph: &Graph,
    ends: (usize, usize),
    max_depth: usize,
    max_paths: usize,
    paths: &mut Vec<Vec<usize>>,
) -> End {
    for depth in 1..=max_depth.min(MOST_POSSIBLE_DEPTH) {
        let is_new = |path: &[usize]| {
            let mut calls = path.iter().zip(path.iter().skip(1));
            path.len() == depth + 1 && calls.any(|(&from, &to)| graph.is_only_possible(from, to))
        };
        let (more, end) = search_for(graph, ends, depth, max_paths - paths.len(), is_new);
        paths.extend(more);
        if end != End::Exhausted {
            return end;
        }
    }
    End::Exhausted
}

fn search(
    graph: &Graph,
    ends: (usize, usize),
    max_depth: usize,
    max_paths: usize,
) -> (Vec<Vec<usize>>, End) {
    search_for(graph, ends, max_depth, max_paths, |_| true)
}

/// Depth first, entering only functions from which the target is still near enough.
fn search_for(
    graph: &Graph,
    (source, target): (usize, usize),
    max_depth: usize,
    max_paths: usize,
    is_wanted: impl Fn(&[usize]) -> bool,
) -> (Vec<Vec<usize>>, End) {
    let distances = distances_to(graph, target);
    let (mut paths, mut steps, mut followed) = (Vec::new(), 0, 0);
    let mut path = vec![(source, graph.node(source).callees.iter())];
    let mut on_path = HashSet::from([source]);
    loop {
        let calls = path.len();
        let Some((current, callees)) = path.last_mut().filter(|_| source != target) else {
            return (paths, End::Exhausted);
        };
        let Some(&next) = callees.next() else {
            on_path.remove(current);
            path.pop();
            continue;
        };
        followed += 1;
        if followed > MOST_CALLS_FOLLOWED {
            break;
        }
        if distances.get(&next).is_none_or(|rest| calls + rest > max_depth) {
            continue;
        }
        if next != target {
            if on_path.insert(next) {
                path.push((next, graph.node(next).callees.iter()));
            }
            continue;
        }
        let whole = Vec::from_iter(path.iter().map(|(node, _)| *node).chain([target]));
        if !is_wanted(&whole) {
            continue;
        } else if paths.len() == max_paths {
            return (paths, End::MorePaths);
        } else if steps + calls + 1 > MOST_STEPS_RETURNED {
            break;
        } else {
            steps += calls + 1;
            paths.push(whole);
        }
    }
    (paths, End::GaveUp)
}

/// For a search that has looked everywhere within its depth.
fn why_none(graph: &Graph, (source, target): (usize, usize)) -> String {
    let [from, to] = [source, target].map(|end| quoted(&graph.node(end).name));
    if source == target {
        return format!("`source` and `target` are both {from}; `gen_callgraph` shows recursion");
    } else if let Some(calls) = distances_to(graph, target).get(&source) {
        return format!("the shortest path has {calls} calls; raise `max_depth` to that");
    }
    let cause = if distances_to(graph, source).contains_key(&target) {
        format!("calls lead only the other way, from {to} to {from}")
    } else if graph.node(target).callers.is_empty() {
        format!("no function calls {to}")
    } else if graph.node(source).callees.is_empty() {
        format!("{from} calls no function")
    } else {
        format!("no chain of calls leads from {from} to {to}, at any depth")
    };
    format!(
        "{cause}; calls through pointers that analysis could not resolve are not followed, and \
         `list_xrefs_to` shows where a function's address is taken"
    )
}

/// The fewest calls from each function that reaches `target`.
fn distances_to(graph: &Graph, target: usize) -> HashMap<usize, usize> {
    let mut distances = HashMap::from([(target, 0)]);
    let mut queue = VecDeque::from([(target, 0)]);
    while let Some((callee, distance)) = queue.pop_front() {
        for &caller in &graph.node(callee).callers {
            distances.entry(caller).or_insert_with(|| {
                queue.push_back((caller, distance + 1));
                distance + 1
            });
        }
    }
    distances
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;

    use super::super::graph::Calls;
    use super::*;

    fn graph(callees: &[Vec<usize>]) -> Graph {
        let function = |(index, callees): (usize, &Vec<usize>)| Calls {
            name: index.to_string(),
            label: index.to_string(),
            address: index.to_string(),
            callees: callees.iter().map(usize::to_string).collect(),
        };
        Graph::new(&callees.iter().enumerate().map(function).collect::<Vec<_>>(), &HashSet::new())
    }

    fn plain_search(callees: &[Vec<usize>], path: &[usize], depth: usize) -> Vec<Vec<usize>> {
        match path[path.len() - 1] {
            1 => vec![path.to_vec()],
            _ if depth == 0 => Vec::new(),
            last => (callees[last].iter().filter(|next| !path.contains(next)))
                .flat_map(|next| plain_search(callees, &[path, &[*next]].concat(), depth - 1))
                .collect(),
        }
    }

    proptest! {
        #[test]
        fn pruning_loses_no_path(sets in vec(btree_set(0..7usize, 0..5), 7), depth in 1..7usize) {
            let callees: Vec<Vec<_>> = sets.into_iter().map(Vec::from_iter).collect();
            let expected = (plain_search(&callees, &[0], depth), End::Exhausted);
            prop_assert_eq!(search(&graph(&callees), (0, 1), depth, usize::MAX), expected);
        }
    }

    #[test]
    fn gives_up_in_a_knot_whose_only_exit_is_the_way_in() {
        let knot: Vec<_> = [0].into_iter().chain(2..30).collect();
        let mut callees = vec![knot; 30];
        (callees[0], callees[1]) = (vec![1, 2], vec![]);
        assert_eq!(search(&graph(&callees), (0, 1), 100, 20), (vec![vec![0, 1]], End::GaveUp));
    }

    #[test]
    fn follows_up_to_two_million_calls() {
        let end = |calls: usize| {
            // Through each of 1,000 functions: the call to it, on to 2, and the 1,997 calls of 2.
            let dead_ends = |count| (1003..).take(count);
            let mut callees = vec![vec![]; 3000];
            callees[0] =
                [1].into_iter().chain(3..1003).chain(dead_ends(calls - 1_999_001)).collect();
            callees[2] = [0].into_iter().chain(dead_ends(1996)).collect();
            callees[3..1003].fill(vec![2]);
            search(&graph(&callees), (0, 1), 100, 20).1
        };
        assert_eq!([2_000_000, 2_000_001].map(end), [End::Exhausted, End::GaveUp]);
    }

    #[test]
    fn returns_up_to_100_000_steps() {
        let found = |ways: usize| {
            // Each way has four steps.
            let mut callees = vec![vec![2]; 3 + ways];
            (callees[0], callees[1], callees[2]) = ((3..3 + ways).collect(), vec![], vec![1]);
            let (paths, end) = search(&graph(&callees), (0, 1), 100, usize::MAX);
            (paths.concat().len(), end)
        };
        assert_eq!(
            [25_000, 25_001].map(found),
            [(100_000, End::Exhausted), (100_000, End::GaveUp)]
        );
    }
}
