//! Searching the decompiled code of whole programs.

use std::sync::Arc;

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::quoted;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::corpus::Corpus;
use crate::project::ranking::Ranking;
use crate::project::{Budget, Context, Program, ProgramFailure, Searched, Sought, corpus};
use crate::tools::args::{AnyPrograms, count};
use crate::tools::filter::regex;
use crate::tools::tool::Tool;

/// Searches the decompiled C of all functions. The first search can take minutes; later ones are
/// quick.
///
/// It returns each matching function with its first matching line. The first search decompiles the
/// whole program.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCode {
    program: ProgramArg<Read>,
    /// A regex, or for `semantic` a few words.
    #[schemars(length(min = 1))]
    query: String,
    #[serde(flatten)]
    how: How<5>,
}

impl Tool for SearchCode {
    type Output = CodeSearchResults;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let search = self.how.search_for(self.query)?;
        search.run(cx, cx.open(&self.program).await?).await
    }
}

/// Runs `search_code` on several programs. The limit is per program.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCodeProject {
    /// A regex, or for `semantic` a few words.
    #[schemars(length(min = 1))]
    query: String,
    #[serde(flatten)]
    _programs: AnyPrograms,
    #[serde(flatten)]
    how: How<50>,
}

impl Tool for SearchCodeProject {
    type Output = CodeSearchProjectResults;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let search = self.how.search_for(self.query)?;
        let run = |program| search.clone().run(cx, program);
        let searched = cx.each_program(false, search.sought(), run).await?;
        let programs_searched = searched.count();
        let Searched { answers: results, failures, .. } = searched;
        Ok(CodeSearchProjectResults {
            backend: search.backend(),
            query: search.query,
            mode: search.mode,
            programs_searched,
            total_matches: results.iter().map(|result| result.returned).sum(),
            results,
            failures,
        })
    }
}

/// Drops the decompiled code kept for `search_code`.
///
/// The program is not changed.
#[derive(Deserialize, JsonSchema)]
pub struct ClearCodeCache {
    program: ProgramArg<Read>,
}

impl Tool for ClearCodeCache {
    type Output = CodeCacheCleared;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let cleared = corpus::clear(cx, &self.program).await?;
        Ok(CodeCacheCleared { program: self.program.name().into(), cleared })
    }
}

/// `LIMIT` is the default.
#[derive(Deserialize, JsonSchema)]
struct How<const LIMIT: i64> {
    /// `semantic` ranks functions by the words in their identifiers.
    #[schemars(extend("enum" = ["literal", "semantic"], "default" = "literal"))]
    mode: String,
    /// The most rows to return, or 0 for all.
    #[schemars(extend("default" = LIMIT, "x-empty" = Empty::NoLimit))]
    limit: i64,
    /// Lines to show on each side of a literal match.
    #[schemars(extend("default" = 0))]
    context: i64,
    /// Decompile everything again. Edits never need this.
    refresh: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CodeSearchResults {
    pub program: String,
    pub query: String,
    pub mode: String,
    pub backend: String,
    pub indexed_functions: usize,
    pub from_cache: bool,
    pub returned: usize,
    pub matches: Vec<CodeMatch>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CodeSearchProjectResults {
    pub query: String,
    pub mode: String,
    pub backend: String,
    pub programs_searched: usize,
    pub total_matches: usize,
    pub results: Vec<CodeSearchResults>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct CodeMatch {
    pub function: String,
    pub address: String,
    pub score: Option<f64>,
    pub line_number: Option<usize>,
    pub line: Option<String>,
    pub match_count: Option<usize>,
    pub snippet: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CodeCacheCleared {
    pub program: String,
    pub cleared: bool,
}

#[derive(Clone)]
struct Search {
    query: String,
    mode: String,
    limit: i64,
    context: i64,
    refresh: bool,
    /// Absent when functions are ranked instead.
    regex: Option<Arc<Regex>>,
}

impl<const LIMIT: i64> How<LIMIT> {
    fn search_for(self, query: String) -> Result<Search, CallError> {
        let Self { mode, limit, context, refresh } = self;
        let regex = (mode == "literal").then(|| regex(&query)).transpose()?;
        Ok(Search { query, mode, limit, context, refresh, regex })
    }
}

impl Search {
    fn backend(&self) -> String {
        if self.regex.is_some() { "regex" } else { "tfidf" }.to_owned()
    }

    fn sought(&self) -> Sought<'_> {
        match self.regex {
            _ if self.refresh => Sought::Anything,
            Some(_) => Sought::Code(&self.query),
            None => Sought::Words(&self.query),
        }
    }

    async fn run(self, cx: &Context, program: Program) -> Result<CodeSearchResults, CallError> {
        let (corpus, from_cache) = corpus::of(&program, self.refresh).await?;
        let (indexed_functions, search) = (corpus.value.functions.len(), self.clone());
        let searching = cx.compute(move |budget| match &search.regex {
            Some(regex) => search.matching(&corpus.value, regex, budget),
            None => Ok((search.ranked(&corpus.value), 0)),
        });
        let (matches, left_out) = searching.await?;
        if left_out > 0 {
            let name = quoted(program.name());
            let advice = "raise `limit` (0 is no limit), or narrow `query`";
            cx.warn("more_matches", format!("{left_out} more in {name} match; {advice}"));
        }
        Ok(CodeSearchResults {
            program: program.name(),
            backend: self.backend(),
            query: self.query,
            mode: self.mode,
            indexed_functions,
            from_cache,
            returned: matches.len(),
            matches,
        })
    }

    /// The functions with a matching line, and how many more the limit left out.
    fn matching(
        &self,
        corpus: &Corpus,
        regex: &Regex,
        budget: &Budget,
    ) -> Result<(Vec<CodeMatch>, usize), CallError> {
        let (mut matches, mut left_out) = (Vec::new(), 0);
        let sieve = sieve(&self.query);
        for function in &corpus.functions {
            budget.check()?;
            let sifted = sieve.as_ref().map(|sieve| sieve.find(function.c()));
            if sifted == Some(None) {
                continue;
            }
            if matches.len() == count(self.limit) {
                let is_in_a_line = sifted.flatten().is_some_and(|found| {
                    !found.is_empty() && !found.as_str().contains(['\n', '\r'])
                });
                left_out += usize::from(
                    is_in_a_line || function.c().lines().any(|line| regex.is_match(line)),
                );
                continue;
            }
            let Some(found) = first_match(function.c(), regex, self.context) else { continue };
            let (function, address) = (function.label.clone(), function.address.clone());
            matches.push(CodeMatch { function, address, ..found });
        }
        Ok((matches, left_out))
    }

    fn ranked(&self, Corpus { functions, ranking, .. }: &Corpus) -> Vec<CodeMatch> {
        let ranking =
            ranking.get_or_init(|| Ranking::new(functions.iter().map(corpus::Function::c)));
        let scores = ranking.scores(&self.query).into_iter();
        let mut best: Vec<_> = scores.filter_map(|(at, s)| Some((s, functions.get(at)?))).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.label.cmp(&b.1.label)));
        best.truncate(count(self.limit));
        best.iter().map(|(score, f)| CodeMatch { score: Some(*score), ..as_match(f) }).collect()
    }
}

/// Matches any whole text in which `query` matches a line, and is far quicker than going by lines.
fn sieve(query: &str) -> Option<Arc<Regex>> {
    let can_mean_the_whole_text = ["\\A", "\\z", "(?"].iter().any(|sign| query.contains(sign));
    regex(&format!("(?mR){query}")).ok().filter(|_| !can_mean_the_whole_text)
}

/// The first line of `c` that matches, with `context` lines around it. It names no function.
pub fn first_match(c: &str, regex: &Regex, context: i64) -> Option<CodeMatch> {
    let mut hits = c.lines().enumerate().filter(|(_, line)| regex.is_match(line));
    let ((at, line), around) = (hits.next()?, count(context));
    let lines = c.lines().take(around.saturating_add(at + 1));
    let snippet = || lines.skip(at.saturating_sub(around)).collect::<Vec<_>>().join("\n");
    Some(CodeMatch {
        line_number: Some(at + 1),
        line: Some(line.trim().to_owned()),
        match_count: Some(1 + hits.count()),
        snippet: (around > 0).then(snippet),
        ..CodeMatch::default()
    })
}

fn as_match(function: &corpus::Function) -> CodeMatch {
    CodeMatch {
        function: function.label.clone(),
        address: function.address.clone(),
        ..CodeMatch::default()
    }
}
