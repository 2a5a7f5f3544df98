//! Raw memory.

use guard::catalog::args::{Number, OneOr};
use guard::error::{CallError, ErrorKind};
use guard::{ProgramArg, Read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{Context, row_result};
use crate::tools::tool::{OneOrBatch, Tool};

pub const MOST_BYTES: i64 = 4096;

/// Returns raw memory as hex and ASCII.
///
/// Use it for tables, keys and other data that code refers to.
#[derive(Deserialize, JsonSchema)]
pub struct ReadBytes {
    program: ProgramArg<Read>,
    /// An address or label, or a JSON array of several.
    address: OneOr<String>,
    /// Bytes to read, up to 4096. A list gives one size for each address; `end-$here` works too.
    #[schemars(extend("default" = 32, "minimum" = 1))]
    size: OneOr<Number>,
}

impl Tool for ReadBytes {
    type Output = OneOrBatch<BytesRead, BytesReadBatch>;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (program, address) = (self.program.name().to_owned(), self.address);
        let reads: Vec<_> = address.as_slice().iter().zip(sizes(&address, self.size)?).collect();
        let allowed = reads.iter().filter(|(_, size)| excess(size).is_none());
        let allowed: Vec<_> =
            allowed.map(|(at, size)| json!({"target": at, "size": size})).collect();
        let read: Vec<BytesReadResult> =
            cx.open(&self.program).await?.ask("bytes", json!({"reads": allowed})).await?;
        let mut read = read.into_iter();
        let row = |(target, size): (&String, Number)| match excess(&size) {
            None => read.next(),
            Some(size) => Some(BytesReadResult {
                target: target.clone(),
                error: Some(format!(
                    "`size` {size} is over the cap of {MOST_BYTES}; read it in parts"
                )),
                error_kind: Some(ErrorKind::BadArgument),
                ..BytesReadResult::default()
            }),
        };
        let mut results: Vec<_> = reads.into_iter().filter_map(row).collect();
        if let OneOr::One(_) = address
            && let Some(row) = results.pop()
        {
            row_result(row.error, row.error_kind)?;
            return Ok(OneOrBatch::One(BytesRead {
                program,
                address: row.address.unwrap_or(row.target),
                requested_size: row.requested_size.unwrap_or_default(),
                size: row.size.unwrap_or_default(),
                hex: row.hex.unwrap_or_default(),
                ascii: row.ascii.unwrap_or_default(),
            }));
        }
        let (total, failed) =
            (results.len(), results.iter().filter(|row| row.error.is_some()).count());
        Ok(OneOrBatch::Batch(BytesReadBatch {
            program,
            total,
            succeeded: total - failed,
            failed,
            results,
        }))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BytesRead {
    pub program: String,
    pub address: String,
    pub requested_size: i64,
    pub size: u64,
    pub hex: String,
    pub ascii: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct BytesReadBatch {
    pub program: String,
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub results: Vec<BytesReadResult>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct BytesReadResult {
    pub target: String,
    pub address: Option<String>,
    pub requested_size: Option<i64>,
    pub size: Option<u64>,
    pub hex: Option<String>,
    pub ascii: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<ErrorKind>,
}

/// A size that is over the cap. The engine bounds one that is an expression.
fn excess(size: &Number) -> Option<i64> {
    let Number::Integer(size) = size else { return None };
    size.as_i64().filter(|size| *size > MOST_BYTES)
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
