//! Results about uploads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AnalysisResult;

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
pub struct ChatUpload {
    pub name: String,
    pub path: String,
    pub size: u64,
    pub modified: String,
    pub upload_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ChatUploadList {
    pub directory: String,
    pub total: usize,
    pub returned: usize,
    pub uploads: Vec<ChatUpload>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct StoredUpload {
    pub filename: String,
    pub path: String,
    pub size: u64,
    pub modified: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct UploadList {
    pub directory: String,
    pub uploads: Vec<StoredUpload>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct UploadDeleteResult {
    pub filename: String,
    pub path: String,
    pub deleted: bool,
    pub detail: String,
}
