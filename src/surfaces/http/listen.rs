//! Taking connections, within bounds.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use policy::text::quoted;
use tokio::io::{self, AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::reply;
use super::stall::Impatient;
use crate::config::settings::http::Http;

/// Bounds a request's head, and what is buffered of its body.
const BUFFER_BYTES: usize = 64 << 10;
/// How many connections over the limit are told so. Further ones are just closed.
const TURNED_AWAY: usize = 64;
const LINGER: Duration = Duration::from_secs(2);

/// On a request: where it came from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub(super) SocketAddr);

pub(super) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

/// The connections of all ports.
pub(super) struct Connections {
    most: usize,
    pub(super) places: Arc<Semaphore>,
    overflow: Arc<Semaphore>,
    stall: Duration,
    pub(super) draining: CancellationToken,
}

impl Listener {
    pub(super) async fn bind(
        host: &str,
        port: u16,
        tls: Option<TlsAcceptor>,
    ) -> Result<Self, String> {
        let refused =
            |error| format!("could not listen on port {port} of {}: {error}", quoted(host));
        let socket = TcpListener::bind((host.trim_matches(['[', ']']), port)).await;
        let socket = socket.map_err(refused)?;
        let address = socket.local_addr().map_err(refused)?;
        if let Some(warning) = exposure(address, tls.is_some()) {
            tracing::warn!("{warning}");
        }
        Ok(Self { socket, address, tls })
    }

    /// Never returns. Dropping it closes the port, and leaves its connections running.
    pub(super) async fn accept(self, what: &str, routes: Router, connections: &Arc<Connections>) {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        tracing::info!("{what} {scheme}://{}", self.address);
        let full = Router::new().fallback(reply::too_many_connections);
        loop {
            let (stream, peer) = match self.socket.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    // Most likely there are no descriptors left, which passes.
                    tracing::error!("could not take a connection: {error}");
                    sleep(Duration::from_millis(250)).await;
                    continue;
                }
            };
            let place = [(&connections.places, &routes), (&connections.overflow, &full)]
                .into_iter()
                .find_map(|(room, to)| Some((room.clone().try_acquire_owned().ok()?, to.clone())));
            let Some((place, routes)) = place else { continue };
            let (connections, tls) = (Arc::clone(connections), self.tls.clone());
            tokio::spawn(async move {
                // Without it, replies are only slower.
                _ = stream.set_nodelay(true);
                let stream = Impatient::new(stream, connections.stall);
                match tls {
                    None => connections.converse(stream, peer, routes).await,
                    Some(tls) => {
                        let handshake = timeout(connections.stall, tls.accept(stream));
                        if let Some(Ok(Ok(stream))) =
                            connections.draining.run_until_cancelled(handshake).await
                        {
                            connections.converse(stream, peer, routes).await;
                        }
                    }
                }
                drop(place);
            });
        }
    }
}

fn exposure(address: SocketAddr, has_tls: bool) -> Option<String> {
    (!has_tls && !address.ip().to_canonical().is_loopback()).then(|| {
        format!(
            "{address} is beyond loopback and has no TLS, so tokens and binaries travel in the \
             clear; pass `--tls-cert` and `--tls-key`, or end TLS in a proxy"
        )
    })
}

impl Connections {
    pub(super) fn new(http: &Http) -> Arc<Self> {
        Arc::new(Self {
            most: http.max_connections,
            places: Arc::new(Semaphore::new(http.max_connections)),
            overflow: Arc::new(Semaphore::new(TURNED_AWAY)),
            stall: http.stall,
            draining: CancellationToken::new(),
        })
    }

    pub(super) fn open(&self) -> usize {
        self.most - self.places.available_permits()
    }

    /// Closes each connection as soon as it is between requests.
    pub(super) fn drain(&self) {
        self.draining.cancel();
    }

    async fn converse(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: SocketAddr,
        routes: Router,
    ) {
        let routes = TowerToHyperService::new(routes);
        let service = service_fn(|mut request| {
            request.extensions_mut().insert(Peer(peer));
            routes.call(request)
        });
        {
            let mut connection = pin!(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(self.stall)
                    .max_buf_size(BUFFER_BYTES)
                    .max_header_size(BUFFER_BYTES)
                    .serve_connection(TokioIo::new(&mut stream), service)
            );
            // How a peer breaks its own connection is of no interest.
            if self.draining.run_until_cancelled(&mut connection).await.is_none() {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
            }
        }
        // Closing with unread input resets the connection, and a peer that is still sending would
        // lose the refusal that it was just sent.
        let linger = async {
            stream.shutdown().await?;
            io::copy(&mut stream, &mut io::sink()).await
        };
        self.draining.run_until_cancelled(timeout(LINGER, linger)).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::time::Instant;

    use super::*;
    use crate::config::settings::Settings;

    #[tokio::test(start_paused = true)]
    async fn a_sender_that_stalls_is_dropped_but_a_slow_call_is_not() {
        let root = tempfile::tempdir().unwrap();
        let connections = Connections::new(&Settings::inside(root.path(), "stall_s = 7").http);
        let routes = Router::new().fallback(|| sleep(Duration::from_mins(9)));
        let whole = "GET / HTTP/1.1\r\nConnection: close\r\n\r\n";
        for (sent, seconds, is_answered) in
            [("", 7, false), ("GET / HTTP/1.1\r\n", 7, false), (whole, 540, true)]
        {
            let ((near, mut far), since) = (io::duplex(4096), Instant::now());
            let visit = async {
                let mut answer = String::new();
                far.write_all(sent.as_bytes()).await.unwrap();
                far.read_to_string(&mut answer).await.unwrap();
                (since.elapsed().as_secs(), answer.starts_with("HTTP/1.1 200"))
            };
            let peer = SocketAddr::from(([127, 0, 0, 1], 0));
            let ((), seen) = tokio::join!(connections.converse(near, peer, routes.clone()), visit);
            assert_eq!(seen, (seconds, is_answered));
        }
    }

    #[test]
    fn warns_only_of_clear_text_beyond_loopback() {
        let warns = |address: &str, tls| exposure(address.parse().unwrap(), tls).is_some();
        assert!(warns("0.0.0.0:1351", false) && warns("[::]:1351", false));
        assert!(!warns("0.0.0.0:1351", true));
        assert!(!warns("127.0.0.1:1351", false) && !warns("[::1]:1351", false));
    }
}
