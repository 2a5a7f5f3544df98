//! Searching the decompiled code of whole programs.

use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::args::{OnProgram, count, regex};
use super::context::{Budget, Context};
use super::listings;
use super::program::{Program, Shared};
use super::ranking::Ranking;
use crate::catalog::models::{
    CodeCacheCleared, CodeMatch, CodeSearchProjectResults, CodeSearchResults,
};
use crate::engine::Answer;
use crate::error::{CallError, ErrorKind};
use crate::text::quoted;

const CORPUS: &str = "corpus";

#[derive(Deserialize)]
struct Function {
    label: String,
    address: String,
    c: String,
}

/// A program's functions by address, as far as they have been decompiled.
struct Corpus {
    functions: Vec<Arc<Function>>,
    is_complete: bool,
    ranking: OnceLock<Ranking>,
}

#[derive(Clone, Deserialize)]
struct Search {
    query: String,
    mode: String,
    limit: i64,
    context: i64,
    refresh: bool,
    /// Absent when functions are ranked instead.
    #[serde(skip)]
    regex: Option<Regex>,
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
    let resident = &cx.project.resident;
    resident.folder.drop_foreign_cache(&program);
    let cache = cx.unless_cancelled(resident.cache()).await?;
    let cleared = cache.is_some_and(|cache| {
        let had_code = cache.remove(&cache.key(&program, CORPUS));
        cache.forget(&program);
        had_code
    });
    Ok(CodeCacheCleared { program, cleared })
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
        let (corpus, from_cache) = corpus(&program, self.refresh).await?;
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
        for function in &corpus.functions {
            budget.check()?;
            let Some(found) = first_match(&function.c, regex, self.context) else { continue };
            if self.limit > 0 && matches.len() == count(self.limit) {
                left_out += 1;
                continue;
            }
            let (function, address) = (function.label.clone(), function.address.clone());
            matches.push(CodeMatch { function, address, ..found });
        }
        Ok((matches, left_out))
    }

    fn ranked(&self, Corpus { functions, ranking, .. }: &Corpus) -> Vec<CodeMatch> {
        let ranking = ranking.get_or_init(|| Ranking::new(functions.iter().map(|f| f.c.as_str())));
        let scores = ranking.scores(&self.query).into_iter();
        let mut best: Vec<_> = scores.filter_map(|(at, s)| Some((s, functions.get(at)?))).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.label.cmp(&b.1.label)));
        best.truncate(count(self.limit));
        best.iter().map(|(score, f)| CodeMatch { score: Some(*score), ..f.as_match() }).collect()
    }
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

/// The corpus, and whether all of it was there already. What an interrupted search has decompiled
/// is kept, so that a client with a short timeout gets further each time it asks.
async fn corpus(program: &Program, refresh: bool) -> Result<(Shared<Corpus>, bool), CallError> {
    let (cx, cache, key) = (&program.cx, &program.session.cache, program.key(CORPUS));
    let _turn = cx.unless_cancelled(cache.turn_to_ask(&key)).await?;
    let table = listings::functions(program).await?;
    let kept = cache.get::<Corpus>(&key).filter(|_| !refresh);
    let from_cache = kept.as_ref().is_some_and(|kept| kept.value.is_complete);
    let corpus = match kept {
        Some(kept) if from_cache => kept,
        partial => {
            let mut functions =
                partial.map(|kept| kept.value.functions.clone()).unwrap_or_default();
            let after = functions.last().map(|function| &function.address);
            let request = program.request("decompile_all", json!({"after": after}));
            let keep = |rows: Vec<Arc<Function>>, _| {
                functions.extend(rows);
                Ok(())
            };
            let ended = program.session.jvm.stream(request, keep).await;
            // As much again is allowed for the ranking.
            let bytes = 2 * functions.iter().map(|function| function.c.len()).sum::<usize>();
            let value = Corpus { functions, is_complete: ended.is_ok(), ranking: OnceLock::new() };
            let corpus = cache.put(key, Answer { value, warnings: Vec::new(), bytes });
            match ended {
                Err(error) if error.kind != ErrorKind::Timeout => return Err(error),
                _ => corpus,
            }
        }
    };

    let all = table.value.iter().filter(|function| !function.is_thunk && !function.is_external);
    let (all, name) = (all.count(), quoted(&program.name));
    let missing = all.saturating_sub(corpus.value.functions.len());
    if !corpus.value.is_complete {
        let rest = format!("time ran out before {missing} of the {all} functions of {name}");
        cx.warn("corpus_incomplete", format!("{rest} were searched; call again to go on"));
    } else if missing > 0 {
        let rest = format!("{missing} of the {all} functions of {name} do not decompile");
        cx.warn("decompile_failed", format!("{rest}, and were not searched"));
    }
    Ok((corpus, from_cache))
}
