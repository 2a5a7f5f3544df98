//! Searching the decompiled code of whole programs.

use std::sync::Arc;

use regex::Regex;
use serde::Deserialize;

use super::args::{OnProgram, count, regex};
use super::context::{Budget, Context};
use super::corpus::{self, Corpus, Function};
use super::program::Program;
use super::ranking::Ranking;
use crate::catalog::models::{
    CodeCacheCleared, CodeMatch, CodeSearchProjectResults, CodeSearchResults,
};
use crate::error::CallError;
use crate::text::quoted;

#[derive(Clone, Deserialize)]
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

pub async fn search_code(cx: &Context) -> Result<CodeSearchResults, CallError> {
    let (OnProgram { program }, search) = (cx.args()?, Search::of(cx)?);
    search.run(cx.program(&program).await?).await
}

pub async fn search_code_project(cx: &Context) -> Result<CodeSearchProjectResults, CallError> {
    let search = Search::of(cx)?;
    let (results, failures) = cx.each_program(|program| search.clone().run(program)).await?;
    Ok(CodeSearchProjectResults {
        backend: search.backend(),
        query: search.query,
        mode: search.mode,
        programs_searched: results.len(),
        total_matches: results.iter().map(|result| result.returned).sum(),
        results,
        failures,
    })
}

pub async fn clear_code_cache(cx: &Context) -> Result<CodeCacheCleared, CallError> {
    let OnProgram { program } = cx.args()?;
    Ok(CodeCacheCleared { cleared: corpus::clear(cx, &program).await?, program })
}

impl Search {
    fn of(cx: &Context) -> Result<Self, CallError> {
        let search: Self = cx.args()?;
        if search.query.is_empty() {
            return Err(CallError::bad_argument("`query` is empty; say what to look for"));
        }
        let regex = (search.mode == "literal").then(|| regex(&search.query)).transpose()?;
        Ok(Self { regex, ..search })
    }

    fn backend(&self) -> String {
        if self.regex.is_some() { "regex" } else { "tfidf" }.to_owned()
    }

    async fn run(self, program: Program) -> Result<CodeSearchResults, CallError> {
        let (corpus, from_cache) = corpus::of(&program, self.refresh).await?;
        let (indexed_functions, search) = (corpus.value.functions.len(), self.clone());
        let searching = program.cx.compute(move |budget| match &search.regex {
            Some(regex) => search.matching(&corpus.value, regex, budget),
            None => Ok((search.ranked(&corpus.value), 0)),
        });
        let (matches, left_out) = searching.await?;
        if left_out > 0 {
            let name = quoted(&program.name);
            let advice = "raise `limit` (0 is no limit), or narrow `query`";
            program.cx.warn("more_matches", format!("{left_out} more in {name} match; {advice}"));
        }
        Ok(CodeSearchResults {
            program: program.name,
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
            let sifted = sieve.as_ref().map(|sieve| sieve.find(&function.c));
            if sifted == Some(None) {
                continue;
            }
            if self.limit > 0 && matches.len() == count(self.limit) {
                let is_in_a_line = sifted.flatten().is_some_and(|found| {
                    !found.is_empty() && !found.as_str().contains(['\n', '\r'])
                });
                left_out += usize::from(
                    is_in_a_line || function.c.lines().any(|line| regex.is_match(line)),
                );
                continue;
            }
            let Some(found) = first_match(&function.c, regex, self.context) else { continue };
            let (function, address) = (function.label.clone(), function.address.clone());
            matches.push(CodeMatch { function, address, ..found });
        }
        Ok((matches, left_out))
    }

    fn ranked(&self, Corpus { functions, ranking, .. }: &Corpus) -> Vec<CodeMatch> {
        let ranking = ranking.get_or_init(|| Ranking::new(functions.iter().map(|f| &*f.c)));
        let scores = ranking.scores(&self.query).into_iter();
        let mut best: Vec<_> = scores.filter_map(|(at, s)| Some((s, functions.get(at)?))).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.label.cmp(&b.1.label)));
        best.truncate(count(self.limit));
        best.iter().map(|(score, f)| CodeMatch { score: Some(*score), ..f.as_match() }).collect()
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

impl Function {
    fn as_match(&self) -> CodeMatch {
        let (function, address) = (self.label.clone(), self.address.clone());
        CodeMatch { function, address, ..CodeMatch::default() }
    }
}
