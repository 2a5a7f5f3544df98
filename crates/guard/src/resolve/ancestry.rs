//! The acts that follow from where a program or a file came from.

use std::path::Path;

use policy::{Act, Basis, Effect, Fact, HostPath};

use super::{Ancestry, Input, Locator, Lookup, Products, clearing};
use crate::catalog::Host;
use crate::error::CallError;

impl Lookup {
    /// `act`, and the same again for each origin of its program.
    pub(super) fn with_origins(&self, act: Act) -> Vec<Act> {
        let programs = act.program.known().into_iter().flat_map(|name| self.named(name));
        let origins = programs.flat_map(|program| &program.identity.origins);
        let origins = origins.map(|origin| self.on_origin(&act, Basis::Origin, Some(origin)));
        [act.clone()].into_iter().chain(origins).collect()
    }

    /// The further acts of reading `file`, if a call has written it. It takes on their origins.
    pub(super) fn inherit(&self, act: &Act, file: &mut Input) -> Result<Vec<Act>, CallError> {
        let ancestry = Products(&self.site).ancestry(&file.path, file.size, Some(&file.sha256))?;
        let acts = self.on_ancestry(act, &ancestry);
        file.inherited = ancestry.origins;
        Ok(acts)
    }

    /// The same for a word that may name such a file.
    pub(super) fn behind_guess(&self, act: &Act) -> Result<Vec<Act>, CallError> {
        let is_read = act.basis == Basis::Guess
            && self.call.tool.host != Host::Remote
            && !matches!(act.effect, Effect::Export | Effect::Delete);
        let path = act.path.known().filter(|_| is_read).and_then(|path| path.resolved.as_ref());
        let Some(path) = path.map(Path::new) else { return Ok(Vec::new()) };
        match path.symlink_metadata() {
            Ok(found) if found.is_file() => {
                Ok(self.on_ancestry(act, &Products(&self.site).ancestry(path, found.len(), None)?))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// To read a file is also to read the programs that it was made from.
    fn on_ancestry(&self, act: &Act, Ancestry { programs, origins }: &Ancestry) -> Vec<Act> {
        let mut acts: Vec<_> =
            origins.iter().map(|origin| self.on_origin(act, Basis::Origin, Some(origin))).collect();
        for program in programs {
            let (program, aliases) = (Fact::Known(program.clone()), Vec::new());
            let read = Act { effect: Effect::Read, program, aliases, ..act.clone() };
            let origins = origins.iter().map(|origin| Some(origin.as_path()));
            let origins = origins.clone().chain((origins.len() == 0).then_some(None));
            acts.extend(origins.map(|origin| self.on_origin(&read, Basis::Source, origin)));
        }
        acts
    }

    fn on_origin(&self, act: &Act, basis: Basis, origin: Option<&Path>) -> Act {
        let locate = |origin| Locator::as_written(&self.site.places).locate_path(origin).path;
        let path: Fact<HostPath> = origin.map(locate).into();
        clearing::by_a_look(&self.call, Act { basis, path, content: Fact::Open, ..act.clone() })
    }
}
