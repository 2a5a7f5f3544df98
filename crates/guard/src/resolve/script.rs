//! Finding and reading the script that a call names.

use std::fs;
use std::os::unix::fs::MetadataExt;

use policy::text::quoted;
use policy::{Act, Basis, Effect, Fact};
use sha2::{Digest, Sha256};

use super::given::Given;
use super::locate::Located;
use super::{Input, Locator, Lookup, Script, Site, walk};
use crate::catalog::{Host, Role};
use crate::error::{CallError, ErrorKind};

/// An approver has to be able to read it.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

impl Script {
    pub(super) fn new(name: &str, source: Vec<u8>, bundled: bool) -> Self {
        Self {
            name: name.to_owned(),
            sha256: hex::encode(Sha256::digest(&source)),
            source,
            bundled,
        }
    }
}

/// The name of the script that `call` runs, if it has one. Another server may take a path for it.
pub(super) fn name_of(call: &Given<'_>) -> Result<Option<String>, CallError> {
    let declared = call.tool.scripted.as_ref().map(|scripted| scripted.script.as_str());
    let mut names =
        declared.into_iter().chain(call.strings(Role::ScriptName).map(|(_, name)| name));
    match (names.next(), names.next()) {
        (Some(_), Some(_)) => Err(CallError::bad_argument("name only one script")),
        (Some(path), _) if call.tool.host != Host::Own && path.contains(['/', '\\']) => {
            Ok(Some(path.to_owned()))
        }
        (name, _) => name.map(checked_name).transpose(),
    }
}

/// The one spelling under which a script is judged and run.
fn checked_name(name: &str) -> Result<String, CallError> {
    let is_odd = |c: char| matches!(c, '/' | '\\' | ':') || c.is_control();
    if name.is_empty() || name.len() > 200 || name.starts_with('.') || name.contains(is_odd) {
        return Err(CallError::bad_argument(format!(
            "`script_name` must be a bare file name such as `Survey.java`, not {}",
            quoted(name)
        )));
    }
    Ok(if name.contains('.') { name.to_owned() } else { format!("{name}.java") })
}

pub(super) fn not_found(name: &str, site: &Site) -> CallError {
    let folder = site.scripts_dir.as_ref().map(|folder| quoted(folder.to_string_lossy()));
    let folder = folder.unwrap_or_else(|| "`--scripts`".to_owned());
    CallError::not_found(format!("no script {} in {folder} or among Ghidra's own", quoted(name)))
}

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
