//! Removing all that is kept of a program.
//!
//! The histories go last, as they tell what else there was. So a purge that fails can be repeated.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use guard::error::{CallError, ErrorKind};
use guard::resolve::{Program, md5_of, real_path};
use policy::text::quoted;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::deleting::Deleted;
use super::label;
use super::remote::fleet;
use super::shared::Project;
use super::store::{Entry, IfAbsent, Session};
use crate::config::settings::Settings;
use crate::engine::{Request, blocking};

/// What is kept of the programs that have, or have had, one name.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Remains {
    pub program: String,
    /// False if it has been deleted.
    pub is_in_project: bool,
    pub sha256: Option<String>,
    /// With their snapshots and journals.
    pub histories: Vec<PathBuf>,
    pub uploads: Vec<PathBuf>,
    /// Uploads that stay, since only their names are known to be those of the program's files.
    pub other_uploads: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    /// Uploads that stay, since other programs came from them too.
    pub shared_uploads: Vec<PathBuf>,
    /// Each analysis that workers keep, with the id of the program that it became.
    pub analyses: Vec<(String, String)>,
}

impl Remains {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.outputs.iter().chain(&self.uploads).chain(&self.histories)
    }
}

impl Project {
    pub async fn remains(&self, name: &str, settings: &Settings) -> Result<Remains, CallError> {
        let failed = |error| CallError::failed(format!("find all of {}", quoted(name)), error);
        let programs: Vec<_> = self.resident.programs().await?.iter().map(Entry::judged).collect();
        let (own, others): (Vec<_>, Vec<_>) = programs.iter().partition(|it| it.name == name);
        let folder = &self.resident.folder;
        let former = label::former(folder, name, &programs);
        let ids = own.iter().map(|program| program.identity.id.clone()).chain(former);
        let ids: BTreeSet<_> = ids.collect();
        if ids.is_empty() {
            let message = format!("no program is or was named {}", quoted(name));
            return Err(CallError::not_found(message));
        }

        let origins_of = |programs: &[&Program]| -> BTreeSet<PathBuf> {
            programs.iter().flat_map(|program| program.identity.origins.clone()).collect()
        };
        let mut origins = origins_of(&own);
        let mut md5s =
            BTreeSet::from_iter(own.iter().filter_map(|it| it.hashes.source_md5.clone()));
        let mut analyses = Vec::new();
        for id in &ids {
            let kept = label::read(folder, id)?;
            origins.extend(kept.origins);
            md5s.extend(kept.source_md5s);
            analyses.extend(kept.analyses.into_iter().map(|key| (key, id.clone())));
        }
        let (upload_dir, in_use) = (real_path(&settings.upload_dir), origins_of(&others));
        let is_upload = |path: &Path| path.is_file() && path.parent() == Some(&upload_dir);
        let uploads = origins.iter().map(|origin| (in_use.contains(origin), real_path(origin)));
        let (shared, uploads): (Vec<_>, Vec<_>) =
            uploads.filter(|(_, path)| is_upload(path)).partition(|(is_shared, _)| *is_shared);
        let paths = |all: Vec<(bool, PathBuf)>| all.into_iter().map(|(_, path)| path).collect();
        let (uploads, other_uploads) = by_content(paths(uploads), md5s).await?;
        let mut outputs = settings.site().outputs_of(name).map_err(failed)?;
        outputs.sort();
        Ok(Remains {
            program: name.to_owned(),
            is_in_project: !own.is_empty(),
            sha256: own.first().and_then(|program| program.hashes.sha256.clone()),
            histories: ids.iter().map(|id| folder.history(id)).filter(|it| it.exists()).collect(),
            uploads,
            other_uploads,
            outputs,
            analyses,
            shared_uploads: paths(shared),
        })
    }

    /// Removes `recorded`, if that is still all there is.
    pub async fn purge(&self, recorded: Remains, settings: &Settings) -> Result<(), CallError> {
        let name = recorded.program.clone();
        self.analyses.refuse_if_running(&name)?;
        self.idle.make_way(&name);
        let _turn = self.writers.take(name.clone()).await;
        let _meaning = self.meanings.change(&name).await;
        let session = match self.resident.folder.exists() {
            true => Some(self.resident.session(IfAbsent::Fail).await?),
            false => None,
        };
        if self.remains(&name, settings).await? != recorded {
            let message = format!("{} has just been changed; purge it again", quoted(&name));
            return Err(CallError::new(ErrorKind::Busy, message));
        }
        self.analyses.forget(&name);

        let Remains { histories, uploads, outputs, is_in_project, analyses, .. } = recorded;
        for (key, id) in &analyses {
            let unset =
                || CallError::bad_argument("workers keep it too; give `--database` and `--store`");
            fleet(settings)?.ok_or_else(unset)?.release(key, id).await?;
        }
        remove([outputs, uploads].concat()).await?;
        let mut is_empty = false;
        if let Some(session) = &session {
            is_empty = is_in_project
                && !session.disown(&name).await?
                && delete(session, &name).await?.remaining == 0;
            session.cache.clear(&name).await;
        }
        self.resident.folder.drop_foreign_cache(&name);
        remove(histories).await?;
        match session.filter(|_| is_empty) {
            Some(empty) => self.resident.remove_project(empty).await.map(drop),
            None => Ok(()),
        }
    }
}

/// Unlike `delete_program`, it takes no snapshot.
async fn delete(session: &Arc<Session>, name: &str) -> Result<Deleted, CallError> {
    let jvm = session.ghidra.jvm().await?;
    session.cache.freeze(name);
    let deleted = jvm.ask::<Deleted>(Request::housekeeping("delete", json!({"program": name})));
    let deleted = deleted.await.inspect(|_| session.journal.abandon(name));
    session.cache.forget(name);
    session.cache.thaw(name);
    let listed = session.list_again().await;
    deleted.and_then(|deleted| listed.map(|()| deleted.value))
}

async fn remove(paths: Vec<PathBuf>) -> Result<(), CallError> {
    let remove = |path: &PathBuf| {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.map_err(|error: io::Error| {
            CallError::failed(format!("remove {}", quoted(path.to_string_lossy())), error)
        })
    };
    blocking(move || paths.iter().try_for_each(remove)).await
}

/// The files that have one of these hashes, and the others.
async fn by_content(
    files: Vec<PathBuf>,
    md5s: BTreeSet<String>,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>), CallError> {
    let is_known = move |path: &PathBuf| {
        fs::File::open(path).and_then(|file| md5_of(&file)).is_ok_and(|md5| md5s.contains(&md5))
    };
    blocking(move || Ok(files.into_iter().partition(is_known))).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_upload_goes_only_if_it_has_the_content_of_a_purged_program() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["abc", "later"].map(|content| {
            let path = folder.path().join(content);
            fs::write(&path, content).unwrap();
            path
        });
        let of_abc = BTreeSet::from(["900150983cd24fb0d6963f7d28e17f72".to_owned()]);
        let (same, other) = by_content(files.to_vec(), of_abc).await.unwrap();
        assert_eq!((same, other), (files[..1].to_vec(), files[1..].to_vec()));
        assert_eq!(by_content(files.to_vec(), BTreeSet::new()).await.unwrap().1, files);
    }
}
