//! References and calls.
//!
//! The upstream lists only incoming references, and otherwise gives bare names. So what a function
//! uses is found by asking each bearer of those names who refers to it. Its own call graph is not
//! used: that walks every path, depth first, and in a real program runs out of time.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use guard::call::Progress;
use guard::error::CallError;
use policy::text::quoted;
use serde::Deserialize;
use serde_json::{Value, json};

use super::program::{Program, item_failure};
use crate::proxy::translate::address::Address;
use crate::proxy::translate::context::Context;
use crate::proxy::translate::lookup::{Lookup, without_stubs};
use crate::proxy::translate::source::{Reference, Source, Symbol};
use crate::tools::graphs::call_graph::Chart;
use crate::tools::graphs::graph::{Calls, Graph};

#[derive(Deserialize)]
struct Incoming {
    cross_references: Vec<Reference>,
    error: Option<String>,
}

fn named<'a>(functions: &'a [Symbol], name: &str) -> Vec<&'a Symbol> {
    functions.iter().filter(|function| function.name == name).collect()
}

impl Program<'_> {
    pub(super) async fn incoming(&self, address: &Address) -> Result<Vec<Reference>, CallError> {
        let [Incoming { cross_references, error }]: [Incoming; 1] =
            self.ask("list_xrefs", "/result", json!({"name_or_address": [address]})).await?;
        let Some(error) = error else { return Ok(cross_references) };
        // Ghidra labels every address that is referred to.
        if error.ends_with(" not found.") {
            return Ok(Vec::new());
        }
        // Several symbols share the address, as a C++ function's two names do. Any will serve that
        // is not found elsewhere too.
        let (_, symbols) =
            error.split_once("one of these: ").ok_or_else(|| item_failure(&error))?;
        let names: Vec<_> =
            symbols.split(", ").filter_map(|symbol| Some(symbol.rsplit_once(" @ ")?.0)).collect();
        let answers: Vec<Incoming> =
            self.ask("list_xrefs", "/result", json!({"name_or_address": names})).await?;
        let is_to_it = |reference: &Reference| {
            Address::parse(&reference.to_address).is_some_and(|to| to.is(address))
        };
        let serves = |answer: &Incoming| {
            answer.error.is_none() && answer.cross_references.iter().all(is_to_it)
        };
        let answer = answers.into_iter().find(serves).map(|answer| answer.cross_references);
        answer.ok_or_else(|| {
            self.cx.cannot(format!(
                "list the references to `{address}`, where no symbol has a name of its own"
            ))
        })
    }

    /// Which of `functions` holds the start of `reference`.
    async fn holder<'f>(
        &self,
        reference: &Reference,
        functions: &'f [Symbol],
    ) -> Result<Option<&'f Symbol>, CallError> {
        let (Some(name), Some(from)) =
            (&reference.from_function, Address::parse(&reference.from_address))
        else {
            return Ok(None);
        };
        match named(functions, name).as_slice() {
            [only] => Ok(Some(only)),
            namesakes => {
                let entry = self.function_around(&from).await?.address;
                Ok(namesakes.iter().copied().find(|function| function.address == entry))
            }
        }
    }

    async fn between(
        &self,
        function: &Symbol,
        to: &Address,
        functions: &[Symbol],
    ) -> Result<Vec<Reference>, CallError> {
        let mut references = Vec::new();
        for reference in self.incoming(to).await? {
            if reference.from_function.as_ref() == Some(&function.name)
                && self
                    .holder(&reference, functions)
                    .await?
                    .is_some_and(|holder| holder.address == function.address)
            {
                references.push(reference);
            }
        }
        Ok(references)
    }

    pub(super) async fn outgoing(&self, function: &Symbol) -> Result<Vec<Reference>, CallError> {
        self.cx
            .falls_short("shows only the references to functions that are called and to strings");
        let used = self.decompiled(function.entry()?, true).await?;
        let (callees, strings) =
            (used.callees.unwrap_or_default(), used.referenced_strings.unwrap_or_default());
        let functions = self.functions(true).await?;
        let called = functions.iter().filter(|function| callees.contains(&function.name));
        let mut targets: BTreeSet<_> =
            called.filter_map(|function| function.address.clone()).collect();
        if !strings.is_empty() {
            let all = self.strings().await?.into_iter();
            targets
                .extend(all.filter(|text| strings.contains(&text.value)).map(|text| text.address));
        }
        let mut references = Vec::new();
        for target in &targets {
            references.extend(self.between(function, target, &functions).await?);
        }
        references.sort_by_key(|reference| Address::parse(&reference.from_address));
        Ok(references)
    }

    async fn callees<'f>(
        &self,
        function: &Symbol,
        functions: &'f [Symbol],
    ) -> Result<Vec<&'f Symbol>, CallError> {
        let mut callees = Vec::new();
        if function.is_external == Some(true) {
            return Ok(callees);
        }
        let names = self.decompiled(function.entry()?, true).await?.callees.unwrap_or_default();
        for name in BTreeSet::from_iter(names) {
            let bearers = without_stubs(named(functions, &name));
            for callee in &bearers {
                if bearers.len() == 1
                    || !self.between(function, callee.entry()?, functions).await?.is_empty()
                {
                    callees.push(*callee);
                }
            }
        }
        Ok(callees)
    }

    /// Calls that go through one of its stubs count too.
    async fn callers<'f>(
        &self,
        function: &Symbol,
        functions: &'f [Symbol],
    ) -> Result<Vec<&'f Symbol>, CallError> {
        let mut callers = Vec::new();
        let is_it = |other: &&Symbol| {
            other.address == function.address
                || (other.is_stub() && other.qualified() == function.qualified())
        };
        for entry in named(functions, &function.name).into_iter().filter(is_it) {
            let references = self.incoming(entry.entry()?).await?;
            for call in references.iter().filter(|reference| reference.ref_type.contains("CALL")) {
                callers.extend(self.holder(call, functions).await?);
            }
        }
        Ok(callers)
    }
}

pub async fn gen_callgraph(cx: &Context<'_>) -> Result<Value, CallError> {
    let (chart, program) = (cx.args::<Chart>()?, Program::named(cx).await?);
    let root = Lookup::for_reading(cx, &program).function(&chart.function).await?;
    let functions = program.functions(true).await?;

    // In the order in which the chart is drawn, so that only what it will show is asked about.
    let (mut seen, mut edges) = (BTreeMap::from([(root.entry()?, &root)]), BTreeSet::new());
    let mut waiting = VecDeque::from([(&root, 0)]);
    while let Some((function, depth)) =
        waiting.pop_front().filter(|(_, depth)| *depth < chart.depth())
    {
        let message = format!("following {}", quoted(&function.name));
        cx.session.work().report(Progress {
            message,
            done: (seen.len() - waiting.len()) as f64,
            total: None,
        });
        let mut next = match chart.follows_callees() {
            true => program.callees(function, &functions).await?,
            false => program.callers(function, &functions).await?,
        };
        next.retain(|other| {
            !(other.name == function.name && (other.is_stub() || function.is_stub()))
        });
        next.sort_by_key(|other| &other.address);
        for other in next {
            let (near, far) = (function.entry()?, other.entry()?);
            edges.insert(if chart.follows_callees() { (near, far) } else { (far, near) });
            if seen.insert(far, other).is_none() && seen.len() <= chart.most_nodes() {
                waiting.push_back((other, depth + 1));
            }
        }
    }

    let calls = |(address, function): (&&Address, &&Symbol)| Calls {
        name: function.name.clone(),
        label: if function.is_stub() { function.name.clone() } else { function.qualified() },
        address: address.to_string(),
        callees: edges
            .iter()
            .filter(|(from, _)| from == address)
            .map(|(_, to)| to.to_string())
            .collect(),
    };
    let graph = Graph::new(&seen.iter().map(calls).collect::<Vec<_>>(), &HashSet::new());
    let root = graph.node_at(&root.entry()?.to_string()).unwrap_or_default();
    Ok(json!(chart.draw(program.name.clone(), &graph, root)))
}
