//! The surfaces on which calls arrive. Each finds out who is calling, parses strictly, and hands
//! the call to the one [`Service`].

mod elicit;
pub mod http;
mod mcp;
mod methods;
mod order;
mod running;
mod screen;
mod service;
pub mod stdio;

pub use service::{Options, Service};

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
