//! Storing and removing the files that callers send.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use guard::catalog::Spares;
use guard::catalog::args::{Analyze, Keep, RemovedUpload, Replace, UploadContent, UploadName};
use guard::error::CallError;
use guard::resolve::{Input, Replaceable, Upload, real_path};
use policy::text::quoted;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::project::{AnalysisResult, Context, Loading, NO_SNAPSHOT, Patience, Source, blocking};
use crate::tools::programs::analyze::MEMORY_MAP;
use crate::tools::tool::Tool;

const TEMPORARY: [&str; 2] = [".upload-", ".import-"];

/// Stores a small file on the server. Only for bytes that you really hold: a file on its disk goes
/// to `analyze_binary`.
///
/// It can analyse the file in the same call. A file attached to the chat is in `list_chat_uploads`.
#[derive(Deserialize, JsonSchema)]
pub struct UploadBinary {
    /// A bare file name.
    #[expect(dead_code, reason = "the guard acts on it")]
    filename: UploadName,
    /// The whole file.
    #[expect(dead_code, reason = "the guard acts on it")]
    content_base64: UploadContent,
    /// Replace another file of this name. Counts as a delete.
    overwrite: Replace,
    /// Import and analyse it too.
    analyze: Analyze,
    /// False discards the file after analysis.
    #[schemars(extend("default" = true))]
    keep: Keep,
    #[serde(flatten)]
    patience: Patience,
}

impl Tool for UploadBinary {
    type Output = UploadResult;

    const SPARES: Spares = MEMORY_MAP;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (Replace(overwrite), Keep(keep), storer) = (self.overwrite, self.keep, cx.clone());
        let (stored, mut replacement) = match keep {
            true => blocking(move || store(&storer, overwrite)).await?,
            false => (Stored::New, None),
        };
        let (replaced, mut loading) = (stored == Stored::Replaced, Loading::default());
        loading.patience = self.patience;
        let analysis = match self.analyze {
            Analyze(true) => cx.import(Source::Upload, loading, replaced).await.map(Some),
            Analyze(false) => Ok(None),
        };
        let (input, destination) = Source::Upload.open(cx)?;
        // The old file stays with the old program, so that the same call replaces both later.
        replacement.take_if(|_| {
            analysis.as_ref().is_err_and(|e| e.is_outdated() || e.details.contains_key(NO_SNAPSHOT))
        });
        if let Some(file) = replacement {
            file.persist(destination)
                .map_err(|e| CallError::failed("store the upload", e.error))?;
        }
        Ok(UploadResult {
            path: keep.then(|| text_of(destination)),
            filename: upload(cx)?.filename.clone(),
            size: input.size,
            md5: input.md5.clone(),
            sha256: input.sha256.clone(),
            written: stored != Stored::Same,
            replaced,
            kept: keep,
            analysis: analysis?,
        })
    }
}

/// Deletes a stored upload. The default policy denies this.
///
/// A program that was imported from it stays.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteUpload {
    /// A bare file name.
    #[expect(dead_code, reason = "the guard acts on it")]
    filename: RemovedUpload,
}

impl Tool for DeleteUpload {
    type Output = UploadDeleteResult;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let Upload { filename, destination, .. } = upload(cx)?;
        let name = quoted(filename);
        if stored_file(destination)?.is_none() {
            let message = format!("no upload named {name}; `list_uploads` shows the names");
            return Err(CallError::not_found(message));
        }
        if !may_replace(cx, destination) {
            return Err(CallError::denied(format!("this call may not delete {name}")));
        }
        fs::remove_file(destination).map_err(|e| CallError::failed(format!("delete {name}"), e))?;
        Ok(UploadDeleteResult {
            filename: filename.clone(),
            path: text_of(destination),
            deleted: true,
            detail: format!("deleted the upload {name}; a program imported from it is still there"),
        })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct UploadResult {
    pub path: Option<String>,
    pub filename: String,
    pub size: u64,
    pub md5: String,
    pub sha256: String,
    pub written: bool,
    pub replaced: bool,
    pub kept: bool,
    pub analysis: Option<AnalysisResult>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct UploadDeleteResult {
    pub filename: String,
    pub path: String,
    pub deleted: bool,
    pub detail: String,
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Stored {
    New,
    Same,
    Replaced,
}

/// A file that is to replace another is returned, for the caller to put in place.
fn store(cx: &Context, overwrite: bool) -> Result<(Stored, Option<NamedTempFile>), CallError> {
    let (input, destination) = Source::Upload.open(cx)?;
    let name = quoted(&upload(cx)?.filename);
    let failed = |error| CallError::failed(format!("store {name}"), error);
    let folder = destination.parent().unwrap_or(&cx.settings().upload_dir);
    if cx.settings().upload_dir.starts_with(&cx.settings().project_location) {
        cx.create_location()?;
    }
    fs::create_dir_all(folder).map_err(failed)?;
    remove_abandoned(cx, folder);

    let stored = match stored_file(destination)? {
        None => Stored::New,
        Some(old) if holds(destination, &old, input).map_err(failed)? => {
            return Ok((Stored::Same, None));
        }
        Some(_) if !overwrite => {
            return Err(CallError::bad_argument(format!(
                "an upload named {name} has other content; choose another name, or pass `overwrite`"
            )));
        }
        Some(_) if !may_replace(cx, destination) => {
            return Err(CallError::denied(format!("this call may not replace {name}")));
        }
        Some(_) => Stored::Replaced,
    };
    let mut file =
        tempfile::Builder::new().prefix(".upload-").tempfile_in(folder).map_err(failed)?;
    input.copy_to(&mut file)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644)).map_err(failed)?;
    file.as_file().sync_all().map_err(failed)?;
    if stored == Stored::Replaced {
        return Ok((stored, Some(file)));
    }
    file.persist_noclobber(destination).map(|_| (stored, None)).map_err(|e| failed(e.error))
}

fn holds(path: &Path, file: &Metadata, input: &Input) -> io::Result<bool> {
    Ok(file.len() == input.size && input.has_content_of(&File::open(path)?)?)
}

/// The regular file at `path`, if there is anything there.
fn stored_file(path: &Path) -> Result<Option<Metadata>, CallError> {
    let name = quoted(path.file_name().unwrap_or_default().to_string_lossy());
    match path.symlink_metadata() {
        Ok(file) if file.is_file() => Ok(Some(file)),
        Ok(_) => Err(CallError::bad_argument(format!(
            "{name} in the upload folder is a symlink or a folder, not an upload"
        ))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(CallError::failed(format!("look at {name}"), error)),
    }
}

fn remove_abandoned(cx: &Context, folder: &Path) {
    let longest_use = cx.settings().analyze_timeout.saturating_mul(2);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if TEMPORARY.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
            && age().is_some_and(|age| age > longest_use)
        {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

fn upload(cx: &Context) -> Result<&Upload, CallError> {
    let upload = cx.permit().reach().upload.as_ref();
    upload.ok_or_else(|| CallError::bad_argument("the call names no upload"))
}

pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn may_replace(cx: &Context, upload: &Path) -> bool {
    cx.permit().may_replace(&Replaceable::File(real_path(upload)))
}
