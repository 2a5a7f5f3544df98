//! Who calls whom.

use std::collections::{HashMap, HashSet};

use guard::error::{CallError, ErrorKind};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{Program, Shared};

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct PathStep {
    pub name: String,
    pub address: String,
}

/// A function together with the thunks that bear its name.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    pub address: String,
    /// Both by ascending address, and then those that are only possible.
    pub callees: Vec<usize>,
    pub callers: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_address: HashMap<String, usize>,
    absent: Node,
    /// The calls, from caller to callee, that only a virtual call may make.
    possible: HashSet<(usize, usize)>,
}

#[derive(Deserialize)]
pub struct Calls {
    pub name: String,
    pub label: String,
    pub address: String,
    pub callees: Vec<String>,
}

#[derive(Deserialize)]
struct PossibleCalls {
    address: String,
    callees: Vec<String>,
}

impl Graph {
    pub async fn of(program: &Program) -> Result<Shared<Self>, CallError> {
        let build = async {
            let functions = program.functions().await?;
            let thunks = functions.value.iter().filter(|function| function.is_thunk);
            let thunks = thunks.map(|function| function.address.as_str()).collect();
            let calls = program.rows("calls", json!({})).await?;
            Ok(calls.map(|calls| Self::new(&calls, &thunks)))
        };
        program.cached("call graph".to_owned(), build).await
    }

    /// The graph with the same nodes, and the possible targets of virtual calls too, if it has any.
    pub async fn with_possible(program: &Program) -> Result<Shared<Option<Self>>, CallError> {
        let build = async {
            let possible = program.rows::<PossibleCalls>("possible_calls", json!({}));
            let (certain, mut possible) = tokio::try_join!(Self::of(program), possible)?;
            let has_any = !possible.value.is_empty();
            possible.bytes += if has_any { certain.bytes } else { 0 };
            Ok(possible.map(|rows| has_any.then(|| certain.value.clone().and(&rows))))
        };
        program.cached("call graph with possible calls".to_owned(), build).await
    }

    fn and(mut self, possible: &[PossibleCalls]) -> Self {
        for PossibleCalls { address, callees } in possible {
            let Some(caller) = self.node_at(address) else { continue };
            for callee in Vec::from_iter(callees.iter().filter_map(|callee| self.node_at(callee))) {
                if !self.node(caller).callees.contains(&callee) {
                    self.possible.insert((caller, callee));
                    self.connect(caller, callee);
                }
            }
        }
        self
    }

    fn connect(&mut self, caller: usize, callee: usize) {
        self.nodes.get_mut(caller).into_iter().for_each(|node| node.callees.push(callee));
        self.nodes.get_mut(callee).into_iter().for_each(|node| node.callers.push(caller));
    }

    pub fn is_only_possible(&self, caller: usize, callee: usize) -> bool {
        self.possible.contains(&(caller, callee))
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
            graph.connect(caller, callee);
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
        let found = program.function(function);
        self.node_at(&found.await?.value.address).ok_or_else(|| {
            let message = format!("{} changed during the call; call again", quoted(program.name()));
            CallError::new(ErrorKind::Busy, message)
        })
    }
}
