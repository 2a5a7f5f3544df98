//! Who calls whom.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::json;

use super::args::count;
use super::context::Context;
use super::listings;
use super::program::{Program, Shared};
use crate::catalog::models::{CallGraph, CallGraphNode};
use crate::error::{CallError, ErrorKind};
use crate::text::{quoted, visible};

const MOST_DEPTH: usize = 10;
const MOST_NODES: usize = 300;

/// A function together with the thunks that bear its name.
#[derive(Debug, Default)]
pub struct Node {
    pub name: String,
    pub address: String,
    /// Both by ascending address.
    pub callees: Vec<usize>,
    pub callers: Vec<usize>,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_address: HashMap<String, usize>,
    absent: Node,
}

#[derive(Deserialize)]
pub struct Calls {
    pub name: String,
    pub label: String,
    pub address: String,
    pub callees: Vec<String>,
}

impl Graph {
    pub async fn of(program: &Program) -> Result<Shared<Self>, CallError> {
        let build = async {
            let functions = listings::functions(program).await?;
            let thunks = functions.value.iter().filter(|function| function.is_thunk);
            let thunks = thunks.map(|function| function.address.as_str()).collect();
            let calls = program.session.jvm.table(program.request("calls", json!({}))).await?;
            Ok(calls.map(|calls| Self::new(&calls, &thunks)))
        };
        program.cached("call graph".to_owned(), build).await
    }

    pub fn new(functions: &[Calls], thunks: &HashSet<&str>) -> Self {
        let at: HashMap<_, _> = functions.iter().map(|f| (f.address.as_str(), f)).collect();
        let stands_for = |thunk: &&Calls| match thunk.callees.as_slice() {
            [only] if thunks.contains(thunk.address.as_str()) => {
                at.get(only.as_str()).copied().filter(|callee| callee.name == thunk.name)
            }
            _ => None,
        };
        let mut graph = Self::default();
        let mut by_original = HashMap::new();
        for function in functions {
            // Bounded, because a hostile file's thunks may form a ring.
            let chain = std::iter::successors(Some(function), stands_for).take(16);
            let original = chain.last().unwrap_or(function);
            let node = *by_original.entry(&original.address).or_insert_with(|| {
                let (name, address) = (function.label.clone(), function.address.clone());
                graph.nodes.push(Node { name, address, ..Node::default() });
                graph.nodes.len() - 1
            });
            graph.by_address.insert(function.address.clone(), node);
        }
        let mut edges = Vec::new();
        for function in functions.iter().filter(|function| stands_for(function).is_none()) {
            let node = |address: &String| graph.by_address.get(address).copied();
            let callees = function.callees.iter().filter_map(node);
            edges.extend(callees.filter_map(|callee| Some((node(&function.address)?, callee))));
        }
        edges.sort_unstable();
        edges.dedup();
        for (caller, callee) in edges {
            graph.nodes.get_mut(caller).into_iter().for_each(|node| node.callees.push(callee));
            graph.nodes.get_mut(callee).into_iter().for_each(|node| node.callers.push(caller));
        }
        graph
    }

    pub fn node(&self, index: usize) -> &Node {
        self.nodes.get(index).unwrap_or(&self.absent)
    }

    pub fn node_at(&self, address: &str) -> Option<usize> {
        self.by_address.get(address).copied()
    }

    /// The node of the function that a caller means by `function`.
    pub async fn find(&self, program: &Program, function: &str) -> Result<usize, CallError> {
        let found = listings::find_function(program, function);
        self.node_at(&found.await?.value.address).ok_or_else(|| {
            let message = format!("{} changed during the call; call again", quoted(&program.name));
            CallError::new(ErrorKind::Busy, message)
        })
    }
}

/// The arguments of `gen_callgraph`.
#[derive(Deserialize)]
pub struct Chart {
    pub program: String,
    pub function: String,
    direction: String,
    depth: i64,
    max_nodes: i64,
}

pub async fn gen_callgraph(cx: &Context) -> Result<CallGraph, CallError> {
    let chart: Chart = cx.args()?;
    let program = cx.program(&chart.program).await?;
    let graph = &Graph::of(&program).await?.value;
    let root = graph.find(&program, &chart.function).await?;
    Ok(chart.draw(graph, root))
}

impl Chart {
    pub fn follows_callees(&self) -> bool {
        self.direction == "called"
    }

    pub fn depth(&self) -> usize {
        count(self.depth).min(MOST_DEPTH)
    }

    pub fn most_nodes(&self) -> usize {
        count(self.max_nodes).min(MOST_NODES)
    }

    pub fn draw(self, graph: &Graph, root: usize) -> CallGraph {
        let depth = self.depth();
        let walk = Walk::new(graph, root, self.follows_callees(), depth, self.most_nodes());
        let nodes = walk.found.iter().map(|index| graph.node(*index)).enumerate();
        let nodes: Vec<_> = nodes
            .map(|(id, Node { name, address, .. })| CallGraphNode {
                id: format!("n{id}"),
                name: name.clone(),
                address: address.clone(),
            })
            .collect();
        CallGraph {
            program: self.program,
            function: graph.node(root).name.clone(),
            address: graph.node(root).address.clone(),
            direction: self.direction,
            requested_depth: depth,
            reached_depth: walk.reached_depth,
            node_count: nodes.len(),
            edge_count: walk.edges.len(),
            truncated: walk.truncated,
            mermaid: mermaid(&nodes, &walk.edges),
            nodes,
        }
    }
}

#[derive(Default)]
struct Walk {
    found: Vec<usize>,
    /// From caller to callee, as places in `found`.
    edges: Vec<(usize, usize)>,
    reached_depth: usize,
    truncated: bool,
}

impl Walk {
    fn new(graph: &Graph, root: usize, downwards: bool, depth: usize, most_nodes: usize) -> Self {
        let mut walk = Self { found: vec![root], ..Self::default() };
        let mut places = HashMap::from([(root, 0)]);
        let mut level = vec![(root, 0)];
        for reached in 1..=depth {
            for (index, from) in std::mem::take(&mut level) {
                let node = graph.node(index);
                for &next in if downwards { &node.callees } else { &node.callers } {
                    if !places.contains_key(&next) && walk.found.len() >= most_nodes {
                        walk.truncated = true;
                        continue;
                    }
                    let to = *places.entry(next).or_insert_with(|| {
                        level.push((next, walk.found.len()));
                        walk.found.push(next);
                        walk.reached_depth = reached;
                        walk.found.len() - 1
                    });
                    walk.edges.push(if downwards { (from, to) } else { (to, from) });
                }
            }
        }
        walk
    }
}

fn mermaid(nodes: &[CallGraphNode], edges: &[(usize, usize)]) -> String {
    let nodes = nodes.iter().map(|node| format!("    {}[\"{}\"]\n", node.id, label(&node.name)));
    let edges = edges.iter().map(|(from, to)| format!("    n{from} --> n{to}\n"));
    ["flowchart TD\n".to_owned()].into_iter().chain(nodes).chain(edges).collect()
}

/// A name from a binary must neither end its label nor become markup in it.
fn label(name: &str) -> String {
    let name = visible(name).replace(['"', '`'], "'").replace('[', "(").replace(']', ")");
    name.replace('<', "#lt;").replace('>', "#gt;")
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    #[test]
    fn a_hostile_name_stays_inside_its_label() {
        assert_eq!(label("a\"]\n<img>[1]"), "a')\\n#lt;img#gt;(1)");
    }

    #[test]
    fn a_chart_has_up_to_ten_levels_and_300_nodes() {
        let draw = |callees: fn(usize) -> Range<usize>, depth, max_nodes| {
            let function = |index: usize| Calls {
                name: index.to_string(),
                label: index.to_string(),
                address: index.to_string(),
                callees: callees(index).map(|callee| callee.to_string()).collect(),
            };
            let graph = Graph::new(&Vec::from_iter((0..400).map(function)), &HashSet::new());
            let (program, function, direction) = (String::new(), String::new(), "called".into());
            Chart { program, function, direction, depth, max_nodes }.draw(&graph, 0)
        };
        let deep = |depth| draw(|index| index + 1..index + 2, depth, 99).reached_depth;
        assert_eq!([9, 10, 11].map(deep), [9, 10, 10]);
        let wide = |nodes| draw(|index| index + 1..400, 1, nodes).node_count;
        assert_eq!([299, 300, 301].map(wide), [299, 300, 300]);
    }
}
