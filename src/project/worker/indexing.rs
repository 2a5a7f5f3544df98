//! Making a program's whole index.

use guard::error::CallError;
use policy::text::visible;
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

pub struct Index {
    pub answers: Answers,
    /// False if an answer is missing. A guard then asks Ghidra for it.
    pub is_whole: bool,
    /// False if a function does not decompile.
    pub has_all_c: bool,
}

impl Index {
    pub async fn of(reader: &Reader) -> Result<Self, CallError> {
        let facts = FACTS.map(|op| (op, json!({}), Shape::Whole));
        let tables = TABLES.map(|op| (op, json!({}), Shape::Rows));
        let symbols = SYMBOL_KINDS.map(|kind| ("symbols", json!({"kind": kind}), Shape::Rows));
        let mut gaps = Vec::new();
        for (op, args, shape) in facts.into_iter().chain(tables).chain(symbols) {
            gaps.extend(reader.indexed::<IgnoredAny>(op, args, shape).await.err());
        }
        let has_all_c = corpus::fill(reader).await.map_err(|error| gaps.push(error)) == Ok(true);
        if let Some(error) = gaps.first() {
            if reader.running_jvm().is_none_or(|jvm| !jvm.is_alive()) {
                return Err(error.clone());
            }
            tracing::warn!("the index has a gap: {}", visible(&error.message));
        }
        let parse = |(question, json): (String, Vec<u8>)| {
            Some((question, serde_json::from_slice::<Box<RawValue>>(&json).ok()?))
        };
        let answers = reader.cache.shelved(&reader.name, String::new(), move |all| {
            all.into_iter().filter_map(parse).collect()
        });
        Ok(Self { answers: answers.await?, is_whole: gaps.is_empty(), has_all_c })
    }
}
