//! Reading and searching bytes.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::args::{OneOr, count, given};
use super::context::Context;
use super::program::row_result;
use crate::catalog::models::{
    BytesRead, BytesReadBatch, BytesReadResult, MemoryHit, MemorySearchResults,
};
use crate::error::{CallError, ErrorKind};
use crate::text::quoted;

pub const MOST_BYTES: i64 = 4096;
const MOST_HITS: usize = 100_000;

#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
enum Size {
    Number(i64),
    Expression(String),
}

pub async fn read_bytes(cx: &Context) -> Result<OneOr<BytesRead, BytesReadBatch>, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        address: OneOr<String>,
        size: OneOr<Size>,
    }
    let Args { program, address, size } = cx.args()?;
    let reads: Vec<_> = address.as_slice().iter().zip(sizes(&address, size)?).collect();
    let allowed =
        reads.iter().filter(|(_, size)| !matches!(size, Size::Number(size) if *size > MOST_BYTES));
    let allowed: Vec<_> = allowed.map(|(at, size)| json!({"target": at, "size": size})).collect();
    let read: Vec<BytesReadResult> =
        cx.program(&program).await?.ask("bytes", json!({"reads": allowed})).await?;

    let mut read = read.into_iter();
    let row = |(target, size): (&String, Size)| match size {
        Size::Number(..=MOST_BYTES) | Size::Expression(_) => read.next(),
        Size::Number(size) => Some(BytesReadResult {
            target: target.clone(),
            error: Some(format!("`size` {size} is over the cap of {MOST_BYTES}; read it in parts")),
            error_kind: Some(ErrorKind::BadArgument),
            ..BytesReadResult::default()
        }),
    };
    let mut results: Vec<_> = reads.into_iter().filter_map(row).collect();
    if let OneOr::One(_) = address
        && let Some(row) = results.pop()
    {
        row_result(row.error, row.error_kind)?;
        return Ok(OneOr::One(BytesRead {
            program,
            address: row.address.unwrap_or(row.target),
            requested_size: row.requested_size.unwrap_or_default(),
            size: row.size.unwrap_or_default(),
            hex: row.hex.unwrap_or_default(),
            ascii: row.ascii.unwrap_or_default(),
        }));
    }
    let (total, failed) = (results.len(), results.iter().filter(|row| row.error.is_some()).count());
    Ok(OneOr::Many(BytesReadBatch { program, total, succeeded: total - failed, failed, results }))
}

/// A size for each address.
pub fn sizes<T: Clone>(address: &OneOr<String>, size: OneOr<T>) -> Result<Vec<T>, CallError> {
    let problem = match (address, size) {
        (_, OneOr::One(size)) => return Ok(vec![size; address.as_slice().len()]),
        (OneOr::One(_), _) => "a list of sizes needs a list of addresses".to_owned(),
        (OneOr::Many(all), OneOr::Many(sizes)) if all.len() == sizes.len() => return Ok(sizes),
        (OneOr::Many(all), OneOr::Many(sizes)) => {
            format!(
                "{} addresses need as many sizes, or one for all, not {}",
                all.len(),
                sizes.len()
            )
        }
    };
    Err(CallError::bad_argument(problem))
}

pub async fn search_memory(cx: &Context) -> Result<MemorySearchResults, CallError> {
    #[derive(Deserialize)]
    struct Args {
        program: String,
        text: Option<String>,
        hex: Option<String>,
        limit: i64,
    }
    #[derive(Deserialize)]
    struct Hits {
        hits: Vec<MemoryHit>,
        truncated: bool,
    }

    let Args { program, text, hex, limit } = cx.args()?;
    let limit = count(limit).clamp(1, MOST_HITS);
    let (query, args) = match (given(&text), given(&hex)) {
        (Some(text), None) => (text, json!({"text": text, "limit": limit})),
        (None, Some(hex)) => (hex, json!({"hex": digit_pairs(hex)?, "limit": limit})),
        _ => return Err(CallError::bad_argument("give exactly one of `text` and `hex`")),
    };
    let Hits { hits, truncated } = cx.program(&program).await?.ask("search_memory", args).await?;
    let (query, count) = (query.to_owned(), hits.len());
    Ok(MemorySearchResults { program, query, count, truncated, hits })
}

/// `hex` without its separators and `0x` or `\x` prefixes. `??` stands for any byte.
fn digit_pairs(hex: &str) -> Result<String, CallError> {
    let words = hex.split(|c: char| !c.is_alphanumeric() && c != '?');
    let unprefixed =
        |word| ["0x", "0X", "x"].iter().find_map(|start| str::strip_prefix(word, start));
    let digits: String = words.map(|word| unprefixed(word).unwrap_or(word)).collect();
    let (pairs, odd) = digits.as_bytes().as_chunks::<2>();
    let is_byte = |pair: &[u8; 2]| pair.iter().all(u8::is_ascii_hexdigit);
    if odd.is_empty() && pairs.iter().any(is_byte) && pairs.iter().all(|p| is_byte(p) || p == b"??")
    {
        return Ok(digits);
    }
    Err(CallError::bad_argument(format!(
        "{} is not whole bytes of hex; write pairs of digits, with `??` for any byte",
        quoted(hex)
    )))
}
