//! Judging a member of a container, such as a class in a jar, as a file of its own.

use std::mem;
use std::path::{Component, Path, PathBuf};

use policy::{Act, Fact, HostPath};

use super::given::Given;
use super::{Input, Locator, Lookup, clearing};
use crate::catalog::Role;
use crate::error::{CallError, ErrorKind};

/// Between the names in `lib/inner.jar!/Main.class`.
pub const INTO_MEMBER: &str = "!/";
const MAX_NESTING: usize = 4;

impl Lookup {
    fn member(&self) -> Option<&str> {
        let call = Given { tool: &self.call.tool, args: &self.call.args };
        call.strings(Role::Member).next().map(|(_, member)| member)
    }

    /// What a program from `file` is named after: `app.jar_Main.class` for a member.
    pub(super) fn namesake(&self, file: &Path) -> PathBuf {
        let mut name = file.as_os_str().to_owned();
        if let Some(member) = self.member().and_then(|member| member.rsplit('/').next()) {
            name.push(format!("_{member}"));
        }
        name.into()
    }

    /// Moves `act` and `file` to the call's member, as far as there is one and nothing is denied.
    /// Returns the containers on the way, which are to be judged too.
    pub(super) fn enter(
        &self,
        act: &mut Act,
        file: &mut Input,
    ) -> Result<Vec<(Act, Input)>, CallError> {
        let (mut containers, mut inside) = (Vec::new(), file.path.clone());
        let Some((member, inventory)) = self.member().zip(self.inventory.as_ref()) else {
            return Ok(containers);
        };
        if member.split(INTO_MEMBER).count() > MAX_NESTING {
            let message = format!("a member lies at most {MAX_NESTING} containers deep");
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        for name in member.split(INTO_MEMBER) {
            let may_look = file.file.as_ref().filter(|_| !self.denies(std::slice::from_ref(act)));
            let unpacked = may_look.map(|container| inventory.member(container, name));
            let Some(unpacked) = unpacked.transpose()?.flatten() else { break };
            let (mut found, content) = Input::read(file.path.clone(), unpacked)
                .map_err(|error| CallError::failed("read the member", error))?;
            found.member = [file.member.as_slice(), &[name.to_owned()]].concat();

            // Rules see it as a file below its container, whatever `..` its name holds, and
            // without the number that tells it from an earlier member of its name.
            let numbered = name.rsplit_once('#').filter(|(_, nth)| nth.parse::<usize>().is_ok());
            let parts = Path::new(numbered.map_or(name, |(own, _)| own)).components();
            inside.extend(parts.filter(|part| matches!(part, Component::Normal(_))));
            let path = Locator::as_written(&self.site.places).locate_path(&inside).path;
            let outer = act.path.known().map_or("", |outer| &outer.given);
            let path = Fact::Known(HostPath { given: [outer, name].join(INTO_MEMBER), ..path });
            let (content, sha256) = (Fact::Known(content), Fact::Known(found.sha256.clone()));
            let on_member = Act { path, content, sha256, ..act.clone() };
            let on_member = clearing::with(on_member, found.clears_its_name);
            containers.push((mem::replace(act, on_member), mem::replace(file, found)));
        }
        Ok(containers)
    }
}
