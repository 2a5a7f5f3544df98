//! The signals that end a server.

/// Returns when the process is asked to end.
pub async fn termination() {
    use tokio::signal::unix::{SignalKind, signal};

    let received = |kind| async move {
        match signal(kind) {
            Ok(mut signals) => _ = signals.recv().await,
            Err(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        () = received(SignalKind::terminate()) => {}
        () = received(SignalKind::interrupt()) => {}
    }
}
