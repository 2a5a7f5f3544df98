//! The files of each analysis. Each is named by its SHA-256, and checked against that when it is read.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use guard::error::CallError;
use guard::resolve::size_and_hash;
use guard::store::private_folder;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use url::Url;

use super::outage::away;
use crate::config::settings::fleet::Store;

const DAMAGED: &str = "damaged_object";
/// Objects of a guard's and of a worker's own, which are under no analysis.
const MARK: &str = "guard";
const PROBES: &str = "probes";
/// A large file may take any time, as long as it keeps coming.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub struct Objects {
    store: Arc<dyn ObjectStore>,
    root: Path,
}

impl Objects {
    pub(super) fn open(store: &Store) -> Result<Self, CallError> {
        let opened = match store {
            Store::Folder(folder) => Self::in_folder(folder),
            Store::Bucket { url, options } => Self::in_bucket(url, options),
        };
        opened.map_err(|error| CallError::failed("use `--store`", error))
    }

    fn in_folder(folder: &std::path::Path) -> Result<Self, Box<dyn std::error::Error>> {
        private_folder(folder)?;
        let store = LocalFileSystem::new_with_prefix(folder)?;
        let store = Arc::new(store.with_fsync(true).with_automatic_cleanup(true));
        Ok(Self { store, root: Path::default() })
    }

    fn in_bucket(
        url: &str,
        options: &[(String, String)],
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let client =
            ClientOptions::new().with_timeout_disabled().with_read_timeout(LONGEST_SILENCE);
        // Longer outages are sat out by the caller, who can say so.
        let retry = RetryConfig { max_retries: 2, ..RetryConfig::default() };
        let builder =
            AmazonS3Builder::new().with_url(url).with_client_options(client).with_retry(retry);
        let known = options
            .iter()
            .filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)));
        let store = known.fold(builder, |all, (key, value)| all.with_config(key, value)).build()?;
        Ok(Self { store: Arc::new(store), root: Path::from_url_path(Url::parse(url)?.path())? })
    }

    fn place(&self, key: &str, sha256: &str) -> Path {
        self.root.clone().join(key).join(sha256)
    }

    pub async fn put(&self, key: &str, sha256: &str, file: &File) -> Result<(), CallError> {
        let mut upload = BufWriter::new(Arc::clone(&self.store), self.place(key, sha256));
        let sent = async {
            let mut file = file.try_clone()?;
            file.rewind()?;
            tokio::io::copy(&mut tokio::fs::File::from_std(file), &mut upload).await?;
            upload.shutdown().await
        };
        sent.await.map_err(|error| error.downcast().map_or_else(uncopied, fault))
    }

    /// A temporary copy. Fails as [damaged](is_damaged) if the object is not as it was put.
    pub async fn get(&self, key: &str, sha256: &str) -> Result<File, CallError> {
        let place = self.place(key, sha256);
        let damaged = |how| {
            CallError::failed(format!("read {place} in the object store"), how).with(DAMAGED, true)
        };
        let mut chunks = match self.store.get(&place).await {
            Err(object_store::Error::NotFound { .. }) => return Err(damaged("it is missing")),
            found => found.map_err(fault)?.into_stream(),
        };
        let mut copy = tokio::fs::File::from_std(tempfile::tempfile().map_err(uncopied)?);
        let mut hasher = Sha256::new();
        while let Some(chunk) = chunks.try_next().await.map_err(fault)? {
            hasher.update(&chunk);
            copy.write_all(&chunk).await.map_err(uncopied)?;
        }
        if hex::encode(hasher.finalize()) != sha256 {
            return Err(damaged("it is damaged, and does not fit its hash"));
        }
        copy.flush().await.map_err(uncopied)?;
        let mut copy = copy.into_std().await;
        copy.rewind().map(|()| copy).map_err(uncopied)
    }

    /// Shows workers that a guard uses this store.
    pub async fn mark(&self) -> Result<(), CallError> {
        self.store.put(&self.root.clone().join(MARK), "".into()).await.map(drop).map_err(fault)
    }

    pub async fn expect_mark(&self) -> Result<(), CallError> {
        match self.store.head(&self.root.clone().join(MARK)).await {
            Err(object_store::Error::NotFound { .. }) => Err(CallError::failed(
                "find the guard's files",
                "no guard has written to this `--store`",
            )),
            found => found.map(drop).map_err(fault),
        }
    }

    /// Fails unless this process can write, read and remove an object. `name` is its own.
    pub async fn probe(&self, name: &str) -> Result<(), CallError> {
        let (key, mut file) = (format!("{PROBES}-{name}"), tempfile::tempfile().map_err(uncopied)?);
        file.write_all(name.as_bytes()).map_err(uncopied)?;
        let sha256 = hash(&file)?;
        self.put(&key, &sha256, &file).await?;
        self.get(&key, &sha256).await?;
        self.remove_all(&key).await
    }

    pub(super) async fn remove_all(&self, key: &str) -> Result<(), CallError> {
        let all = self.store.list(Some(&self.root.clone().join(key))).map_ok(|it| it.location);
        self.store.delete_stream(all.boxed()).map_ok(drop).try_collect().await.map_err(fault)
    }
}

/// What [`Objects::put`] takes a file under. It blocks.
pub fn hash(file: &File) -> Result<String, CallError> {
    size_and_hash(file).map(|(_, sha256)| sha256).map_err(uncopied)
}

pub fn is_damaged(error: &CallError) -> bool {
    error.details.contains_key(DAMAGED)
}

fn uncopied(error: io::Error) -> CallError {
    CallError::failed("keep a copy in `TMPDIR`", error)
}

fn fault(error: object_store::Error) -> CallError {
    match error {
        object_store::Error::Generic { source, .. } => away("the object store", source),
        error => CallError::failed("use the object store", error),
    }
}
