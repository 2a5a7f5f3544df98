//! Programs as the matcher takes them, and two of them with their matches.

use std::collections::HashMap;

use guard::error::CallError;
use policy::text::quoted;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::matcher::{self, Fingerprint, Match, Side};
use crate::project::tables::FunctionSummary;
use crate::project::{Context, Program, Shared};

/// A program's fingerprints, which hold no names, joined with its functions.
pub struct Build {
    prints: Shared<Vec<Fingerprint>>,
    functions: Shared<Vec<FunctionSummary>>,
    /// From an address to its row of `functions`.
    rows: HashMap<String, usize>,
}

#[derive(JsonSchema, Serialize)]
pub struct Place {
    pub name: String,
    pub address: String,
}

impl Build {
    pub async fn of(program: &Program) -> Result<Self, CallError> {
        let (prints, functions) =
            tokio::try_join!(program.table("fingerprints", json!({})), program.functions())?;
        let rows = functions.value.iter().map(|it| it.address.clone()).zip(0..).collect();
        Ok(Self { prints, functions, rows })
    }

    pub fn prints(&self) -> &[Fingerprint] {
        &self.prints.value
    }

    pub fn summary(&self, print: &Fingerprint) -> Option<&FunctionSummary> {
        self.functions.value.get(*self.rows.get(&print.address)?)
    }

    pub fn place(&self, print: &Fingerprint) -> Place {
        let name = self.summary(print).map_or(&print.address, |function| &function.label);
        Place { name: name.clone(), address: print.address.clone() }
    }

    /// The function that a caller means by `name`.
    pub async fn find(&self, program: &Program, name: &str) -> Result<&Fingerprint, CallError> {
        let FunctionSummary { address, label, .. } = &program.function(name).await?.value;
        self.prints().iter().find(|print| print.address == *address).ok_or_else(|| {
            let name = quoted(label);
            CallError::bad_argument(format!("{name} is imported, and has no code to compare"))
        })
    }

    fn side(&self) -> Side<'_> {
        Side::new(self.prints(), |print| {
            let FunctionSummary { name, namespace, address, .. } = self.summary(print)?;
            // A thunk borrows its name, and Ghidra makes names up from addresses and numbers.
            let offset = address.rsplit(':').next()?;
            let is_numbered = ["_INIT_", "_FINI_"].iter().any(|start| name.starts_with(start));
            let is_own = !print.is_thunk && !name.ends_with(offset) && !is_numbered;
            is_own.then(|| format!("{}::{name}", namespace.as_deref().unwrap_or_default()))
        })
    }
}

pub struct Comparison {
    pub old: Build,
    pub new: Build,
    matches: Vec<Match>,
}

/// A match, with its two functions.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub old: &'a Fingerprint,
    pub new: &'a Fingerprint,
    pub confidence: f64,
    pub by: &'static str,
}

impl Comparison {
    pub async fn of(cx: &Context, old: &Program, new: &Program) -> Result<Self, CallError> {
        let (old, new, ()) =
            tokio::try_join!(Build::of(old), Build::of(new), warn_of_processors(cx, old, new))?;
        let comparison = cx.compute(move |budget| {
            let matches = matcher::matches(&old.side(), &new.side(), || budget.check())?;
            Ok(Self { old, new, matches })
        });
        comparison.await
    }

    /// In the order of the old functions.
    pub fn pairs(&self) -> impl Iterator<Item = Pair<'_>> {
        self.matches.iter().filter_map(|&Match { old, new, confidence, by }| {
            let (old, new) = self.old.prints().get(old).zip(self.new.prints().get(new))?;
            Some(Pair { old, new, confidence: hundredths(confidence), by })
        })
    }
}

async fn warn_of_processors(cx: &Context, old: &Program, new: &Program) -> Result<(), CallError> {
    let (old, new) = (old.info().await?.language_id, new.info().await?.language_id);
    // After the processor, its byte order and its bits comes a variant, such as `v7`.
    if old.split(':').take(3).ne(new.split(':').take(3)) {
        let message = format!(
            "one is for {old} and the other for {new}, so `confidence` holds only for a match by name"
        );
        cx.warn("different_processors", message);
    }
    Ok(())
}

/// Rounded down, so that only what is equal or certain gets 1.
pub fn hundredths(share: f64) -> f64 {
    (share * 100.0 + 1e-6).floor() / 100.0
}
