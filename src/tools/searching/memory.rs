//! Searching bytes.

use guard::catalog::Empty;
use guard::error::CallError;
use guard::{ProgramArg, Read};
use policy::text::{given, quoted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::Context;
use crate::tools::args::count;
use crate::tools::tool::Tool;

const MOST_HITS: usize = 100_000;

/// Finds either `text`, in ASCII or UTF-16, or `hex` bytes anywhere in memory.
///
/// The match is exact. Returns each address with its block and function.
#[derive(Deserialize, JsonSchema)]
pub struct SearchMemory {
    program: ProgramArg<Read>,
    /// Case matters.
    text: Option<String>,
    /// Bytes such as `de ad ?? ef`; `??` is any byte.
    hex: Option<String>,
    /// The most rows to return, or 0 for all.
    #[schemars(extend("default" = 50, "x-empty" = Empty::NoLimit))]
    limit: i64,
}

impl Tool for SearchMemory {
    type Output = MemorySearchResults;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        #[derive(Deserialize)]
        struct Hits {
            hits: Vec<MemoryHit>,
            truncated: bool,
        }

        let Self { program, text, hex, limit } = self;
        let limit = count(limit).min(MOST_HITS);
        let (query, args) = match (given(&text), given(&hex)) {
            (Some(text), None) => (text, json!({"text": text, "limit": limit})),
            (None, Some(hex)) => (hex, json!({"hex": digit_pairs(hex)?, "limit": limit})),
            _ => return Err(CallError::bad_argument("give exactly one of `text` and `hex`")),
        };
        let Hits { hits, truncated } = cx.open(&program).await?.ask("search_memory", args).await?;
        let (query, count) = (query.to_owned(), hits.len());
        Ok(MemorySearchResults { program: program.name().into(), query, count, truncated, hits })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct MemorySearchResults {
    pub program: String,
    pub query: String,
    pub count: usize,
    pub truncated: bool,
    pub hits: Vec<MemoryHit>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct MemoryHit {
    pub address: String,
    pub encoding: String,
    pub block: Option<String>,
    pub in_function: Option<String>,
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
