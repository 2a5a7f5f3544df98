//! A file that is to be imported.

use std::fs::File;
use std::path::{Path, PathBuf};

use guard::error::CallError;
use guard::resolve::Input;

use super::context::Context;
use super::naming;
use crate::engine::Held;

/// One of the permit's files.
#[derive(Clone, Copy)]
pub enum Source {
    Input(usize),
    Upload,
}

impl Source {
    /// The open file, and the path that it goes by.
    pub fn open(self, cx: &Context) -> Result<(&Input, &Path), CallError> {
        let reach = cx.permit.reach();
        let found = match self {
            Self::Input(index) => reach.inputs.get(index).map(|input| (input, &input.path)),
            Self::Upload => reach
                .upload
                .as_ref()
                .and_then(|upload| Some((upload.content.as_ref()?, &upload.destination))),
        };
        let (input, path) = found.ok_or_else(|| CallError::not_found("binary not found"))?;
        Ok((input, path))
    }

    /// Copies the file and its debug files into `folder`. Returns the copy's name.
    pub(super) fn stage(self, cx: &Context, folder: &Held) -> Result<PathBuf, CallError> {
        let copy = |input: &Input, name: &Path| {
            let file = File::create_new(folder.path().join(name));
            input.copy_to(&mut file.map_err(|error| CallError::failed("stage the file", error))?)
        };
        let (input, path) = self.open(cx)?;
        let mut name = naming::program_name(path, cx.settings().chat_uploads_dir.as_deref())
            .replace(|c: char| !c.is_ascii(), "_");
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gzf")) {
            name += ".gzf";
        }
        copy(input, name.as_ref())?;
        for neighbour in &input.neighbours {
            if let Some(own_name) = neighbour.path.file_name().filter(|own| **own != *name) {
                copy(neighbour, own_name.as_ref())?;
            }
        }
        Ok(name.into())
    }
}
