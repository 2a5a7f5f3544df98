//! What has changed between two builds, function by function.

use std::collections::{HashMap, HashSet};

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builds::{Build, Comparison, Pair, Place, hundredths};
use super::changes::{Change, Changes};
use super::matcher::{Fingerprint, Likeness};
use crate::project::Context;
use crate::tools::args::count;
use crate::tools::tool::Tool;

/// Lists the functions that were added, removed or changed between two builds, stripped ones too.
///
/// Code that has only moved counts as unchanged. The most telling change comes first, and
/// `diff_functions` shows it.
#[derive(Deserialize, JsonSchema)]
pub struct DiffPrograms {
    program: ProgramArg<Read>,
    /// The newer build's program.
    other: ProgramArg<Read>,
    /// The most rows to return, or 0 for all.
    #[schemars(extend("default" = 100, "x-empty" = Empty::NoLimit))]
    limit: i64,
}

impl Tool for DiffPrograms {
    type Output = ProgramDiff;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (old, new) = (cx.open(&self.program).await?, cx.open(&self.other).await?);
        let (builds, limit) = (Comparison::of(cx, &old, &new).await?, count(self.limit));
        let (program, other) = (old.name(), new.name());
        let mut diff = cx.compute(move |_| Ok(diff(&builds, program, other))).await?;
        if diff.changed_count.max(diff.added_count).max(diff.removed_count) > limit {
            let message = "a list is longer than `limit`; raise that to see all of it";
            cx.warn("more_differences", message);
        }
        diff.changed.truncate(limit);
        diff.added.truncate(limit);
        diff.removed.truncate(limit);
        Ok(diff)
    }
}

#[derive(JsonSchema, Serialize)]
pub struct ProgramDiff {
    pub program: String,
    pub other: String,
    pub unchanged_count: usize,
    pub changed_count: usize,
    pub added_count: usize,
    pub removed_count: usize,
    pub changed: Vec<ChangedFunction>,
    pub added: Vec<BuiltFunction>,
    pub removed: Vec<BuiltFunction>,
}

#[derive(JsonSchema, Serialize)]
pub struct ChangedFunction {
    pub old: BuiltFunction,
    pub new: BuiltFunction,
    /// `name`, `code`, `references`, `calls` or `similarity`.
    pub matched_by: &'static str,
    pub similarity: f64,
    /// Of `new_check`, `removed_check`, `changed_call`, `changed_constant`, `changed_string` and
    /// `changed_offset`; or else `other`.
    pub changes: Vec<Change>,
}

#[derive(JsonSchema, Serialize)]
pub struct BuiltFunction {
    pub name: String,
    pub address: String,
    pub size: u64,
}

fn diff(builds: &Comparison, program: String, other: String) -> ProgramDiff {
    let has_code = |pair: &Pair| !pair.old.is_thunk || !pair.new.is_thunk;
    let pairs = Vec::from_iter(builds.pairs().filter(has_code));
    let changed = changed(builds, &pairs);
    let old = unpaired(&builds.old, pairs.iter().map(|pair| pair.old));
    let new = unpaired(&builds.new, pairs.iter().map(|pair| pair.new));
    let (removed, added) = (without_twins(&old, &new), without_twins(&new, &old));
    ProgramDiff {
        program,
        other,
        unchanged_count: pairs.len() - changed.len() + old.len() - removed.len(),
        changed_count: changed.len(),
        added_count: added.len(),
        removed_count: removed.len(),
        changed,
        added: added.into_iter().map(|print| built(&builds.new, print)).collect(),
        removed: removed.into_iter().map(|print| built(&builds.old, print)).collect(),
    }
}

/// By their most telling kind of change, and then the smallest first: a fix is seldom a rewrite.
fn changed(builds: &Comparison, pairs: &[Pair]) -> Vec<ChangedFunction> {
    let changes = Changes::new(builds);
    let likeness = Likeness::new(pairs.iter().map(|it| it.old), pairs.iter().map(|it| it.new));
    let row = |(nth, pair): (usize, &Pair)| {
        let changes = Some(changes.of(*pair)).filter(|all| !all.is_empty())?;
        Some(ChangedFunction {
            old: built(&builds.old, pair.old),
            new: built(&builds.new, pair.new),
            matched_by: pair.by,
            similarity: hundredths(likeness.between(nth, nth).min(Likeness::MOST_IF_CHANGED)),
            changes,
        })
    };
    let mut changed = Vec::from_iter(pairs.iter().enumerate().filter_map(row));
    changed.sort_by(|a, b| {
        a.changes.first().cmp(&b.changes.first()).then(b.similarity.total_cmp(&a.similarity))
    });
    changed
}

fn unpaired<'a>(
    build: &'a Build,
    paired: impl Iterator<Item = &'a Fingerprint>,
) -> Vec<&'a Fingerprint> {
    let paired: HashSet<_> = paired.map(|print| &print.address).collect();
    build.prints().iter().filter(|it| !it.is_thunk && !paired.contains(&it.address)).collect()
}

/// Twins that nothing tells apart are unchanged whichever way they are paired.
fn without_twins<'a>(ours: &[&'a Fingerprint], theirs: &[&'a Fingerprint]) -> Vec<&'a Fingerprint> {
    let mut twins = HashMap::<_, Vec<_>>::new();
    theirs.iter().for_each(|it| twins.entry((&it.code, &it.imports)).or_default().push(it));
    let is_alone =
        |it: &&'a Fingerprint| twins.get_mut(&(&it.code, &it.imports)).and_then(Vec::pop).is_none();
    ours.iter().copied().filter(is_alone).collect()
}

fn built(build: &Build, print: &Fingerprint) -> BuiltFunction {
    let Place { name, address } = build.place(print);
    BuiltFunction { name, address, size: print.size }
}
