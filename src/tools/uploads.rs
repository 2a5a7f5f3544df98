//! Files that callers send, and files that OpenWebUI has stored.

use std::cmp::Reverse;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use tempfile::NamedTempFile;

use super::args::count;
use super::context::Context;
use super::imports::{How, Import};
use super::naming::split_upload_id;
use super::recording::NO_SNAPSHOT;
use super::source::Source;
use crate::catalog::models::{
    ChatUpload, ChatUploadList, StoredUpload, UploadDeleteResult, UploadList, UploadResult,
};
use crate::engine::blocking;
use crate::error::CallError;
use crate::resolve::{Input, Upload};
use crate::text::quoted;

const TEMPORARY: [&str; 2] = [".upload-", ".import-"];

#[derive(Clone, Copy, Eq, PartialEq)]
enum Stored {
    New,
    Same,
    Replaced,
}

pub async fn upload_binary(cx: &Context) -> Result<UploadResult, CallError> {
    #[derive(Deserialize)]
    struct Args {
        overwrite: bool,
        analyze: bool,
        keep: bool,
    }

    let Args { overwrite, analyze, keep } = cx.args()?;
    if !keep && !analyze {
        let message = "`keep: false` needs `analyze: true`, or nothing would come of the upload";
        return Err(CallError::bad_argument(message));
    }
    let content = Source::Upload.content(cx).await?;
    let storer = cx.clone();
    let (stored, mut replacement) = match keep {
        true => blocking(move || store(&storer, overwrite)).await?,
        false => (Stored::New, None),
    };
    let replaced = stored == Stored::Replaced;
    let analysis = match analyze {
        true => {
            let import = Import::plan(cx, Source::Upload, How::forced(replaced));
            async { import.await?.run(cx).await.map(Some) }.await
        }
        false => Ok(None),
    };
    let (input, destination) = Source::Upload.open(cx)?;
    // The old file stays with the old program, so that the same call replaces both later.
    replacement.take_if(|_| analysis.as_ref().is_err_and(|e| e.details.contains_key(NO_SNAPSHOT)));
    if let Some(file) = replacement {
        file.persist(destination).map_err(|e| CallError::failed("store the upload", e.error))?;
    }
    Ok(UploadResult {
        path: keep.then(|| text_of(destination)),
        filename: upload(cx)?.filename.clone(),
        size: input.size,
        md5: content.md5,
        sha256: content.sha256,
        written: stored != Stored::Same,
        replaced,
        kept: keep,
        analysis: analysis?,
    })
}

/// A file that is to replace another is returned, for the caller to put in place.
fn store(cx: &Context, overwrite: bool) -> Result<(Stored, Option<NamedTempFile>), CallError> {
    let (input, destination) = Source::Upload.open(cx)?;
    let name = quoted(&upload(cx)?.filename);
    let failed = |error| CallError::failed(format!("store {name}"), error);
    let folder = destination.parent().unwrap_or(&cx.settings().upload_dir);
    if cx.settings().upload_dir.starts_with(&cx.settings().project_location) {
        cx.project.resident.folder.create_location()?;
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
        Some(_) if !cx.permit.may_delete() => {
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

pub fn delete_upload(cx: &Context) -> Result<UploadDeleteResult, CallError> {
    let Upload { filename, destination, .. } = upload(cx)?;
    let name = quoted(filename);
    if stored_file(destination)?.is_none() {
        let message = format!("no upload named {name}; `list_uploads` shows the names");
        return Err(CallError::not_found(message));
    }
    if !cx.permit.may_delete() {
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

pub fn list_uploads(cx: &Context) -> Result<UploadList, CallError> {
    let folder = &cx.settings().upload_dir;
    let files = match files_in(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        files => files.map_err(|error| CallError::failed("list the upload folder", error))?,
    };
    let uploads = files.into_iter().filter(|file| !file.name.starts_with('.'));
    let uploads = uploads.map(|file| StoredUpload {
        path: text_of(&file.path),
        size: file.metadata.len(),
        modified: file.modified(),
        filename: file.name,
    });
    Ok(UploadList { directory: text_of(folder), uploads: uploads.collect() })
}

pub fn list_chat_uploads(cx: &Context) -> Result<ChatUploadList, CallError> {
    #[derive(Deserialize)]
    struct Args {
        #[serde(default)]
        pattern: String,
        limit: i64,
    }

    let Args { pattern, limit } = cx.args()?;
    let Some(folder) = cx.settings().chat_uploads_dir.as_ref().filter(|folder| folder.is_dir())
    else {
        let message = "there are no chat uploads: `OPENWEBUI_UPLOADS_DIR` does not name a folder";
        return Err(CallError::not_found(message));
    };
    let mut files = files_in(folder).map_err(|e| CallError::failed("list the chat uploads", e))?;
    files.sort_by_key(|file| Reverse(file.metadata.modified().ok()));
    let uploads = files.iter().map(|file| {
        let (upload_id, name) = split_upload_id(&file.name).unzip();
        ChatUpload {
            name: name.unwrap_or(&file.name).to_owned(),
            path: text_of(&file.path),
            size: file.metadata.len(),
            modified: file.modified(),
            upload_id: upload_id.map(str::to_owned),
        }
    });
    let pattern = pattern.to_lowercase();
    let mut uploads: Vec<_> =
        uploads.filter(|upload| upload.name.to_lowercase().contains(&pattern)).collect();
    let total = uploads.len();
    uploads.truncate(count(limit));
    Ok(ChatUploadList { directory: text_of(folder), total, returned: uploads.len(), uploads })
}

struct Listed {
    name: String,
    path: PathBuf,
    metadata: Metadata,
}

impl Listed {
    fn modified(&self) -> String {
        let time = Timestamp::from_second(self.metadata.mtime()).unwrap_or_default();
        time.strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
    }
}

/// The regular files in `folder`, by name.
fn files_in(folder: &Path) -> io::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(metadata) = entry.metadata().ok().filter(Metadata::is_file) {
            let name = entry.file_name().to_string_lossy().into_owned();
            files.push(Listed { name, path: entry.path(), metadata });
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}

fn upload(cx: &Context) -> Result<&Upload, CallError> {
    let upload = cx.permit.reach().upload.as_ref();
    upload.ok_or_else(|| CallError::bad_argument("the call names no upload"))
}

fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
