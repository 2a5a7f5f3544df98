//! A chart of the calls around one function.

use std::collections::{HashMap, HashSet};

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::visible;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::{Graph, Node};
use crate::project::Context;
use crate::tools::args::count;
use crate::tools::tool::Tool;

const MOST_DEPTH: usize = 10;
const MOST_NODES: usize = 300;

/// Returns a function's callees or callers over several levels, with a Mermaid chart.
///
/// A dotted arrow is a possible target of a virtual call, and a function that only such calls lead
/// to has `possible`.
#[derive(Deserialize, JsonSchema)]
pub struct GenCallgraph {
    program: ProgramArg<Read>,
    #[serde(flatten)]
    chart: Chart,
}

impl Tool for GenCallgraph {
    type Output = CallGraph;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let (graph, wider) = tokio::try_join!(Graph::of(&program), Graph::with_possible(&program))?;
        let root = graph.value.find(&program, &self.chart.function).await?;
        Ok(self.chart.draw_with(program.name(), &graph.value, wider.value.as_ref(), root))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Chart {
    /// The root's name or entry address.
    pub function: String,
    /// `called` follows callees, `calling` callers.
    #[schemars(extend("enum" = ["called", "calling"], "default" = "called"))]
    direction: String,
    /// Levels to follow, up to 10.
    #[schemars(extend("default" = 3), range(min = 1))]
    depth: i64,
    /// The most functions, up to 300.
    #[schemars(extend("default" = 300, "x-empty" = Empty::ZeroToo))]
    max_nodes: i64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallGraph {
    pub program: String,
    pub function: String,
    pub address: String,
    pub direction: String,
    pub requested_depth: usize,
    pub reached_depth: usize,
    pub node_count: usize,
    pub edge_count: usize,
    pub truncated: bool,
    pub nodes: Vec<CallGraphNode>,
    pub mermaid: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CallGraphNode {
    pub id: String,
    pub name: String,
    pub address: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub possible: bool,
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

    pub fn draw(self, program: String, graph: &Graph, root: usize) -> CallGraph {
        self.draw_with(program, graph, None, root)
    }

    /// The calls that only `wider` has get the room that those of `graph` leave.
    fn draw_with(
        self,
        program: String,
        graph: &Graph,
        wider: Option<&Graph>,
        root: usize,
    ) -> CallGraph {
        let depth = self.depth();
        let mut walk = Walk { found: vec![root], ..Walk::default() };
        walk.explore(graph, root, &self);
        let certain = walk.found.len();
        if let Some(wider) = wider {
            walk.explore(wider, root, &self);
        }
        let nodes = walk.found.iter().map(|index| graph.node(*index)).enumerate();
        let nodes: Vec<_> = nodes
            .map(|(id, Node { name, address, .. })| CallGraphNode {
                id: format!("n{id}"),
                name: name.clone(),
                address: address.clone(),
                possible: id >= certain,
            })
            .collect();
        CallGraph {
            program,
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
    edges: Vec<Edge>,
    reached_depth: usize,
    truncated: bool,
}

/// Its ends are places in `found`.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Edge {
    caller: usize,
    callee: usize,
    is_possible: bool,
}

impl Walk {
    /// Adds to what has been found.
    fn explore(&mut self, graph: &Graph, root: usize, chart: &Chart) {
        let downwards = chart.follows_callees();
        let ordered = |near, far| if downwards { (near, far) } else { (far, near) };
        let mut places: HashMap<_, _> = self.found.iter().copied().zip(0..).collect();
        let drawn: HashSet<_> = self.edges.iter().copied().collect();
        let (mut visited, mut level) = (HashSet::from([root]), vec![(root, 0)]);
        for reached in 1..=chart.depth() {
            for (index, from) in std::mem::take(&mut level) {
                let node = graph.node(index);
                for &next in if downwards { &node.callees } else { &node.callers } {
                    if !places.contains_key(&next) && self.found.len() >= chart.most_nodes() {
                        self.truncated = true;
                        continue;
                    }
                    let to = *places.entry(next).or_insert_with(|| {
                        self.found.push(next);
                        self.reached_depth = self.reached_depth.max(reached);
                        self.found.len() - 1
                    });
                    level.extend(visited.insert(next).then_some((next, to)));
                    let ((caller, callee), nodes) = (ordered(from, to), ordered(index, next));
                    let is_possible = graph.is_only_possible(nodes.0, nodes.1);
                    let edge = Edge { caller, callee, is_possible };
                    self.edges.extend((!drawn.contains(&edge)).then_some(edge));
                }
            }
        }
    }
}

fn mermaid(nodes: &[CallGraphNode], edges: &[Edge]) -> String {
    let nodes = nodes.iter().map(|node| format!("    {}[\"{}\"]\n", node.id, label(&node.name)));
    let edges = edges.iter().map(|Edge { caller, callee, is_possible }| {
        format!("    n{caller} {} n{callee}\n", if *is_possible { "-.->" } else { "-->" })
    });
    ["flowchart TD\n".to_owned()].into_iter().chain(nodes).chain(edges).collect()
}

/// A name from a binary must neither end its label nor become markup in it.
fn label(name: &str) -> String {
    let name = visible(name).replace(['"', '`'], "'").replace('[', "(").replace(']', ")");
    name.replace('<', "#lt;").replace('>', "#gt;")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::ops::Range;

    use super::super::graph::Calls;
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
            let (function, direction) = (String::new(), "called".into());
            Chart { function, direction, depth, max_nodes }.draw(String::new(), &graph, 0)
        };
        let deep = |depth| draw(|index| index + 1..index + 2, depth, 99).reached_depth;
        assert_eq!([9, 10, 11].map(deep), [9, 10, 10]);
        let wide = |nodes| draw(|index| index + 1..400, 1, nodes).node_count;
        assert_eq!([299, 300, 301].map(wide), [299, 300, 300]);
    }
}
