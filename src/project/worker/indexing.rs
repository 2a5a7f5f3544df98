//! Making a program's whole index.

use guard::error::CallError;
use serde::de::IgnoredAny;
use serde_json::json;
use serde_json::value::RawValue;

use crate::project::corpus;
use crate::project::reader::{Reader, Shape};
use crate::project::remote::Answers;
use crate::project::tables::SYMBOL_KINDS;

const FACTS: [&str; 2] = ["info", "libraries"];
const TABLES: [&str; 7] =
    ["functions", "strings", "references", "fingerprints", "comments", "types", "all_symbol_roles"];

/// The answers, and whether none is missing. A guard asks Ghidra for one that is.
pub async fn answers(reader: &Reader) -> Result<(Answers, bool), CallError> {
    let facts = FACTS.map(|op| (op, json!({}), Shape::Whole));
    let tables = TABLES.map(|op| (op, json!({}), Shape::Rows));
    let symbols = SYMBOL_KINDS.map(|kind| ("symbols", json!({"kind": kind}), Shape::Rows));
    let mut results = Vec::new();
    for (op, args, shape) in facts.into_iter().chain(tables).chain(symbols) {
        results.push(reader.indexed::<IgnoredAny>(op, args, shape).await.map(drop));
    }
    results.push(corpus::fill(reader).await);
    let gap = results.into_iter().find_map(Result::err);
    if let Some(error) = &gap {
        if reader.running_jvm().is_none_or(|jvm| !jvm.is_alive()) {
            return Err(error.clone());
        }
        tracing::warn!("the index has a gap: {}", policy::text::visible(&error.message));
    }
    let parse = |(question, json): (String, Vec<u8>)| {
        Some((question, serde_json::from_slice::<Box<RawValue>>(&json).ok()?))
    };
    let all = reader.cache.shelved(&reader.name, String::new(), move |all| {
        all.into_iter().filter_map(parse).collect::<Answers>()
    });
    Ok((all.await?, gap.is_none()))
}
