//! Telling a model of the tools that it was not shown.

use std::cmp::Reverse;
use std::sync::Arc;

use guard::catalog::Tool;
use guard::catalog::args::OneOr;
use guard::error::CallError;
use policy::text::{given, nearest, quoted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::signature::{Function, edit_kind, python_name};
use crate::tools::outline::outline;
use crate::tools::schema::Schemas;

const MOST_FOUND_IN_FULL: usize = 3;
const MOST_WORDS: usize = 30;
const MOST_FOUND: usize = 10;

/// Describes tools, listed or not, such as `apply_edits` for types and batches: arguments, result
/// fields and an example. With no argument it gives a line for each. Call them through `run_code`.
#[derive(Deserialize, JsonSchema)]
pub struct DescribeTools {
    /// The tools to describe.
    names: Option<OneOr<String>>,
    /// Words for what you want to do.
    query: Option<String>,
}

#[derive(JsonSchema, Serialize)]
pub struct Descriptions {
    tools: Vec<Description>,
}

#[derive(Default, JsonSchema, Serialize)]
struct Description {
    signature: String,
    description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edit_kinds: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    returns: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    example: String,
}

impl DescribeTools {
    pub fn among(&self, offered: &[Arc<Tool>]) -> Result<Descriptions, CallError> {
        let names = self.names.as_ref().map_or(&[][..], OneOr::as_slice);
        let named = names.iter().map(|name| find(name, offered).map(Description::full));
        let mut tools = named.collect::<Result<Vec<_>, _>>()?;
        match given(&self.query) {
            None if names.is_empty() => tools.extend(offered.iter().map(|t| Description::brief(t))),
            None => {}
            Some(query) => tools.extend(search(query, offered)?),
        }
        Ok(Descriptions { tools })
    }
}

fn find<'a>(name: &str, offered: &'a [Arc<Tool>]) -> Result<&'a Tool, CallError> {
    let found = offered.iter().find(|tool| tool.name == name || python_name(tool) == name);
    found.map(Arc::as_ref).ok_or_else(|| {
        let meant = nearest(name, offered.iter().map(|tool| tool.name.as_str()));
        let help =
            meant.map_or("search with `query`".to_owned(), |it| format!("did you mean `{it}`?"));
        CallError::not_found(format!("no tool {}; {help}", quoted(name)))
    })
}

fn search(query: &str, offered: &[Arc<Tool>]) -> Result<Vec<Description>, CallError> {
    let lowered = query.to_lowercase();
    let words = lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
    let stems: Vec<_> = words.map(|word| word.strip_suffix('s').unwrap_or(word)).collect();
    // A word that few tools have says more than one that all have.
    let rarity =
        |stem| 1000 / offered.iter().filter(|tool| relevance(tool, stem) > 0).count().max(1);
    let weighted: Vec<_> =
        stems.iter().take(MOST_WORDS).map(|stem| (*stem, rarity(stem))).collect();
    let score = |tool: &Tool| -> usize {
        weighted.iter().map(|(stem, rarity)| rarity * relevance(tool, stem)).sum()
    };
    let mut found: Vec<_> = offered.iter().filter(|tool| score(tool) > 0).collect();
    if found.is_empty() {
        let query = quoted(query);
        return Err(CallError::not_found(format!("no tool matches {query}; omit it to see all")));
    }
    found.sort_by_cached_key(|tool| Reverse(score(tool)));
    let describe = |(rank, tool): (usize, &Arc<Tool>)| match rank < MOST_FOUND_IN_FULL {
        true => Description::full(tool),
        false => Description::brief(tool),
    };
    Ok(found.into_iter().take(MOST_FOUND).enumerate().map(describe).collect())
}

fn relevance(tool: &Tool, stem: &str) -> usize {
    let has = |text: &str| usize::from(text.to_lowercase().contains(stem));
    let kinds = tool.params.iter().flat_map(|param| param.edit_kinds);
    2 * has(&tool.name)
        + has(&tool.description)
        + kinds.map(|kind| has(&kind.name)).max().unwrap_or(0)
}

impl Description {
    fn brief(tool: &Tool) -> Self {
        let paragraph = tool.description.split("\n\n").next().unwrap_or_default();
        let first_sentence = paragraph.split_inclusive(". ").next().unwrap_or_default();
        let description = first_sentence.trim().to_owned();
        Self { signature: Function::of(tool).signature(), description, ..Self::default() }
    }

    fn full(tool: &Tool) -> Self {
        let function = Function::of(tool);
        let kinds = tool.params.iter().flat_map(|param| param.edit_kinds);
        Self {
            signature: function.signature(),
            description: tool.description.clone(),
            arguments: function.arguments(),
            edit_kinds: kinds.map(edit_kind).collect(),
            returns: outline(&tool.result_schema()).replace('`', ""),
            example: function.example(),
        }
    }
}
