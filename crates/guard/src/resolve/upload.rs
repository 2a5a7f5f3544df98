//! Uploads: their content, and what they would replace.

use std::fs::File;
use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use policy::{Act, Effect, Fact};

use super::given::Given;
use super::locate::Located;
use super::names::Named;
use super::{Input, Locator, Lookup, Upload, clearing, walk};
use crate::catalog::{Host, Role};
use crate::error::CallError;

impl Lookup {
    pub(super) fn add_upload(
        &mut self,
        mut act: Act,
        named: Named,
        body: Option<File>,
    ) -> Result<(), CallError> {
        let Named { filename, destination, has_content, is_kept, is_analyzed, .. } = named;
        if !has_content {
            if self.admit(vec![act]) {
                self.reach.upload = Some(Upload { filename, destination, content: None });
            }
            return Ok(());
        }
        let file = body.map_or_else(|| self.decode_content(), Ok)?;
        let (mut input, kind) = Input::read(destination.clone(), file).map_err(not_stored)?;
        if input.size == 0 {
            return Err(CallError::bad_argument("the upload is empty"));
        }
        act = clearing::with(act, input.clears_its_name);
        act.content = Fact::Known(kind);
        act.sha256 = Fact::Known(input.sha256.clone());
        act.program = is_analyzed.then(|| self.program_name(&destination)).into();
        let is_elsewhere = self.call.tool.host != Host::Own;
        let replaces =
            self.replace.is_some() && is_kept && (is_elsewhere || self.holds_another(&input));
        input.placement = act.program.known().and_then(|name| self.place(name, &input, replaces));
        let mut acts = self.as_placed(act.clone(), &mut input)?;
        if replaces {
            let (argument, path) = (self.replace.clone(), act.path.clone());
            // What is replaced has other content.
            let delete = clearing::with(Act { argument, path, ..Act::new(Effect::Delete) }, false);
            acts.push(clearing::by_a_look(&self.call, delete));
            acts.extend(self.replaced_program(&act));
        }
        if self.admit(acts) {
            self.plan(&input);
            self.reach.upload = Some(Upload { filename, destination, content: Some(input) });
        }
        Ok(())
    }

    /// Whether something else is stored under the name of `upload`.
    fn holds_another(&self, upload: &Input) -> bool {
        let locator = Locator::on_disk(&self.site.places, &self.call.policy);
        let Located { found: Some((path, found)), .. } = locator.locate_path(&upload.path) else {
            return false;
        };
        let stored = walk::open(&path, &found).and_then(|file| Input::read(path, file));
        !stored.is_ok_and(|(stored, _)| stored.sha256 == upload.sha256)
    }

    fn decode_content(&self) -> Result<File, CallError> {
        let call = Given { tool: &self.call.tool, args: &self.call.args };
        let (argument, text) = call.strings(Role::UploadContent).next().unwrap_or_default();
        let encoded = text.replace(char::is_whitespace, "");
        let refuse = |why: &str| CallError::bad_argument(format!("`{argument}` {why}"));
        if !encoded.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refuse(
                "is not base64 but raw text; for a file attached to the chat, take its path from \
                 `list_chat_uploads`",
            ));
        }
        let cap = self.site.max_upload_bytes;
        if encoded.trim_end_matches('=').len() as u64 * 3 / 4 > cap {
            return Err(refuse(&format!("holds over the cap of {cap} bytes (MAX_UPLOAD_BYTES)")));
        }
        let bytes = BASE64_STANDARD.decode(encoded);
        let bytes = bytes.map_err(|error| refuse(&format!("is not valid base64: {error}")))?;
        let mut file = tempfile::tempfile().map_err(not_stored)?;
        file.write_all(&bytes).map_err(not_stored)?;
        Ok(file)
    }
}

fn not_stored(error: io::Error) -> CallError {
    CallError::failed("hold the upload in a temporary file", error)
}
