//! Files that callers send.

pub mod list;
pub mod store;

use super::tool::{Entry, entry};

pub(super) fn tools() -> Vec<Entry> {
    vec![
        entry::<store::UploadBinary>(),
        entry::<list::ListUploads>(),
        entry::<list::ListChatUploads>(),
        entry::<store::DeleteUpload>(),
    ]
}
