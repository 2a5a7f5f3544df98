//! Finding and reading the script that a call names.

use std::fs;
use std::os::unix::fs::MetadataExt;

use policy::text::quoted;
use policy::{Act, Basis, Effect, Fact};

use super::locate::Located;
use super::{Input, Locator, Lookup, Script, walk};
use crate::error::{CallError, ErrorKind};

/// An approver has to be able to read it.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

impl Lookup {
    /// The script from the user's folder. None if it is not there, or is denied.
    pub(super) fn read_own_script(&mut self, name: &str) -> Result<Option<Script>, CallError> {
        let Some(folder) = &self.site.scripts_dir else { return Ok(None) };
        // Where the file system ignores case, another spelling would get past a rule on the name.
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let Some(entry) = entries.find(|entry| entry.file_name() == name) else { return Ok(None) };
        let located =
            Locator::on_disk(&self.site.places, &self.call.policy).locate_path(&entry.path());
        let Located { path, found: Some((real, found)) } = located else { return Ok(None) };
        if !found.is_file() {
            return Ok(None);
        }

        // A link could dress a secret up as a script, to be shown in a question or a compiler error.
        if entry.path().is_symlink() || found.nlink() > 1 {
            let linked = Act {
                basis: Basis::Guess,
                path: Fact::Known(path),
                script: Fact::Known(name.to_owned()),
                sha256: Fact::Open,
                ..Act::new(Effect::Script)
            };
            if !self.admit(vec![linked]) {
                return Ok(None);
            }
        }
        if found.len() > MAX_SCRIPT_BYTES {
            let message = format!("{} has over {MAX_SCRIPT_BYTES} bytes", quoted(name));
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        let read = walk::open(&real, &found).and_then(|file| Input::read(real, file));
        let (input, _) =
            read.map_err(|error| CallError::failed(format!("read {}", quoted(name)), error))?;
        let mut source = Vec::new();
        input.copy_to(&mut source)?;
        Ok(Some(Script::new(name, source, false)))
    }
}
