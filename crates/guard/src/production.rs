//! Recording the files that a call writes, so that they keep their origins.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use policy::{Basis, Effect};
use walkdir::WalkDir;

use crate::audit::WrittenFile;
use crate::catalog::Host;
use crate::error::CallError;
use crate::permit::Permit;
use crate::resolve::{Ancestry, Products, Site, real_path};
use crate::store::Stored;

/// The files that a call is about to write.
pub(crate) struct Production {
    site: Arc<Site>,
    ancestry: Ancestry,
    places: Vec<Place>,
    /// Another server may add to a file instead of replacing it.
    replaces_whole: bool,
    written: Vec<WrittenFile>,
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
        let replaces_whole = host == Host::Own;
        let empty =
            Self { site, ancestry, places: Vec::new(), replaces_whole, written: Vec::new() };
        let announced = empty.blocking(|this| {
            for (path, is_folder) in places {
                let record = Products(&this.site).by_path(&path);
                let old = Ancestry::load(&record)?;
                let mut both = old.clone().unwrap_or_default();
                both.add(this.ancestry.clone());
                both.keep_in(&record)?;
                this.places.push(Place { was: (old, version(&path)), path, is_folder });
            }
            Ok(())
        });
        announced.await.map(Some)
    }

    /// Records the content of what has been written, and forgets the paths that were not.
    pub(crate) async fn settle(self, has_succeeded: bool) -> Result<Vec<WrittenFile>, CallError> {
        let settled = self.blocking(move |this| {
            let products = Products(&this.site);

            for Place { path, is_folder, was: (old, before) } in &this.places {
                let record = products.by_path(path);
                if version(path) == *before {
                    old.as_ref()
                        .map_or_else(|| fs::remove_file(&record), |old| old.save(&record))?;
                    continue;
                }
                let below = WalkDir::new(path).max_depth(if *is_folder { usize::MAX } else { 0 });
                for file in below.into_iter().flatten().filter(|it| it.file_type().is_file()) {
                    let content = products.record_content(file.path(), &this.ancestry)?;
                    this.written.push(WrittenFile::new(file.path(), content));
                }
                if has_succeeded && this.replaces_whole {
                    this.ancestry.save(&record)?;
                }
            }
            Ok(())
        });
        settled.await.map(|settled| settled.written)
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

fn version(path: &Path) -> Option<Version> {
    let found = path.symlink_metadata().ok()?;
    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}
