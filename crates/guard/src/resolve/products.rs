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
use std::path::{Path, PathBuf};

use policy::text::quoted;
use policy::{Act, Effect};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::input::size_and_hash;
use super::{Site, real_path};
use crate::error::CallError;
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
    pub(crate) fn of(acts: &[Act]) -> Self {
        let mut all = Self::default();
        for act in acts {
            all.origins
                .extend(act.origin().and_then(|path| path.resolved.as_ref()).map(PathBuf::from));
            all.programs
                .extend(act.program.known().filter(|_| act.effect == Effect::Read).cloned());
        }
        all
    }

    pub(crate) fn keep_in(&self, record: &Path) -> io::Result<()> {
        record.parent().map_or(Ok(()), private_folder).and_then(|()| self.save(record))
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.origins.extend(other.origins);
    }
}

impl Site {
    /// The folders of script output that were made from this program.
    pub fn outputs_of(&self, program: &str) -> io::Result<Vec<PathBuf>> {
        let folders = match fs::read_dir(real_path(&self.outputs_dir)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            folders => folders?,
        };
        let mut found = Vec::new();
        for folder in folders {
            let folder = folder?.path();
            let ancestry = Ancestry::load(&Products(self).by_path(&folder))?;
            found.extend(ancestry.filter(|it| it.programs.contains(program)).map(|_| folder));
        }
        Ok(found)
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
        // A team that brings the same bytes by itself is not to learn who else has them.
        let is_teams_own = self.0.places.fence.own.iter().any(|own| path.starts_with(&own.top));
        let common = self.0.common_products_dir.clone().filter(|_| !is_teams_own);
        let common = common.map(|products_dir| Site {
            products_dir,
            common_products_dir: None,
            ..self.0.clone()
        });
        let common = common.map(|site| Products(&site).ancestry(path, size, sha256)).transpose()?;
        let look_up = || {
            let mut found = Ancestry::load(&self.by_path(path))?.unwrap_or_default();
            found.add(common.unwrap_or_default());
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

    /// Returns the file's size and hash. An empty one is like every other, so it is known by its
    /// path alone.
    pub(crate) fn record_content(
        &self,
        file: &Path,
        ancestry: &Ancestry,
    ) -> io::Result<(u64, String)> {
        let (size, sha256) = content(file)?;
        if size > 0 {
            let name = named_after(&serde_json::to_vec(ancestry)?);
            ancestry.keep_in(&self.by_size(size).join(&sha256).join(name))?;
        }
        Ok((size, sha256))
    }

    pub(crate) fn by_path(&self, path: &Path) -> PathBuf {
        self.0.products_dir.join("by-path").join(named_after(path.as_os_str().as_bytes()))
    }

    fn by_size(&self, size: u64) -> PathBuf {
        self.0.products_dir.join("by-content").join(size.to_string())
    }

    pub(crate) fn failed(&self, verb: &str, error: io::Error) -> CallError {
        let folder = quoted(self.0.products_dir.to_string_lossy());
        CallError::failed(format!("{verb} the origins of written files in {folder}"), error)
    }
}

fn named_after(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes)) + ".json"
}

/// Never waits, even if a pipe has been put there.
fn content(path: &Path) -> io::Result<(u64, String)> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    size_and_hash(&File::from(rustix::fs::open(path, flags, Mode::empty())?))
}

#[cfg(test)]
mod tests {
    use policy::{Fence, Places, TeamFolders};

    use super::*;

    #[test]
    fn a_teams_own_file_tells_nothing_of_others_exports_with_the_same_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let own = Some(TeamFolders { top: at("red"), files: at("red/files") });
        let red = Site {
            team: Some("red".into()),
            places: Places {
                home: None,
                working_dir: folder.path().into(),
                workspace: None,
                upload_folders: Vec::new(),
                fence: Fence { own, ..Fence::default() },
                resolve: real_path,
            },
            scripts_dir: None,
            upload_dir: at("red/samples"),
            chat_uploads_dir: None,
            max_upload_bytes: 0,
            outputs_dir: at("red/outputs"),
            products_dir: at("red/origins"),
            common_products_dir: Some(at("origins")),
        };
        let common = Site { products_dir: at("origins"), ..red.clone() };
        let theirs = Ancestry { programs: ["fw".to_owned()].into(), ..Ancestry::default() };
        fs::write(at("export"), "bytes").unwrap();
        let (size, sha256) = Products(&common).record_content(&at("export"), &theirs).unwrap();

        let of = |file: &str| Products(&red).ancestry(&at(file), size, Some(&sha256)).unwrap();
        assert_eq!(of("red/samples/a"), Ancestry::default());
        assert_eq!(of("copy"), theirs);
    }
}
