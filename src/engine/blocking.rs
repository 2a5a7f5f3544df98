//! Work that would hold up the async threads.

use guard::error::CallError;

/// Runs slow file work or a long computation away from the threads that answer pings.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, CallError> + Send + 'static,
) -> Result<T, CallError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| CallError::failed("finish the call", error))?
}
