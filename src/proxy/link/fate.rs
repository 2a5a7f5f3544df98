//! What ends a connection, on any transport.

use parking_lot::Mutex;
use policy::text::{prefix, visible};
use tokio_util::sync::CancellationToken;

/// Of one message from an upstream.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Whether the connection has ended, and why.
#[derive(Default)]
pub(super) struct Fate {
    pub(super) ended: CancellationToken,
    pub(super) why: Mutex<Option<String>>,
}

impl Fate {
    /// The first reason stands.
    pub(super) fn end(&self, why: impl Into<String>) {
        self.why.lock().get_or_insert_with(|| why.into());
        self.ended.cancel();
    }
}

pub(super) fn with_causes(error: &dyn std::error::Error) -> String {
    let root = std::iter::successors(error.source(), |cause| cause.source())
        .last()
        .map(ToString::to_string);
    let text = error.to_string();
    root.filter(|root| !text.contains(root)).map_or(text.clone(), |root| format!("{text}: {root}"))
}

/// As much of an upstream's own words as a reason needs.
pub(super) fn excerpt(text: &str) -> String {
    visible(prefix(text.trim(), 300)).into_owned()
}
