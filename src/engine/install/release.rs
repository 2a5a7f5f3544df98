//! Ghidra's official releases.

use std::error::Error;
use std::iter;
use std::path::Path;
use std::time::Duration;

use guard::error::CallError;
use indicatif::ProgressBar;
use tokio::fs::File;
use tokio::io::AsyncWriteExt;
use url::Url;

use super::Version;
use super::package::{Package, byte_progress};

const HOME: &str = "https://github.com/NationalSecurityAgency/ghidra/releases/download";
/// Several times the size of a release, so that a broken server cannot fill the disk.
const MOST_BYTES: u64 = 4 << 30;

pub const NEWEST: Package = Package {
    version: Version::new(12, 1, 3),
    file: "ghidra_12.1.3_PUBLIC_20260817.zip",
    sha256: "93a5d11a9ad510622acaaf908c556a7b9b764d338e78a7567f3689bf5081fd54",
    oldest_java: 21,
};

/// The newest release that ships a decompiler for macOS.
pub const FOR_MACOS: Package = Package {
    version: Version::new(12, 1, 2),
    file: "ghidra_12.1.2_PUBLIC_20260605.zip",
    sha256: "b62e81a0390618466c019c60d8c2f796ced2509c4c1aea4a37644a77272cf99d",
    oldest_java: 21,
};

pub const FOR_THIS_SYSTEM: Package = if cfg!(target_os = "macos") { FOR_MACOS } else { NEWEST };

pub async fn download(release: &Package, mirror: Option<&str>, to: &Path) -> Result<(), CallError> {
    let base = mirror.unwrap_or(HOME).trim_end_matches('/');
    let url = Url::parse(&format!("{base}/Ghidra_{}_build/{}", release.version, release.file))
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or_else(|| {
            CallError::bad_argument("GHIDRA_GUARD_MIRROR is not an HTTP or HTTPS URL")
        })?;
    // Only the host is shown: a mirror's URL may hold a password.
    let host = url.host_str().unwrap_or_default().to_owned();
    eprintln!("Downloading Ghidra {} from {host}", release.version);

    transfer(url, to, MOST_BYTES, &byte_progress()).await.map_err(|error| {
        let causes = iter::successors(Some(&*error as &dyn Error), |&error| error.source());
        let root_cause = causes.last().map(ToString::to_string).unwrap_or_default();
        CallError::failed(format!("download `{}` from {host}", release.file), root_cause)
    })
}

async fn transfer(
    url: Url,
    to: &Path,
    most_bytes: u64,
    progress: &ProgressBar,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let client = reqwest::Client::builder()
        .user_agent(concat!("ghidra-guard/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(Duration::from_secs(60))
        .build()?;
    let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()).into());
    }
    progress.set_length(response.content_length().unwrap_or(0));

    let mut file = File::create(to).await?;
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        progress.inc(chunk.len() as u64);
        if progress.position() > most_bytes {
            return Err("it is far larger than any release".into());
        }
        file.write_all(&chunk).await?;
    }
    Ok(file.flush().await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_download_stops_beyond_the_bound() {
        #[expect(deprecated, reason = "it is the provider that the command installs")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = Url::parse(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
        let mirror = axum::Router::new().fallback(async || "12345");
        tokio::spawn(axum::serve(listener, mirror).into_future());
        let file = tempfile::NamedTempFile::new().unwrap();
        let get =
            async |most| transfer(url.clone(), file.path(), most, &ProgressBar::hidden()).await;
        get(5).await.unwrap();
        assert!(get(4).await.unwrap_err().to_string().contains("far larger"));
    }
}
