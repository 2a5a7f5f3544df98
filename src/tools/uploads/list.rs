//! Listing stored uploads, and the files that OpenWebUI has stored.

use std::cmp::Reverse;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use guard::catalog::Uploads;
use guard::error::CallError;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::store::text_of;
use crate::project::{Context, naming};
use crate::tools::paging::Page;
use crate::tools::tool::Tool;

/// Lists the stored uploads, with paths that `analyze_binary` takes.
#[derive(Deserialize, JsonSchema)]
pub struct ListUploads {}

impl Tool for ListUploads {
    type Output = UploadList;

    const LISTS_FILES: Option<Uploads> = Some(Uploads::Stored);

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let folder = &cx.settings().upload_dir;
        let files = match files_in(folder, cx) {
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
}

/// Lists files that the user attached in OpenWebUI, for `analyze_binary`. `pattern` is plain text.
///
/// The newest come first.
#[derive(Deserialize, JsonSchema)]
pub struct ListChatUploads {
    /// Plain text to find in the name.
    #[schemars(extend("default" = ""))]
    pattern: String,
    #[serde(flatten)]
    page: Page<50>,
}

impl Tool for ListChatUploads {
    type Output = ChatUploadList;

    const LISTS_FILES: Option<Uploads> = Some(Uploads::OfChats);

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let Self { pattern, page } = self;
        let Some(folder) = cx.settings().chat_uploads_dir.as_ref().filter(|folder| folder.is_dir())
        else {
            let message =
                "there are no chat uploads: `OPENWEBUI_UPLOADS_DIR` does not name a folder";
            return Err(CallError::not_found(message));
        };
        let mut files =
            files_in(folder, cx).map_err(|e| CallError::failed("list the chat uploads", e))?;
        files.sort_by_key(|file| Reverse(file.metadata.modified().ok()));
        let uploads = files.iter().map(|file| {
            let (upload_id, name) = naming::split_upload_id(&file.name).unzip();
            ChatUpload {
                name: name.unwrap_or(&file.name).to_owned(),
                path: text_of(&file.path),
                size: file.metadata.len(),
                modified: file.modified(),
                upload_id: upload_id.map(str::to_owned),
            }
        });
        let pattern = pattern.to_lowercase();
        let uploads: Vec<_> =
            uploads.filter(|upload| upload.name.to_lowercase().contains(&pattern)).collect();
        let (total, uploads) = (uploads.len(), page.of(&uploads));
        Ok(ChatUploadList { directory: text_of(folder), total, returned: uploads.len(), uploads })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct UploadList {
    pub directory: String,
    pub uploads: Vec<StoredUpload>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct StoredUpload {
    pub filename: String,
    pub path: String,
    pub size: u64,
    pub modified: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChatUploadList {
    pub directory: String,
    pub total: usize,
    pub returned: usize,
    pub uploads: Vec<ChatUpload>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChatUpload {
    pub name: String,
    pub path: String,
    pub size: u64,
    pub modified: String,
    pub upload_id: Option<String>,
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

/// The regular files in `folder` that the caller may see, by name.
fn files_in(folder: &Path, cx: &Context) -> io::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(metadata) = entry.metadata().ok().filter(Metadata::is_file) {
            let name = entry.file_name().to_string_lossy().into_owned();
            files.push(Listed { name, path: entry.path(), metadata });
        }
    }
    files.retain(|file| cx.permit().reach().may_list(&file.name));
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}
