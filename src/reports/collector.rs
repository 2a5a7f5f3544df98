//! One request to an OpenTelemetry collector, and what its answer means.

use std::io;

use policy::text::{prefix, visible};
use reqwest::{Response, StatusCode};
use serde_json::Value;

use crate::config::post::{Endpoint, refused};

const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(super) enum Receipt {
    /// It kept all but so many records. `why` may also be a mere warning, or empty.
    Taken { rejected: usize, why: String },
    /// It will never take this request.
    Refused { why: String },
}

/// Fails if the fault is not in the request, so that a later attempt may succeed.
pub(super) async fn offer(collector: &Endpoint, request: &Value) -> io::Result<Receipt> {
    let response = collector.send(request).await?;
    let status = response.status();
    let is_bad_data = matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE);
    if !status.is_success() && !is_bad_data {
        return Err(refused(status));
    }
    let answer = json_in(response).await;
    let text = |pointer| answer.pointer(pointer).and_then(Value::as_str);
    let words = |pointer| visible(prefix(text(pointer).unwrap_or_default(), 300)).into_owned();
    if is_bad_data {
        return Ok(Receipt::Refused {
            why: format!("{status} {}", words("/message")).trim().into(),
        });
    }
    // Protobuf's JSON writes a 64-bit number as a string, and reads it in either form.
    let count = "/partialSuccess/rejectedLogRecords";
    let rejected = answer
        .pointer(count)
        .and_then(Value::as_u64)
        .or(text(count).and_then(|it| it.parse().ok()));
    let rejected = rejected.unwrap_or_default().try_into().unwrap_or(usize::MAX);
    Ok(Receipt::Taken { rejected, why: words("/partialSuccess/errorMessage") })
}

/// Null for any other body. The status has said the most.
async fn json_in(mut response: Response) -> Value {
    let mut body = Vec::new();
    while body.len() < MAX_ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).unwrap_or_default()
}
