use super::{limit, wait};
use crate::catalog::models::*;
use crate::catalog::{Effect, Param, Role, Tool};

fn filename() -> Param {
    Param::text("filename", "A bare file name.").role(Role::UploadName)
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "upload_binary",
            Effect::Import,
            "Stores a small file on the server, and can analyse it in the same call. Only for \
             bytes that you really hold: a file on the server's disk goes to `analyze_binary`, \
             and one attached to the chat is in `list_chat_uploads`.",
        )
        .takes([
            filename(),
            Param::text("content_base64", "The whole file.").role(Role::UploadContent),
            Param::flag("overwrite", "Replace another file of this name. Counts as a delete.")
                .role(Role::Replace),
            Param::flag("analyze", "Import and analyse it too.").role(Role::Analyze),
            Param::flag("keep", "False discards the file after analysis.")
                .role(Role::Keep)
                .or(true),
            wait(),
        ])
        .returns::<UploadResult>(),
        Tool::new(
            "list_uploads",
            Effect::Read,
            "Lists the stored uploads, with paths that `analyze_binary` takes.",
        )
        .returns::<UploadList>(),
        Tool::new(
            "list_chat_uploads",
            Effect::Read,
            "Lists files that the user attached in OpenWebUI, newest first, with paths that \
             `analyze_binary` takes.",
        )
        .takes([Param::text("pattern", "Plain text to find in the name.").or(""), limit(50)])
        .returns::<ChatUploadList>(),
        Tool::new(
            "delete_upload",
            Effect::Delete,
            "Deletes a stored upload, but not a program imported from it. The default policy \
             denies this.",
        )
        .takes([filename()])
        .returns::<UploadDeleteResult>(),
    ]
}
