//! The files that calls have written, and what each was made from.
//!
//! A file is known by its path, which survives an edit, and by its content, which survives a copy.
//!
//! ```text
//! by-path/<SHA-256 of the path>.json
//! by-content/<size>/<SHA-256 of the file>/<SHA-256 of the record>.json
//! ```

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use policy::text::quoted;
use policy::{Act, Basis, Effect};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::catalog::Host;
use crate::error::CallError;
use crate::permit::Permit;
use crate::resolve::{Site, real_path, size_and_hash};
use crate::store::{Stored, private_folder};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Ancestry {
    pub(crate) programs: BTreeSet<String>,
    pub(crate) origins: BTreeSet<PathBuf>,
}

impl Stored for Ancestry {
    const VERSION: u32 = 1;
}

impl Ancestry {
    /// All that `acts` read.
    fn of(acts: &[Act]) -> Self {
        let mut all = Self::default();
        for act in acts {
            let is_file = act.basis == Basis::Direct && act.effect == Effect::Import;
            let path = act.path.known().filter(|_| is_file || act.basis.is_ancestry());
            all.origins.extend(path.and_then(|path| path.resolved.as_ref()).map(PathBuf::from));
            all.programs
                .extend(act.program.known().filter(|_| act.effect == Effect::Read).cloned());
        }
        all
    }

    fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.origins.extend(other.origins);
    }
}

pub(crate) struct Products<'a>(pub(crate) &'a Site);

impl Products<'_> {
    /// Of the regular file at `path`. It is read only if no `sha256` is given, and a written file
    /// has its size.
    pub(crate) fn ancestry(
        &self,
        path: &Path,
        size: u64,
        sha256: Option<&str>,
    ) -> Result<Ancestry, CallError> {
        let look_up = || {
            let mut found = Ancestry::load(&self.by_path(path))?.unwrap_or_default();
            let outputs = real_path(&self.0.outputs_dir);
            if let Some(of_a_script) = path.ancestors().find(|up| up.parent() == Some(&outputs)) {
                found.add(Ancestry::load(&self.by_path(of_a_script))?.unwrap_or_default());
            }
            if !self.by_size(size).try_exists()? {
                return Ok(found);
            }
            // What cannot be read here cannot be read by the call.
            let sha256 = sha256.map(str::to_owned).or_else(|| Some(content(path).ok()?.1));
            let records = sha256.map(|sha256| self.by_size(size).join(sha256));
            for record in records
                .filter(|it| it.exists())
                .map(fs::read_dir)
                .transpose()?
                .into_iter()
                .flatten()
            {
                let record = record?.path();
                if record.extension().is_some_and(|ending| ending == "json") {
                    found.add(Ancestry::load(&record)?.unwrap_or_default());
                }
            }
            Ok(found)
        };
        look_up().map_err(|error| self.failed("read", error))
    }

    fn by_path(&self, path: &Path) -> PathBuf {
        self.0.products_dir.join("by-path").join(named_after(path.as_os_str().as_bytes()))
    }

    fn by_size(&self, size: u64) -> PathBuf {
        self.0.products_dir.join("by-content").join(size.to_string())
    }

    fn failed(&self, verb: &str, error: io::Error) -> CallError {
        let folder = quoted(self.0.products_dir.to_string_lossy());
        CallError::failed(format!("{verb} the origins of written files in {folder}"), error)
    }
}

/// The files that a call is about to write.
pub(crate) struct Production {
    site: Arc<Site>,
    ancestry: Ancestry,
    places: Vec<Place>,
    /// Another server may add to a file instead of replacing it.
    replaces_whole: bool,
}

struct Place {
    path: PathBuf,
    is_folder: bool,
    /// What was recorded of it before, and what was there.
    was: (Option<Ancestry>, Option<Version>),
}

/// An inode, its size, and the time of its last change.
type Version = (u64, u64, i64, i64);

impl Production {
    /// Records their paths, so that none is ever there unrecorded. None if there are none.
    pub(crate) async fn announce(
        site: &Arc<Site>,
        permit: &Permit,
    ) -> Result<Option<Self>, CallError> {
        let direct = |effect| {
            permit.acts.iter().filter(move |act| act.basis == Basis::Direct && act.effect == effect)
        };
        let (host, exported) = (permit.tool.host, direct(Effect::Export));
        let exported = exported.filter_map(|act| act.path.known()?.resolved.as_ref());
        let mut places: BTreeSet<_> = exported.map(|path| (PathBuf::from(path), false)).collect();
        if host == Host::Own && direct(Effect::Script).next().is_some() {
            places.insert((real_path(&site.outputs_dir).join(&permit.call), true));
        }
        if places.is_empty() || host == Host::Remote {
            return Ok(None);
        }
        let (site, ancestry) = (Arc::clone(site), Ancestry::of(&permit.acts));
        let empty = Self { site, ancestry, places: Vec::new(), replaces_whole: host == Host::Own };
        let announced = empty.blocking(|this| {
            for (path, is_folder) in places {
                let record = Products(&this.site).by_path(&path);
                let old = Ancestry::load(&record)?;
                let mut both = old.clone().unwrap_or_default();
                both.add(this.ancestry.clone());
                save(&both, &record)?;
                this.places.push(Place { was: (old, version(&path)), path, is_folder });
            }
            Ok(())
        });
        announced.await.map(Some)
    }

    /// Records the content of what has been written, and forgets the paths that were not.
    pub(crate) async fn settle(self, has_succeeded: bool) -> Result<(), CallError> {
        let settled = self.blocking(move |this| {
            let products = Products(&this.site);
            let name = named_after(&serde_json::to_vec(&this.ancestry)?);
            for Place { path, is_folder, was: (old, before) } in &this.places {
                let record = products.by_path(path);
                if version(path) == *before {
                    old.as_ref()
                        .map_or_else(|| fs::remove_file(&record), |old| old.save(&record))?;
                    continue;
                }
                let below = WalkDir::new(path).max_depth(if *is_folder { usize::MAX } else { 0 });
                for file in below.into_iter().flatten().filter(|it| it.file_type().is_file()) {
                    if let (size @ 1.., sha256) = content(file.path())? {
                        save(&this.ancestry, &products.by_size(size).join(sha256).join(&name))?;
                    }
                }
                if has_succeeded && this.replaces_whole {
                    this.ancestry.save(&record)?;
                }
            }
            Ok(())
        });
        settled.await.map(drop)
    }

    async fn blocking(
        mut self,
        step: impl FnOnce(&mut Self) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, CallError> {
        let site = Arc::clone(&self.site);
        let done = tokio::task::spawn_blocking(move || step(&mut self).map(|()| self)).await;
        let done = done.unwrap_or_else(|error| Err(error.into()));
        done.map_err(|error| Products(&site).failed("record", error))
    }
}

fn named_after(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes)) + ".json"
}

fn save(ancestry: &Ancestry, record: &Path) -> io::Result<()> {
    record.parent().map_or(Ok(()), private_folder).and_then(|()| ancestry.save(record))
}

fn version(path: &Path) -> Option<Version> {
    let found = path.symlink_metadata().ok()?;
    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}

/// Never waits, even if a pipe has been put there.
fn content(path: &Path) -> io::Result<(u64, String)> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    size_and_hash(&File::from(rustix::fs::open(path, flags, Mode::empty())?))
}
