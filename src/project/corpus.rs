//! The C of a whole program, which is costly to make. It outlasts edits that cannot touch it, an
//! interrupted search and, on disk, the engine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use guard::error::{CallError, ErrorKind};
use guard::store::{Stored, private_folder};
use guard::{ProgramArg, Read};
use policy::text::quoted;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::context::Context;
use super::program::{Program, Shared};
use super::ranking::Ranking;
use super::tables::FunctionSummary;
use super::writer::Writer;
use crate::engine::{Answer, blocking};

const QUESTION: &str = "corpus";
const MOST_STORED_BYTES: usize = 256 << 20;

/// By entry address. None for a function that does not decompile.
type Code = BTreeMap<String, Option<Arc<str>>>;

pub struct Function {
    pub label: String,
    pub address: String,
    pub c: Arc<str>,
}

#[derive(Default)]
pub struct Corpus {
    /// In address order, as far as they have been decompiled.
    pub functions: Vec<Function>,
    pub ranking: OnceLock<Ranking>,
    code: Code,
    /// The program's revision that `code` is true to.
    revision: Option<String>,
    /// How many functions have code of their own, once every one has been tried.
    complete: Option<usize>,
}

#[derive(Deserialize, Serialize)]
struct OnDisk {
    /// The program's revision, and the releases that decompiled it.
    made_from: String,
    sha256: String,
    code: Code,
}

impl Stored for OnDisk {
    const VERSION: u32 = 1;
}

/// The corpus, and whether all of it was there already.
pub async fn of(program: &Program, refresh: bool) -> Result<(Shared<Corpus>, bool), CallError> {
    let (cx, cache, key) = (&program.cx, &program.session.cache, program.key(QUESTION));
    let _turn = cx.unless_cancelled(cache.turn_to_ask(&key)).await?;
    let table = program.functions().await?;
    let (corpus, from_cache) = match cache.get::<Corpus>(&key).filter(|_| !refresh) {
        Some(kept) if kept.value.complete.is_some() => (kept, true),
        partial => {
            let revision = program.revision().await?;
            let made_from = made_from(program, &revision);
            let mut code = match partial.filter(|kept| kept.value.revision == revision) {
                Some(kept) => kept.value.code.clone(),
                None if refresh => Code::new(),
                None => load(program, made_from.clone()).await?,
            };
            let from_cache = with_code(&table.value)
                .all(|function| code.contains_key(&function.address))
                && !refresh;
            let ended =
                if from_cache { Ok(()) } else { decompile_the_rest(program, &mut code).await };
            if ended.is_ok() && !from_cache {
                store(program, made_from, code.clone());
            }
            let corpus = cache.put(
                key,
                Corpus { revision, ..Corpus::new(code, &table.value, ended.is_ok()) }.into_answer(),
            );
            match ended {
                Err(error) if error.kind != ErrorKind::Timeout => return Err(error),
                _ => (corpus, from_cache),
            }
        }
    };
    warn_of_gaps(program, &corpus.value, &table.value);
    Ok((corpus, from_cache))
}

/// Ends an edit, and keeps the C that has none of the words that the edit `mentions`.
pub(super) fn outlast(
    writer: Writer,
    mentions: Option<Vec<String>>,
    [before, revision]: [Option<String>; 2],
) {
    let cache = &writer.session.cache;
    let kept =
        cache.get::<Corpus>(&writer.key(QUESTION)).filter(|kept| kept.value.revision == before);
    let words = mentions
        .filter(|_| kept.is_some())
        .map(|words| Vec::from_iter(words.iter().map(|word| regex::escape(word))));
    let Some((kept, touched)) = kept.zip(words.and_then(|words| Regex::new(&words.join("|")).ok()))
    else {
        return;
    };
    let mut code = kept.value.code.clone();
    code.retain(|_, c| c.as_ref().is_some_and(|c| !touched.is_match(c)));
    cache.forget(&writer.name);
    cache.put(writer.key(QUESTION), Corpus { code, revision, ..Corpus::default() }.into_answer());
    writer.leave_unchanged();
}

/// Drops every kept answer about `program`, and says whether its C was among them.
pub async fn clear(cx: &Context, program: &ProgramArg<Read>) -> Result<bool, CallError> {
    forget(cx, cx.grant(program)?.name()).await
}

pub(super) async fn forget(cx: &Context, program: &str) -> Result<bool, CallError> {
    cx.project.resident.folder.drop_foreign_cache(program);
    let _stored = cx.project.storing.take(program.to_owned()).await;
    let was_on_disk = fs::remove_file(file(cx, program)).is_ok();
    let Some(cache) = cx.unless_cancelled(cx.project.resident.cache()).await? else {
        return Ok(was_on_disk);
    };
    let was_in_memory = cache.get::<Corpus>(&cache.key(program, QUESTION)).is_some();
    cache.forget(program);
    Ok(was_on_disk || was_in_memory)
}

impl Corpus {
    fn new(code: Code, table: &[FunctionSummary], is_complete: bool) -> Self {
        let function = |FunctionSummary { label, address, .. }: &FunctionSummary| {
            Some(Function {
                label: label.clone(),
                address: address.clone(),
                c: code.get(address)?.clone()?,
            })
        };
        let functions = with_code(table).filter_map(function).collect();
        Self {
            functions,
            code,
            complete: is_complete.then(|| with_code(table).count()),
            ..Self::default()
        }
    }

    fn into_answer(self) -> Answer<Self> {
        // As much again is allowed for the ranking.
        Answer { bytes: 2 * size(&self.code), warnings: Vec::new(), value: self }
    }
}

fn size(code: &Code) -> usize {
    code.values().flatten().map(|c| c.len()).sum()
}

fn fits_on_disk(code: &Code) -> bool {
    size(code) <= MOST_STORED_BYTES
}

fn with_code(table: &[FunctionSummary]) -> impl Iterator<Item = &FunctionSummary> {
    table.iter().filter(|function| !function.is_thunk && !function.is_external)
}

async fn decompile_the_rest(program: &Program, code: &mut Code) -> Result<(), CallError> {
    #[derive(Deserialize)]
    struct Row {
        address: String,
        c: Option<Arc<str>>,
    }
    let args = json!({"except": Vec::from_iter(code.keys())});
    let keep = |rows: Vec<Row>, _| {
        code.extend(rows.into_iter().map(|row| (row.address, row.c)));
        Ok(())
    };
    program.stream("decompile_all", args, keep).await.map(drop)
}

fn warn_of_gaps(program: &Program, corpus: &Corpus, table: &[FunctionSummary]) {
    let all = corpus.complete.unwrap_or_else(|| with_code(table).count());
    let missing = all.saturating_sub(corpus.functions.len());
    let some = || format!("{missing} of the {all} functions of {}", quoted(&program.name));
    if corpus.complete.is_none() {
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

fn file(cx: &Context, program: &str) -> PathBuf {
    cx.project.resident.folder.place_for(program, "code").with_extension("json")
}

fn made_from(program: &Program, revision: &Option<String>) -> String {
    let ghidra = program.cx.project.resident.launcher.ghidra_version();
    json!([revision, ghidra, env!("CARGO_PKG_VERSION")]).to_string()
}

fn checksum(code: &Code) -> String {
    let mut hasher = Sha256::new();
    for (address, c) in code {
        [address.as_str(), c.as_deref().unwrap_or_default()]
            .iter()
            .for_each(|text| hasher.update(text));
    }
    hex::encode(hasher.finalize())
}

/// Nothing, if what is stored is stale or damaged.
async fn load(program: &Program, made_from: String) -> Result<Code, CallError> {
    let file = file(&program.cx, &program.name);
    blocking(move || match OnDisk::load(&file) {
        Ok(Some(stored))
            if stored.made_from == made_from && stored.sha256 == checksum(&stored.code) =>
        {
            Ok(stored.code)
        }
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {
            Err(CallError::failed("read the kept code, which `clear_code_cache` removes", error))
        }
        _ => Ok(Code::new()),
    })
    .await
}

/// In the background, since a failure only makes a later search slower.
fn store(program: &Program, made_from: String, code: Code) {
    let (project, file) = (&program.cx.project, file(&program.cx, &program.name));
    // Taken now, so that a `clear` after this call finds the file.
    let Some(turn) = project.storing.try_take(program.name.clone()).filter(|_| fits_on_disk(&code))
    else {
        return;
    };
    project.tasks.spawn_blocking(move || {
        let stored = OnDisk { made_from, sha256: checksum(&code), code };
        if let Err(error) =
            private_folder(file.parent().unwrap_or(&file)).and_then(|()| stored.save(&file))
        {
            tracing::warn!("could not keep the decompiled code: {error}");
        }
        drop(turn);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn up_to_256_mebibytes_of_code_go_to_disk() {
        let mebibyte = Some(Arc::from("c".repeat(1 << 20)));
        let mut code = Code::from_iter((0..256).map(|n| (n.to_string(), mebibyte.clone())));
        assert!(fits_on_disk(&code));
        code.insert("one more".into(), Some("c".into()));
        assert!(!fits_on_disk(&code));
    }
}
