//! The names that a call gives for an upload or a script, checked before anything is looked up.

use std::path::PathBuf;

use policy::text::quoted;
use policy::{Act, Effect, Fact};

use super::given::Given;
use super::{Locator, Site, clearing};
use crate::catalog::{Host, Role};
use crate::error::{CallError, ErrorKind};

const MAX_NAME_CHARS: usize = 200;

/// An upload whose name has been checked.
#[derive(Debug)]
pub(super) struct Named {
    argument: String,
    pub(super) filename: String,
    pub(super) destination: PathBuf,
    pub(super) has_content: bool,
    pub(super) is_kept: bool,
    pub(super) is_analyzed: bool,
}

impl Named {
    pub(super) fn of(call: &Given<'_>, site: &Site) -> Result<Option<Self>, CallError> {
        let Some((argument, given)) = call.strings(Role::UploadName).next() else {
            return Ok(None);
        };
        let refuse =
            |why: &str| CallError::bad_argument(format!("the file name {} {why}", quoted(given)));
        if given.is_empty() || given.starts_with('.') || given.contains(['/', '\\', '\0']) {
            return Err(refuse("must be a bare name that does not start with a dot"));
        }
        if given.chars().count() > MAX_NAME_CHARS {
            return Err(refuse(&format!("has over {MAX_NAME_CHARS} characters")));
        }
        let filename =
            given.replace(|c: char| !c.is_ascii_alphanumeric() && !"._+-".contains(c), "_");
        let has_content = call.tool.has_role(Role::UploadContent);
        if !has_content && filename != given {
            return Err(refuse("cannot be that of an upload; see `list_uploads`"));
        }
        let is_kept = call.switch(Role::Keep, false).is_none();
        let is_analyzed = call.switch(Role::Analyze, true).is_some();
        if !is_kept && !is_analyzed {
            return Err(CallError::bad_argument(
                "`keep` = false needs `analyze`, or nothing is left",
            ));
        }
        let destination = site.upload_dir.join(&filename);
        let argument = argument.to_owned();
        Ok(Some(Self { argument, filename, destination, has_content, is_kept, is_analyzed }))
    }

    pub(super) fn act(&self, effect: Effect, locator: &Locator<'_>) -> Act {
        let act = Act {
            argument: Some(self.argument.clone()),
            path: Fact::Known(locator.locate_path(&self.destination).path),
            content: if self.has_content { Fact::Open } else { Fact::Absent },
            sha256: if self.has_content { Fact::Open } else { Fact::Absent },
            program: if self.is_analyzed { Fact::Open } else { Fact::Absent },
            ..Act::new(effect)
        };
        // Until the content is seen. Without a kept file, nothing could clear its program later.
        clearing::with(act, self.has_content && self.is_kept)
    }
}

/// The name of the script that `call` runs, if it has one. Another server may take a path for it.
pub(super) fn script_of(call: &Given<'_>) -> Result<Option<String>, CallError> {
    let declared = call.tool.scripted.as_ref().map(|scripted| scripted.script.as_str());
    let mut names =
        declared.into_iter().chain(call.strings(Role::ScriptName).map(|(_, name)| name));
    let is_ours_to_run = call.tool.host == Host::Own && call.tool.has_role(Role::ScriptName);
    let has_source = call.strings(Role::Code).next().is_some();
    match (names.next(), names.next()) {
        (name, _) if is_ours_to_run && name.is_some() == has_source => Err(CallError::new(
            ErrorKind::InvalidArguments,
            "one of `script_name` and `source` is required, and not both",
        )),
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
