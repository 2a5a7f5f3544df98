//! The C of a whole program, for searching.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use guard::call::Progress;
use guard::error::{CallError, ErrorKind};
use guard::{ProgramArg, Read};
use policy::text::quoted;
use serde_json::json;

use super::code::{Code, Outcome, decompile_giving_way};
use super::context::Context;
use super::decompiled::Decompiled;
use super::program::Program;
use super::ranking::Ranking;
use super::reader::{Reader, Shared};
use super::tables::FunctionSummary;
use crate::engine::Answer;

const QUESTION: &str = "corpus";
const PROGRESS_EVERY: Duration = Duration::from_millis(250);

pub struct Function {
    pub label: String,
    pub address: String,
    code: Arc<Decompiled>,
}

impl Function {
    pub fn c(&self) -> &str {
        &self.code.c
    }
}

pub struct Corpus {
    /// In address order, as far as they have been decompiled.
    pub functions: Vec<Function>,
    pub ranking: OnceLock<Ranking>,
    /// How many functions have code of their own.
    all: usize,
    /// Whether every one has been tried.
    is_complete: bool,
}

/// The corpus, and whether all of it was there already.
pub async fn of(program: &Program, refresh: bool) -> Result<(Shared<Corpus>, bool), CallError> {
    let (reader, mut from_cache) = (&program.reader, true);
    if refresh {
        // A remote program would only get its worker's index again.
        reader.jvm().await?;
        reader.cache.clear(&reader.name).await;
    }
    // What was all kept is taken at one moment, which no edit can come between.
    let gather_once = || async {
        let ((corpus, was_kept), edited) = program.noting_edits(gather(program)).await?;
        Ok::<_, CallError>((corpus, was_kept, edited.filter(|_| !was_kept)))
    };
    let find = async {
        let (mut corpus, was_kept, mut edited) = gather_once().await?;
        from_cache = was_kept;
        // After most edits the C has been mended and kept, so that this is quick.
        if edited.is_some() && corpus.value.is_complete {
            match gather_once().await {
                Ok((again, _, edited_again)) if again.value.is_complete => {
                    (corpus, edited) = (again, edited_again);
                }
                Err(error) if error.kind != ErrorKind::Timeout => return Err(error),
                _ => {}
            }
        }
        corpus.warnings.extend(edited);
        Ok(corpus)
    };
    let corpus = program.cached_if(QUESTION.to_owned(), find, |it| it.is_complete).await?;
    warn_of_gaps(program, &corpus.value);
    Ok((corpus, from_cache))
}

/// Also says whether no function had to be decompiled.
async fn gather(program: &Program) -> Result<(Answer<Corpus>, bool), CallError> {
    let (table, code) = (program.functions().await?, Code::of(&program.reader).await?);
    // Taken now, since an edit may drop some of it while the rest is decompiled.
    let with_code = || table.value.iter().filter(|function| function.has_code());
    let mut outcomes: HashMap<_, _> = with_code()
        .filter_map(|it| Some((it.address.as_str(), code.value.get(&it.address)?)))
        .collect();
    let mut missing = Vec::from_iter(with_code().filter(|it| !outcomes.contains_key(&*it.address)));
    missing.sort_by_key(|function| std::cmp::Reverse(function.size));
    let was_kept = missing.is_empty();
    let is_complete = match decompile_all(&program.reader, missing, &mut outcomes).await {
        Err(error) if error.kind != ErrorKind::Timeout => return Err(error),
        ended => ended.is_ok(),
    };
    let functions = Vec::from_iter(with_code().filter_map(|it| {
        let code = outcomes.remove(&*it.address)??;
        Some(Function { label: it.label.clone(), address: it.address.clone(), code })
    }));
    // This allows for the ranking. The C itself is counted with `code`.
    let (bytes, all) = (functions.iter().map(|it| it.c().len()).sum(), with_code().count());
    let corpus = Corpus { functions, ranking: OnceLock::new(), all, is_complete };
    Ok((Answer { value: corpus, warnings: table.warnings.clone(), bytes }, was_kept))
}

/// Decompiles every function into the stored index, and says whether each has C.
pub(super) async fn fill(reader: &Reader) -> Result<bool, CallError> {
    let table = reader.table::<FunctionSummary>("functions", json!({})).await?;
    // C is kept only while this is in memory.
    Code::of(reader).await?;
    let mut functions = Vec::from_iter(table.value.iter().filter(|it| it.has_code()));
    functions.sort_by_key(|function| std::cmp::Reverse(function.size));
    let mut outcomes = HashMap::new();
    decompile_all(reader, functions, &mut outcomes).await?;
    match Code::of(reader).await?.value.count() == outcomes.len() {
        true => Ok(outcomes.values().all(Option::is_some)),
        false => Err(CallError::failed("keep all the C", "it does not fit into memory")),
    }
}

/// A request for each function, so that edits can come between.
async fn decompile_all<'a>(
    reader: &Reader,
    functions: Vec<&'a FunctionSummary>,
    outcomes: &mut HashMap<&'a str, Outcome>,
) -> Result<(), CallError> {
    if functions.is_empty() {
        return Ok(());
    }
    let (total, mut reported) = (functions.len() as f64, Instant::now());
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let one = |function: &'a FunctionSummary| async move {
        (&*function.address, decompile_giving_way(reader, &function.address).await)
    };
    let work = Vec::from_iter(functions.into_iter().map(one));
    let mut results = stream::iter(work).buffer_unordered(cores).enumerate();
    while let Some((done, (address, result))) = results.next().await {
        outcomes.insert(address, result?.ok());
        if reported.elapsed() >= PROGRESS_EVERY {
            let (message, done) = ("Decompiling".to_owned(), (done + 1) as f64);
            reader.work.report(Progress { message, done, total: Some(total) });
            reported = Instant::now();
        }
    }
    Ok(())
}

/// Drops every kept answer about `program`, and says whether any of its C was among them.
pub async fn clear(cx: &Context, program: &ProgramArg<Read>) -> Result<bool, CallError> {
    let grant = cx.grant(program)?;
    cx.project.resident.folder.drop_foreign_cache(grant.name());
    let program = match Program::granted(cx, &grant).await {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(false),
        program => program?,
    };
    let had_code = Code::of(&program.reader).await.is_ok_and(|code| code.value.count() > 0);
    program.reader.cache.clear(&program.reader.name).await;
    Ok(had_code)
}

fn warn_of_gaps(program: &Program, Corpus { functions, all, is_complete, .. }: &Corpus) {
    let missing = all.saturating_sub(functions.len());
    let some = || format!("{missing} of the {all} functions of {}", quoted(&program.name));
    if !is_complete {
        program.cx.warn(
            "corpus_incomplete",
            format!("time ran out before {} were searched; call again to go on", some()),
        );
    } else if missing > 0 {
        program.cx.warn(
            "decompile_failed",
            format!("{} do not decompile, and were not searched", some()),
        );
    }
}
