//! What every command runs in: logging, limits and the async runtime.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Builder;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Prepares the process, and runs its one command.
pub(super) fn block_on<T>(mut runtime: Builder, command: impl Future<Output = T>) -> io::Result<T> {
    // Other crates would print what callers send as it is.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    let stderr =
        tracing_subscriber::fmt::layer().without_time().with_target(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(stderr.log_internal_errors(false)).with(ours).init();
    // Fails only when a provider is already in place.
    #[expect(
        deprecated,
        reason = "the other provider takes minutes to build, and needs more tools"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The files of a folder stay open from their check to their import. Without the room, such a
    // call fails with the system's own error.
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = current.map(|current| current.max(maximum.unwrap_or(u64::MAX).min(10_240)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, maximum });

    let runtime = runtime.enable_all().build()?;
    let result = runtime.block_on(command);
    // A read from standard input cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    Ok(result)
}
