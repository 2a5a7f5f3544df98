//! Where a project's owner listens, and who gets to be that.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use guard::error::CallError;
use guard::resolve::real_path;
use guard::store::private_folder;
use policy::text::{prefix, quoted};
use sha2::{Digest, Sha256};

use crate::config::settings::Settings;

#[derive(Clone, Debug)]
pub struct Address {
    socket: PathBuf,
}

/// The sole right to own a project. The kernel takes it back from a process that dies.
pub struct Claim {
    pub listener: UnixListener,
    pub lock: File,
}

impl Address {
    pub fn of(settings: &Settings) -> Self {
        let project = real_path(&settings.project_location).join(&settings.project_name);
        let hash = hex::encode(Sha256::digest(project.as_os_str().as_encoded_bytes()));
        Self { socket: settings.sockets_dir().join(prefix(&hash, 16)).with_extension("sock") }
    }

    /// Of every project that has, or had until a crash, an owner.
    pub fn all(settings: &Settings) -> Vec<Self> {
        let files = fs::read_dir(settings.sockets_dir())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        files
            .filter(|path| path.extension().is_some_and(|end| end == "sock"))
            .map(|socket| Self { socket })
            .collect()
    }

    fn folder(&self) -> &Path {
        self.socket.parent().unwrap_or(&self.socket)
    }

    /// Where an owner in the background writes what would go to stderr.
    pub fn log(&self) -> PathBuf {
        self.socket.with_extension("log")
    }

    pub fn exists(&self) -> bool {
        self.socket.exists()
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.socket);
    }

    /// None if nobody listens.
    pub fn connect(&self) -> Result<Option<UnixStream>, CallError> {
        match self.reach(|path| UnixStream::connect(path)) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
                ) =>
            {
                Ok(None)
            }
            connected => connected.map(Some).map_err(|error| self.failed(error)),
        }
    }

    /// None while another process has it.
    pub fn claim(&self) -> Result<Option<Claim>, CallError> {
        let claim = || {
            private_folder(self.folder())?;
            if self.folder().metadata()?.uid() != rustix::process::geteuid().as_raw() {
                return Err(io::Error::other("its folder belongs to another user"));
            }
            fs::set_permissions(self.folder(), fs::Permissions::from_mode(0o700))?;
            let lock = File::create(self.socket.with_extension("lock"))?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked?,
            }
            self.remove();
            Ok(Some(Claim { listener: self.reach(|path| UnixListener::bind(path))?, lock }))
        };
        claim().map_err(|error| self.failed(error))
    }

    /// A socket's path has room for about a hundred bytes. Linux can spell any folder in fewer.
    fn reach<T>(&self, use_path: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        match use_path(&self.socket) {
            Err(error)
                if error.kind() == io::ErrorKind::InvalidInput && cfg!(target_os = "linux") =>
            {
                let folder = File::open(self.folder())?;
                let short = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
                use_path(&short.join(self.socket.file_name().unwrap_or_default()))
            }
            result => result,
        }
    }

    pub fn failed(&self, error: io::Error) -> CallError {
        CallError::failed(
            format!("use the socket {}", quoted(self.socket.to_string_lossy())),
            error,
        )
    }
}
