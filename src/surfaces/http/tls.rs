//! The server's certificate.

use std::path::Path;
use std::sync::Arc;

use policy::text::quoted;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

pub(super) fn acceptor(
    cert: Option<&Path>,
    key: Option<&Path>,
) -> Result<Option<TlsAcceptor>, String> {
    let (cert, key) = match (cert, key) {
        (None, None) => return Ok(None),
        (Some(cert), Some(key)) => (cert, key),
        _ => return Err("TLS needs both `--tls-cert` and `--tls-key`".into()),
    };
    let chain = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(|error| unreadable("a certificate", cert, error))?;
    let secret =
        PrivateKeyDer::from_pem_file(key).map_err(|e| unreadable("a private key", key, e))?;
    let provider = CryptoProvider::get_default().ok_or("TLS has no cryptography to use")?;
    let config = ServerConfig::builder_with_provider(Arc::clone(provider))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    let mut config = config.map_err(|error| {
        let (cert, key) = (quoted(cert.to_string_lossy()), quoted(key.to_string_lossy()));
        format!("the key {key} does not go with the certificate {cert}: {error}")
    })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Some(Arc::new(config).into()))
}

fn unreadable(what: &str, file: &Path, error: pem::Error) -> String {
    // The parser's own messages can quote a line of the key.
    let why = match error {
        pem::Error::Io(error) => error.to_string(),
        _ => "it holds none in unencrypted PEM".to_owned(),
    };
    format!("could not read {what} from {}: {why}", quoted(file.to_string_lossy()))
}
