//! Bringing the kept answers up to date after an edit, in place of asking for them again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use guard::call::{Warning, Work};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::code::{Code, Outcome};
use super::decompiled::Decompiled;
use super::ops;
use super::reader::{Reader, Shared};
use super::store::{Aspect, Row};
use super::tables::FunctionSummary;
use super::writer::Writer;

/// All that one edit can have altered, as the engine tells it.
#[derive(Deserialize)]
pub struct Reach {
    aspects: Vec<Aspect>,
    /// The functions whose own C is outdated.
    code: Vec<String>,
    /// Words that outdate the C of any function that has them.
    mentions: Vec<String>,
    renamed: BTreeMap<String, String>,
    /// Rows of the table of functions. None if others have changed too.
    functions: Option<Vec<FunctionSummary>>,
}

/// To be called by the program's writer, after a change that `reaches` tell all of. Says whether
/// the kept answers are true again.
pub async fn mend(
    writer: &Writer,
    revisions: [&Option<String>; 2],
    reaches: Vec<Option<Reach>>,
) -> bool {
    // The change has been made, so neither a deadline nor a cancel may come between.
    let reader = writer.reader.ahead(Work::default());
    match (revisions, reaches.into_iter().collect()) {
        ([Some(before), Some(after)], Some(reaches)) => {
            follow(&reader, [before, after], reaches).await.is_some()
        }
        _ => false,
    }
}

async fn follow(reader: &Reader, revisions: [&str; 2], reaches: Vec<Reach>) -> Option<()> {
    let question = ops::question("functions", &json!({}));
    let table = reader.kept::<Vec<FunctionSummary>>(question.clone()).await.ok()?;
    let code = Code::of(reader).await.ok()?;
    let changes = changes_to(&code.value, &reaches)?;
    let aspects = reaches.iter().flat_map(|reach| &reach.aspects).copied();
    let aspects = BTreeSet::from_iter(aspects.chain([Aspect::Other]));
    let rows: Option<Vec<_>> = reaches.into_iter().map(|reach| reach.functions).collect();
    reader.cache.follow_edit(&reader.name, revisions, &aspects, |mut kept| {
        Code::amend(code, changes, &mut kept);
        if let Some((mut table, rows)) = table.zip(rows) {
            replace_rows(&mut Arc::make_mut(&mut table).value, rows.into_iter().flatten());
            kept.shelve(&question, Some(Row::of(StoredTable(Arc::clone(&table)))), 0);
            kept.put(&question, table);
        }
    })
}

fn changes_to(code: &Code, reaches: &[Reach]) -> Option<Vec<(String, Option<Decompiled>)>> {
    let outdated: HashSet<_> = reaches.iter().flat_map(|it| &it.code).map(String::as_str).collect();
    let words = reaches.iter().flat_map(|it| it.mentions.iter().chain(it.renamed.keys()));
    let has_words = words.clone().next().is_some();
    let sieve = AhoCorasick::new(words).ok()?;
    let after = |decompiled: Decompiled, reach: &Reach| {
        let is_outdated = reach.mentions.iter().any(|word| decompiled.mentions(word));
        (!is_outdated).then_some(decompiled)?.renamed(&reach.renamed)
    };
    Some(code.changes(|address, outcome: &Outcome| match outcome {
        _ if outdated.contains(address) => Some(None),
        Some(old) if has_words && sieve.is_match(&old.c) => {
            Some(reaches.iter().try_fold(Decompiled::clone(old), after))
        }
        // Another prototype may be what it takes to decompile it.
        None if reaches.iter().any(|reach| !reach.mentions.is_empty()) => Some(None),
        _ => None,
    }))
}

fn replace_rows(table: &mut [FunctionSummary], rows: impl Iterator<Item = FunctionSummary>) {
    let mut rows: HashMap<_, _> = rows.map(|row| (row.address.clone(), row)).collect();
    for old in table {
        if rows.is_empty() {
            break;
        } else if let Some(new) = rows.remove(&old.address) {
            *old = new;
        }
    }
}

/// The table as the engine would send it, with the fields that callers are not shown.
struct StoredTable(Shared<Vec<FunctionSummary>>);

impl Serialize for StoredTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            shown: &'a FunctionSummary,
            label: &'a str,
            destination: &'a Option<String>,
        }

        let rows = self.0.value.iter();
        let rows =
            rows.map(|row| Whole { shown: row, label: &row.label, destination: &row.destination });
        let warnings: &[Warning] = &self.0.warnings;
        (warnings, Vec::from_iter(rows)).serialize(serializer)
    }
}
