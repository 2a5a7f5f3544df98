//! Reading a request's body, within a size and at a pace.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::App;
use super::reply::Failure;
use crate::error::{CallError, ErrorKind};

const MAX_JSON_BYTES: u64 = 16 << 20;
/// A sender that stays below this on average is only holding the connection.
const LEAST_BYTES_PER_SECOND: u64 = 4 << 10;

pub(super) struct Paced {
    chunks: BodyDataStream,
    cap: u64,
    stall: Duration,
    received: u64,
    started: Option<Instant>,
}

impl Paced {
    /// Fails at once when the declared length is over `cap`.
    pub(super) fn new(app: &App, body: Body, cap: u64) -> Result<Self, Failure> {
        within(cap, body.size_hint().lower())?;
        let (chunks, stall) = (body.into_data_stream(), app.http.stall);
        Ok(Self { chunks, cap, stall, received: 0, started: None })
    }

    pub(super) async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let now = Instant::now();
        let earned = Duration::from_secs(self.received / LEAST_BYTES_PER_SECOND);
        let deadline = now.min(*self.started.get_or_insert(now) + earned) + self.stall;
        let chunk = timeout_at(deadline, self.chunks.next()).await.map_err(|_| {
            let message = format!("the body came too slowly, after {} bytes", self.received);
            Failure::new(StatusCode::REQUEST_TIMEOUT, CallError::new(ErrorKind::Timeout, message))
        })?;
        let chunk = chunk.transpose().map_err(|_| {
            CallError::bad_argument(format!("the body broke off after {} bytes", self.received))
        })?;
        self.received += chunk.as_ref().map_or(0, Bytes::len) as u64;
        within(self.cap, self.received).map(|()| chunk)
    }
}

fn within(cap: u64, bytes: u64) -> Result<(), Failure> {
    if bytes > cap {
        let message = format!("the body is over the cap of {cap} bytes");
        return Err(CallError::new(ErrorKind::TooLarge, message).into());
    }
    Ok(())
}

/// The whole of a body that should be JSON.
pub(super) async fn message(app: &App, body: Body) -> Result<Vec<u8>, Failure> {
    // An upload has to fit, in base64.
    let cap = MAX_JSON_BYTES.max(app.service.settings.max_upload_bytes.saturating_mul(2));
    let (mut body, mut bytes) = (Paced::new(app, body, cap)?, Vec::new());
    while let Some(chunk) = body.next().await? {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
