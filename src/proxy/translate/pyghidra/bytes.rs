//! Reading memory.

use guard::catalog::args::OneOr;
use guard::error::CallError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Program;
use crate::proxy::translate::context::{Context, row};
use crate::proxy::translate::lookup::Lookup;
use crate::tools::reading::bytes::{BytesRead, BytesReadBatch, BytesReadResult, MOST_BYTES, sizes};

pub async fn read_bytes(cx: &Context<'_>) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Args {
        address: OneOr<String>,
        size: OneOr<i64>,
    }

    let Args { address, size } = cx.args()?;
    let (sizes, program) = (sizes(&address, size)?, Program::named(cx).await?);
    let mut results = Vec::new();
    for (target, size) in address.as_slice().iter().zip(sizes) {
        let read = row(program.read(target, size).await)?;
        if let OneOr::One(_) = address {
            return Ok(json!(read?));
        }
        let empty = BytesReadResult { target: target.clone(), ..BytesReadResult::default() };
        results.push(match read {
            Ok(read) => BytesReadResult {
                address: Some(read.address),
                requested_size: Some(read.requested_size),
                size: Some(read.size),
                hex: Some(read.hex),
                ascii: Some(read.ascii),
                ..empty
            },
            Err(error) => BytesReadResult {
                error: Some(error.message),
                error_kind: Some(error.kind),
                ..empty
            },
        });
    }
    let (total, failed) = (results.len(), results.iter().filter(|row| row.error.is_some()).count());
    Ok(json!(BytesReadBatch {
        program: program.name,
        total,
        succeeded: total - failed,
        failed,
        results
    }))
}

impl Program<'_> {
    async fn read(&self, target: &str, requested_size: i64) -> Result<BytesRead, CallError> {
        #[derive(Deserialize)]
        struct Read {
            address: String,
            data: String,
        }

        if requested_size > MOST_BYTES {
            let message = format!(
                "`size` {requested_size} is over the cap of {MOST_BYTES}; read it in parts"
            );
            return Err(CallError::bad_argument(message));
        }
        let place = Lookup::for_reading(self.cx, self).place(target).await?;
        let args = json!({"address": place.address, "size": requested_size});
        let Read { address, data } = self.ask("read_bytes", "", args).await?;
        let bytes = hex::decode(&data).map_err(|error| self.cx.unreadable("read_bytes", error))?;
        let shown = |byte: &u8| if matches!(byte, b' '..=b'~') { char::from(*byte) } else { '.' };
        let (program, ascii) = (self.name.clone(), bytes.iter().map(shown).collect());
        Ok(BytesRead {
            program,
            address,
            requested_size,
            size: bytes.len() as u64,
            hex: data,
            ascii,
        })
    }
}
