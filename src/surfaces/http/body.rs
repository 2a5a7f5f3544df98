//! Reading a request's body, within a size and at a pace.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use guard::error::{CallError, ErrorKind};
use tokio::time::{Instant, timeout_at};

use super::app::App;
use super::reply::Failure;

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

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an hour's worth of chunks gets through.
    async fn arrives(bytes: usize, every_seconds: u64) -> bool {
        let chunks = futures::stream::iter(0..3600 / every_seconds).then(move |_| async move {
            tokio::time::sleep(Duration::from_secs(every_seconds)).await;
            Ok::<_, std::io::Error>(vec![0; bytes])
        });
        let (chunks, stall) =
            (Body::from_stream(chunks).into_data_stream(), Duration::from_secs(30));
        let mut body = Paced { chunks, cap: u64::MAX, stall, received: 0, started: None };
        loop {
            match body.next().await {
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(failure) => {
                    assert_eq!(failure.status, StatusCode::REQUEST_TIMEOUT);
                    assert_eq!(failure.error.kind, ErrorKind::Timeout);
                    return false;
                }
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_keeps_up_four_kibibytes_a_second_and_never_stalls() {
        assert_eq!([arrives(4096, 1).await, arrives(4000, 1).await], [true, false]);
        assert_eq!([arrives(1 << 20, 29).await, arrives(1 << 20, 31).await], [true, false]);
    }
}
