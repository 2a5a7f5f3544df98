//! All about one function.

use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::project::tables::{FunctionSummary, StringHit};
use crate::tools::args::FromLine;
use crate::tools::graphs::graph::{Graph, PathStep};
use crate::tools::objects::classes::VirtualCall;
use crate::tools::reading::comments::Comment;
use crate::tools::reading::decompile::decompile;
use crate::tools::tool::Tool;

/// Returns a function's C together with its callers, callees, strings and comments.
///
/// In C++, `virtual_calls` has the possible targets of each call through a vtable.
#[derive(Deserialize, JsonSchema)]
pub struct DescribeFunction {
    program: ProgramArg<Read>,
    /// A name or entry address.
    #[schemars(length(min = 1))]
    function: String,
    #[serde(flatten)]
    from: FromLine,
}

impl Tool for DescribeFunction {
    type Output = FunctionDescription;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let program = cx.open(&self.program).await?;
        let FunctionSummary { name, namespace, address, size, signature, .. } =
            program.function(&self.function).await?.value.clone();
        let (code, graph, used, comments, virtual_calls) = tokio::try_join!(
            decompile(&program, &address, self.from.start_line),
            Graph::of(&program),
            program.recall::<Vec<StringHit>>("strings_used", json!({"function": address})),
            program.table::<Comment>("comments", json!({})),
            program.recall::<Vec<VirtualCall>>("virtual_calls_in", json!({"function": address})),
        )?;
        let graph = &graph.value;
        let node = graph.node(graph.find(&program, &address).await?);
        let steps = |nodes: &[usize]| {
            let nodes = nodes.iter().map(|index| graph.node(*index));
            nodes
                .map(|node| PathStep { name: node.name.clone(), address: node.address.clone() })
                .collect()
        };
        let comments = comments
            .value
            .iter()
            .filter(|comment| comment.function_address.as_ref() == Some(&address));
        Ok(FunctionDescription {
            callers: steps(&node.callers),
            callees: steps(&node.callees),
            virtual_calls: virtual_calls.value.clone(),
            strings: used.value.clone(),
            comments: comments.cloned().collect(),
            program: program.name(),
            name,
            namespace,
            address,
            size,
            signature: code.signature.unwrap_or(signature),
            c: code.c,
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct FunctionDescription {
    pub program: String,
    pub name: String,
    pub namespace: Option<String>,
    pub address: String,
    pub size: u64,
    pub signature: String,
    pub c: String,
    pub callers: Vec<PathStep>,
    pub callees: Vec<PathStep>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub virtual_calls: Vec<VirtualCall>,
    pub strings: Vec<StringHit>,
    pub comments: Vec<Comment>,
}
