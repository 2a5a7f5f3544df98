//! Searching the decompiled code that the upstream has indexed.

use std::collections::HashMap;
use std::sync::Arc;

use guard::error::CallError;
use policy::text::quoted;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Program;
use super::reading::split_label;
use crate::proxy::translate::context::Context;
use crate::proxy::translate::source::Source;
use crate::tools::args::count;
use crate::tools::filter::regex;
use crate::tools::searching::code::{
    CodeMatch, CodeSearchProjectResults, CodeSearchResults, first_match,
};

/// How many functions' code is fetched in one message.
const PAGE: usize = 500;

#[derive(Deserialize)]
struct Search {
    query: String,
    mode: String,
    limit: i64,
    context: i64,
    refresh: bool,
    /// Absent when functions are ranked instead.
    #[serde(skip)]
    regex: Option<Arc<Regex>>,
}

#[derive(Deserialize)]
struct Hits {
    results: Vec<Hit>,
    total_functions: usize,
}

#[derive(Deserialize)]
struct Hit {
    function_name: String,
    code: String,
    similarity: f64,
}

/// Matches by the label of their function, and how many functions were searched.
type Matches = (Vec<(String, CodeMatch)>, usize);

pub async fn search_code(cx: &Context<'_>) -> Result<Value, CallError> {
    let search = Search::of(cx)?;
    Ok(json!(search.run(Program::named(cx).await?).await?))
}

pub async fn search_code_project(cx: &Context<'_>) -> Result<Value, CallError> {
    let search = Search::of(cx)?;
    let (results, failures) =
        cx.each(Program::all_named(cx).await?, |program| search.run(program)).await?;
    Ok(json!(CodeSearchProjectResults {
        backend: search.backend(),
        query: search.query,
        mode: search.mode,
        programs_searched: results.len(),
        total_matches: results.iter().map(|result| result.returned).sum(),
        results,
        failures,
    }))
}

impl Search {
    fn of(cx: &Context<'_>) -> Result<Self, CallError> {
        let search: Self = cx.args()?;
        if search.refresh {
            return Err(cx.cannot("index a program's code again; leave `refresh` out"));
        }
        cx.falls_short("searches the code as it was before any edit");
        let regex = (search.mode == "literal").then(|| regex(&search.query)).transpose()?;
        Ok(Self { regex, ..search })
    }

    fn backend(&self) -> String {
        if self.regex.is_some() { "regex" } else { "embeddings" }.to_owned()
    }

    async fn run(&self, program: Program<'_>) -> Result<CodeSearchResults, CallError> {
        let (labelled, indexed_functions) = match &self.regex {
            Some(regex) => self.matching(&program, regex).await?,
            None => self.ranked(&program).await?,
        };
        // A label has the name cut short, and as it was before any edit.
        let functions =
            if labelled.is_empty() { Vec::new() } else { program.functions(false).await? };
        let names: HashMap<_, _> =
            functions.iter().filter_map(|f| Some((f.address.as_ref()?, f.qualified()))).collect();
        let placed = |(label, found): (String, CodeMatch)| {
            let (then, entry) = split_label(&label)?;
            let function = names.get(&entry).map_or(then, String::as_str).to_owned();
            Some(CodeMatch { function, address: entry.to_string(), ..found })
        };
        let matches: Option<Vec<_>> = labelled.into_iter().map(placed).collect();
        let matches = matches
            .ok_or_else(|| program.cx.unreadable("search_code", "a hit names no function"))?;
        Ok(CodeSearchResults {
            program: program.name,
            query: self.query.clone(),
            mode: self.mode.clone(),
            backend: self.backend(),
            indexed_functions,
            from_cache: true,
            returned: matches.len(),
            matches,
        })
    }

    /// The upstream knows no regexes, but the code of every function has a line break to find.
    async fn matching(&self, program: &Program<'_>, regex: &Regex) -> Result<Matches, CallError> {
        let (mut matches, mut searched) = (Vec::new(), 0);
        loop {
            let args =
                json!({"query": "\n", "search_mode": "literal", "limit": PAGE, "offset": searched});
            let Hits { results, total_functions } =
                program.ask_index("search_code", "", args).await?;
            let is_last = results.len() < PAGE;
            searched += results.len();
            let found =
                |hit: Hit| Some((hit.function_name, first_match(&hit.code, regex, self.context)?));
            matches.extend(results.into_iter().filter_map(found));
            if is_last || searched >= total_functions {
                break;
            }
        }
        matches.sort_by_cached_key(|(label, _)| split_label(label).map(|(_, entry)| entry));
        if matches.len() > count(self.limit) {
            let (left_out, name) =
                (matches.split_off(count(self.limit)).len(), quoted(&program.name));
            let advice = "raise `limit` (0 is no limit), or narrow `query`";
            program.cx.warn("more_matches", format!("{left_out} more in {name} match; {advice}"));
        }
        Ok((matches, searched))
    }

    async fn ranked(&self, program: &Program<'_>) -> Result<Matches, CallError> {
        let limit = count(self.limit).min(10 * PAGE);
        let args = json!({"query": self.query, "search_mode": "semantic", "limit": limit, "include_full_code": false});
        let Hits { results, total_functions } = program.ask_index("search_code", "", args).await?;
        let scored = |hit: Hit| {
            (hit.function_name, CodeMatch { score: Some(hit.similarity), ..CodeMatch::default() })
        };
        Ok((results.into_iter().take(count(self.limit)).map(scored).collect(), total_functions))
    }
}
