//! How the C of a function differs from that of its match.

use std::collections::HashMap;

use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builds::{Build, Comparison, Place};
use super::c_diff::{self, Code};
use super::matcher::Fingerprint;
use crate::project::Context;
use crate::tools::args::FromLine;
use crate::tools::reading::decompile::{decompile, from_line};
use crate::tools::tool::Tool;

/// Shows how a function's C differs in another build, as a unified diff.
///
/// Moved addresses, renumbered variables, comments and indentation are no differences. Where only
/// one build has given something a name, the diff uses that name.
#[derive(Deserialize, JsonSchema)]
pub struct DiffFunctions {
    program: ProgramArg<Read>,
    function: String,
    other: ProgramArg<Read>,
    /// Omit for its match.
    other_function: Option<String>,
    #[serde(flatten)]
    from: FromLine,
}

impl Tool for DiffFunctions {
    type Output = FunctionDiff;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (program, other) = (cx.open(&self.program).await?, cx.open(&self.other).await?);
        let builds = Comparison::of(cx, &program, &other).await?;
        let old = builds.old.find(&program, &self.function).await?;
        let found = builds.pairs().find(|pair| pair.old.address == old.address);
        let new = match (&self.other_function, found) {
            (Some(name), _) => builds.new.find(&other, name).await?,
            (None, Some(pair)) => pair.new,
            (None, None) => return Err(no_match(&self.function, self.other.name())),
        };
        let (before, after) = tokio::try_join!(
            decompile(&program, &old.address, 1),
            decompile(&other, &new.address, 1)
        )?;

        // These two are to be taken as one, whatever their matches are.
        let pairs = builds.pairs().map(|pair| (pair.old, pair.new));
        let others = pairs.filter(|(a, b)| a.address != old.address && b.address != new.address);
        let names = others.filter(|(a, b)| !a.is_thunk && !b.is_thunk).chain([(old, new)]);
        let names: HashMap<_, _> = names
            .filter_map(|(a, b)| name_in_c(&builds.old, a).zip(name_in_c(&builds.new, b)))
            .collect();
        let (before, after) = (code(before.c, old), code(after.c, new));
        let diff = cx.compute(move |_| Ok(c_diff::unified(&before, &after, &names))).await?;
        if diff.is_empty() && old.code != new.code {
            cx.warn("same_c", "the instructions differ, but the C does not; see `disassemble`");
        }
        Ok(FunctionDiff {
            old: builds.old.place(old),
            new: builds.new.place(new),
            confidence: found.filter(|it| it.new.address == new.address).map(|it| it.confidence),
            diff: from_line("diff", &diff, self.from.start_line)?,
        })
    }
}

#[derive(JsonSchema, Serialize)]
pub struct FunctionDiff {
    pub old: Place,
    pub new: Place,
    /// That of their match. Null if they are none.
    pub confidence: Option<f64>,
    /// Empty if the C is the same.
    pub diff: String,
}

fn no_match(function: &str, other: &str) -> CallError {
    CallError::not_found(format!(
        "{} has no match in {}; give `other_function`, which `find_similar_functions` may find",
        quoted(function),
        quoted(other)
    ))
}

fn name_in_c(build: &Build, print: &Fingerprint) -> Option<String> {
    let function = build.summary(print)?;
    let namespace = function.namespace.as_ref().map(|it| format!("{it}::")).unwrap_or_default();
    Some(namespace + &function.name.replace('.', "_"))
}

fn code(c: String, print: &Fingerprint) -> Code {
    let offset = |address: &String| u64::from_str_radix(address.rsplit(':').next()?, 16).ok();
    let used = print.data.iter().map(|used| &used.address).chain(&print.callees);
    let body = offset(&print.address).map(|entry| entry..=entry.saturating_add(print.size));
    Code { c, addresses: used.filter_map(offset).map(|it| it..=it).chain(body).collect() }
}
